"""The eyelid term: virtual triangles that span the eye collapse as the source's do.

A triangle's deformation gradient is given by its base, which is an edge of the mesh and so already
transferred, and by its altitude h. The term acts on h, which needs no normal once the triangle has
collapsed and no inverse where the lids are shut at rest. If the source's triangle loses a fraction s
of its altitude h', so does the target's:

    change of h = A (change of h') - s (h - A h').

A second row for each triangle says which lid makes up the difference between the two eyes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ...anatomy.closure import NEARLY_SHUT, closed_fraction, is_open, mean_gap
from ...anatomy.frame import LEFT, UP
from ...anatomy.openings import Opening
from ...geometry.fields import along, times
from ...geometry.vectors import smoothstep
from ...matching.scaling import eye_scale
from ...model.arrays import Bools, Floats
from ..rim import ProxyRim

# These weigh the gap and the line where the lids meet, over the whole rim. An edge of the skin weighs about 1.
_GAP_WEIGHT, _LINE_WEIGHT = 1000.0, 600.0
_LOWER_LID_SHARE = 0.18  # The lower lid makes this fraction of the extra travel that a taller eye needs.
# A tracker's blink stops short of 1, so shut lids overlap. They do by the larger of these eye widths and rest gaps.
_OVERLAP = 0.008, 0.035
# These exponents shape two curves from corner to corner: the gap of shut lids, and their arc.
_TAPER, _ROUNDNESS = 0.25, 0.8
_MOST_SAG = 0.15  # In eye widths. The line of a shut eye sags at most this far.
_SMILING = 0.01, 0.05  # In eye widths. A shut eye comes to be smiling as it arches upwards through this range.
_SMILE = 0.2  # In eye heights. A smiling eye arches at least this far, or its lashes would hide the arch.
_CORNER_HEIGHT = 0.3  # Triangles lower than this fraction of the eye's mean height close as the whole eye does.
_WIDENING = 0.6, 1.3  # An eye widens between these multiples of the source's, so slits open and tall eyes do not gape.
_HEADROOM = 0.5  # A lid rises at most this fraction of the way to the brow.


@dataclass(frozen=True, eq=False)
class Closure:
    """What each key does to an eye."""

    closed: Floats  # (keys,) the fraction of the eye that is covered, which is negative if the eye widens.
    shut: Floats  # (keys,) 1 where the lids must meet.
    goal: Floats  # (2 rim, 3, keys): the goal of the term's rows, first the gaps and then the line.
    apart: Floats  # (rim, 3, keys): an offset that lids keep between them when they meet.


class Eyelids:
    def __init__(self, rim: ProxyRim, theirs: Opening, below_brow: float, weight: float, lid_gap: float) -> None:
        """`below_brow` is the distance from the upper lid to the brow. `lid_gap` is in % of the eye's width."""
        self.rim, eye = rim, rim.opening
        self.squares = rim.squares(weight * _GAP_WEIGHT, weight * _LINE_WEIGHT, _LOWER_LID_SHARE)
        self._scale, self._source_up = eye_scale(eye, theirs).astype(np.float32), theirs.axes[UP]
        self._excess = (eye.gaps - rim.source_gaps @ self._scale.T)[..., None]

        self.heights = np.maximum(eye.gaps @ eye.axes[UP], 0)
        self._source_heights = np.maximum(rim.source_gaps @ self._source_up, 0)
        self.source_eye, ratio = theirs, eye.width / theirs.width
        # This is the eye's height over the source's, if both had one width.
        self.taller = float(eye.weights @ self.heights) / (ratio * mean_gap(theirs)) if is_open(theirs) else 0.0
        self._most_rise = _HEADROOM * below_brow / ratio

        taper = np.sin(np.pi * eye.along).clip(0) ** _TAPER
        overlap = np.maximum(_OVERLAP[0] * eye.width * taper, _OVERLAP[1] * self.heights)
        self.shut_gaps = np.minimum(lid_gap / 100 * eye.width * taper, self.heights) if lid_gap else -overlap
        self._shutting = (np.outer(self.shut_gaps, eye.axes[UP]) - eye.gaps)[..., None]

        self._arc, self._source_arc = _Arc(eye), _Arc(theirs)

    def edges(self, goal: Floats) -> Floats:
        """Return the (rim, 3, keys) motion of the rim that meets a `Closure.goal`."""
        gaps, line = np.split(goal, 2)
        return np.asarray(line + (self.rim.opening.is_upper - _LOWER_LID_SHARE)[:, None, None] * gaps)

    def closure(
        self, sampled: Floats, on_source_rim: Floats, lid_lines: Floats, mixes: Floats, turning: float
    ) -> Closure:
        """Read the keys from the source's motion at the (nodes, 3, keys) and on its own (rim, 3, keys).

        `lid_lines` and `mixes` are as in `Keys`, and `turning` is `Sliding.amount`.
        """
        rim = self.rim
        change, line = np.split(times(self.squares.rows, sampled), 2)
        drop = -along(self._source_up, change)
        # The source's own rim is read, since a coarse target samples it too badly to tell a blink from a squint.
        closed = closed_fraction(self.source_eye, on_source_rim) * np.float32(is_open(self.source_eye))
        corner = _CORNER_HEIGHT * rim.mean(self._source_heights) + 1e-9
        lost = (drop + corner * closed) / (self._source_heights[:, None] + corner)
        rise = along(self._source_up, sampled[rim.nodes]).max(axis=0).clip(1e-9)
        widening = np.maximum(np.minimum(min(self.taller, _WIDENING[1]), self._most_rise / rise), _WIDENING[0])
        widening += rim.mean(rim.likeness) * (1 - widening)
        gaps = self._scale @ change * np.where(closed < 0, widening, 1)
        shut = smoothstep(*NEARLY_SHUT, closed)
        # A rotating lid moves far forwards, so a key that is mixed with a blink covers none of the extra height.
        spared = turning * mixes[:, shut @ mixes > NEARLY_SHUT[1]].any(axis=1)
        gaps -= (lost.clip(max=1) * (closed > 0) * (1 - spared))[:, None] * self._excess
        gaps += shut * (self._shutting - gaps)
        line, up, is_set = self._scale @ line / np.maximum(closed, 1), rim.opening.axes[UP], ~np.isnan(lid_lines)
        raised = np.where(is_set, (_LOWER_LID_SHARE - lid_lines) * along(up, gaps) - along(up, line), 0)
        arch = self._source_arc.arch(on_source_rim)
        raised -= self._arc.off(along(up, line) + raised, is_set, arch) * (1 - rim.likeness[:, None])
        goal = np.concatenate([gaps, line + (shut * raised)[:, None] * up[:, None]])
        return Closure(closed + shut * (1 - closed), shut, goal.astype(np.float32), np.zeros_like(change))

    def reshaped(self, closure: Closure, change: Floats, is_pinned: Bools) -> Closure:
        """Adapt to a (nodes, 3, keys) `change`. If a blink is the artist's own, all lids meet as they do in it."""
        if not len(blinks := np.flatnonzero(is_pinned & (closure.shut == 1))):
            return closure
        return replace(closure, apart=self.rim.change(change[..., blinks[:1]]) * closure.shut)


