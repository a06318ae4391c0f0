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

# Weights of all the pairs, where an edge of the skin has about 1: the gap is kept, the line of the lips preferred.
_GAP_WEIGHT, _LINE_WEIGHT = 3000.0, 100.0
_SLIDING = 0.3, 0.15  # parting for each unit of shift in depth: the lips open, and they only slide
_LOWER_LIP_SHARE = 0.7  # of the travel that shuts a gap
_SEALED = 0.015  # in mouth widths: a key that parts the source's lips by less keeps them together


@dataclass(frozen=True, eq=False)
class Parting:
    """What each key does to the lips."""

    gaps: Floats  # the field of the change of each pair's gap
    parted: Floats  # (keys,) how far the source's lips part, in its mouth's widths
    pressure: Floats  # (keys,) the share of a gap at rest that is shut
    closing: Floats  # (pairs, keys): how much of the gaps' change is due to that
    goal: Floats  # the field of the term's rows


class LipTerm:
    def __init__(self, fit: Correspondence, rim: ProxyRim, weight: float) -> None:
        self.rim, self._pressing = rim, Pressing(fit, rim)
        self.squares = rim.squares(weight * _GAP_WEIGHT, weight * _LINE_WEIGHT, _LOWER_LIP_SHARE)
        self._scale = mouth_scale(rim.opening, fit.source.mouth).astype(np.float32)[:, None]
        self.source_gaps = rim.source_gaps[:, UP, None] * self._scale[UP]
        self._unlike = 1 - rim.likeness[:, None]
        self.excess = (rim.opening.gaps[:, UP, None] - self.source_gaps) * self._unlike

    def parting(self, sampled: Floats, guess: Floats) -> Parting:
        """From the source's motion at the nodes, and that motion scaled."""
        gaps, pressure = self.rim.change(sampled) * self._scale, self._pressing.pressure(sampled)
        # Lips that slide past each other, as under a thrust jaw, stay sealed on lips of another shape.
        _, parted, slid = np.abs(self.rim.mean(gaps))
        gaps[:, UP] -= gaps[:, UP].clip(0) * self._unlike * smoothstep(*_SLIDING, parted / (slid + 1e-9))
        theirs = self.source_gaps + gaps[:, UP]
        # What the source's lips cross by already counts towards shutting the gap.
        closing = pressure * np.maximum(self.excess + theirs.clip(max=0), self.excess.clip(max=0))
        gaps[:, UP] -= closing
        goal = times(self.squares.rows, guess)
        goal[: len(gaps)] = gaps
        return Parting(gaps, self._pressing.parted(sampled), self.rim.mean(pressure), closing, goal)

    def reshaped(self, parting: Parting, change: Floats, is_free: Bools) -> Parting:
        """After a change to the nodes. But for keys that are free, sealed lips stay sealed and none cross further."""
        gaps = parting.gaps + self.rim.change(change)
        before, is_sealed = parting.gaps[:, UP], parting.parted < _SEALED
        held = np.where(is_sealed, before, np.maximum(gaps[:, UP], before.clip(max=0)))
        gaps[:, UP] = np.where(is_free, gaps[:, UP], held)
        return replace(parting, gaps=gaps)
