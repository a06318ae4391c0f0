"""The lip term: paired lips part, meet and shift in depth as the source's do.

For each pair, the *change* in upper minus lower is tied to the source's change, scaled to the mouth.
Along the forward axis that keeps the target's own bite. The other two axes are tied as well, so that
keys which cancel on the source cancel here too, in any mix. A gap that only the target has at rest is
shut by the keys that press the source's lips together.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.frame import UP
from ...geometry.fields import times
from ...geometry.vectors import smoothstep
from ...matching.correspondence import Correspondence
from ...matching.scaling import mouth_scale
from ...model.arrays import Bools, Floats
from ..pressing import Pressing
from ..rim import ProxyRim

# These weigh the gap and the line between the lips, over the whole rim. An edge of the skin weighs about 1.
_GAP_WEIGHT, _LINE_WEIGHT = 3000.0, 100.0
_SLIDING = 0.3, 0.15  # Lips slide rather than open as their parting per unit of shift in depth falls through this.
_LOWER_LIP_SHARE = 0.7  # The lower lip makes this fraction of the travel that shuts a gap.
_SEALED = 0.015  # In mouth widths. A key that parts the source's lips by less than this keeps them sealed.


@dataclass(frozen=True, eq=False)
class Parting:
    """What each key does to the lips."""

    gaps: Floats  # (rim, 3, keys): the change of each pair's gap.
    parted: Floats  # (keys,) how far the source's lips part, in its mouth widths.
    pressure: Floats  # (keys,) the fraction of a gap at rest that is shut.
    closing: Floats  # (rim, keys): the part of the gaps' change that is due to the pressure.
    goal: Floats  # (2 rim, 3, keys): the goal of the term's rows, first the gaps and then the line.
    on_lips: Floats  # (k, 3, keys): the source's motion at `Pressing.vertices`.


class LipTerm:
    def __init__(self, fit: Correspondence, rim: ProxyRim, weight: float) -> None:
        self.rim, self.pressing = rim, Pressing(fit, rim)
        self.squares = rim.squares(weight * _GAP_WEIGHT, weight * _LINE_WEIGHT, _LOWER_LIP_SHARE)
        self.scale = mouth_scale(rim.opening, fit.source.mouth).astype(np.float32)[:, None]
        self.source_gaps = rim.source_gaps[:, UP, None] * self.scale[UP]
        self._unlike = 1 - rim.likeness[:, None]
        self.excess = (rim.opening.gaps[:, UP, None] - self.source_gaps) * self._unlike

    def parting(self, sampled: Floats, guess: Floats, on_lips: Floats) -> Parting:
        """Read the keys from the source's (nodes, 3, keys) motion, before and after it is scaled."""
        gaps, pressure = self.rim.change(sampled) * self.scale, self.pressing.pressure(on_lips)
        # Lips that slide past each other, as under a thrust jaw, stay sealed even if they differ from the source's.
        _, parted, slid = np.abs(self.rim.mean(gaps))
        gaps[:, UP] -= gaps[:, UP].clip(0) * self._unlike * smoothstep(*_SLIDING, parted / (slid + 1e-9))
        theirs = self.source_gaps + gaps[:, UP]
        # The overlap of the source's lips already counts towards shutting the gap.
        closing = pressure * np.maximum(self.excess + theirs.clip(max=0), self.excess.clip(max=0))
        gaps[:, UP] -= closing
        goal = times(self.squares.rows, guess)
        goal[: len(gaps)] = gaps
        return Parting(gaps, self.pressing.parted(sampled), self.rim.mean(pressure), closing, goal, on_lips)

    def reshaped(self, parting: Parting, change: Floats, is_free: Bools) -> Parting:
        """Adapt to a (nodes, 3, keys) `change`. Unless a key `is_free`, its lips stay sealed and cross no more."""
        gaps = parting.gaps + self.rim.change(change)
        before, is_sealed = parting.gaps[:, UP], parting.parted < _SEALED
        held = np.where(is_sealed, before, np.maximum(gaps[:, UP], before.clip(max=0)))
        gaps[:, UP] = np.where(is_free, gaps[:, UP], held)
        return replace(parting, gaps=gaps)