class _Arc:
    """A shut eye is a plain, shallow arc between its corners, whatever the shapes of the two lids."""

    def __init__(self, eye: Opening) -> None:
        self._eye, self._to_line = eye, np.abs(eye.gap_rows) / 2 + (_LOWER_LID_SHARE - 0.5) * eye.gap_rows
        line = self._to_line @ eye.points
        across, self._at_rest = line @ eye.axes[LEFT], line @ eye.axes[UP, :, None]
        t = ((across - across[0]) / (across[-1] - across[0])).clip(0, 1)
        self._chord = np.c_[1 - t, t]
        self._shapes = np.c_[np.ones(len(t)), t - 0.5] * (4 * t * (1 - t))[:, None] ** _ROUNDNESS
        self._fit = np.linalg.pinv(self._shapes * np.sqrt(eye.weights)[:, None]) * np.sqrt(eye.weights)

    def _heights(self, rise: Floats | float) -> Floats:
        """Return the (rim, keys) height of the lids' line above its chord, after it has moved up by `rise`."""
        heights = self._at_rest + rise
        return np.asarray(heights - self._chord @ heights[[0, -1]])

    def arch(self, on_rim: Floats) -> Floats:
        """Return how many eye widths the lids' line arches upwards under the (rim, 3, keys) motion."""
        rise = self._to_line @ along(self._eye.axes[UP], on_rim)
        return np.asarray(self._fit[0] @ self._heights(rise) / self._eye.width)

    def off(self, rise: Floats, is_set: Bools, arch: Floats) -> Floats:
        """Return the (rim, keys) height of the lids' line above its arc, after it has moved up by `rise`.

        The arc bends the same way as the source's (keys,) `arch`, except in keys whose line `is_set` by the user.
        """
        heights = self._heights(rise)
        sag, lean = self._fit @ heights
        excess = np.maximum(-sag * ~is_set / (_MOST_SAG * self._eye.width), 1)
        sag, lean = sag / excess, lean / excess
        # The lower lid of a round eye rises far to meet the upper. On a narrow eye, that would turn a blink to a smile.
        theirs, at_rest = arch * self._eye.width, self._fit[0] @ self._heights(0)
        shaped = np.minimum(sag, np.maximum(theirs, at_rest))
        shaped += smoothstep(*_SMILING, arch) * (np.maximum(theirs, _SMILE * self._eye.height) - shaped)
        sag = np.where(is_set, sag, shaped)
        return np.asarray(heights - self._shapes @ np.array([sag, lean]))
