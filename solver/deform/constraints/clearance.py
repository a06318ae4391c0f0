"""Skin stays outside what is hard: lids outside the eyeball, lips and cheeks outside the teeth."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...geometry.fields import homogeneous, times, travel
from ...geometry.obstacle import Obstacle
from ...geometry.vectors import apply
from ...model.arrays import Floats, Ints
from ..active_set import TOLERANCE, Violations
from .probes import Probes

_SOFTNESS = 5e-4  # nearly hard, but a lid that cannot both clear the eye and meet the other does the latter
# Skin reaches an obstacle only by moving at least this share of its clearance, or else this far in face sizes.
_SHORTEST_WAY, _FAR = 0.4, 0.06
_WATCHED = 0.02  # in face sizes: skin with more room to spare, beyond half the worst violation, is not tested again

# From some probes, a pose for each, their clearance at rest and how far they travel: the clearance to keep.
Least = Callable[[Ints, Ints, Floats, Floats], Floats]


class Clearance:
    """Probes keep clear of an obstacle that rides a (4, 3, poses) `bone`.

    `excused`, (probes, poses), is the share of a violation in the `free` poses that the source has too, and may stay.
    """

    softness = _SOFTNESS

    def __init__(
        self, probes: Probes, obstacle: Obstacle, bone: Floats, free: Floats, needed: Least, excused: Floats
    ) -> None:
        self.rows, self.patches, self._obstacle = probes.rows, probes.patches, obstacle
        self._undo = np.linalg.inv(np.eye(3) + bone[:3].T).astype(np.float32) if bone.any() else None
        at_rest, own = obstacle.clearance(probes.points), times(probes.rows, free)
        relative = own - times(homogeneous(probes.points), bone)
        moved = travel(relative)
        rows, poses = tested = np.nonzero(moved > np.clip(_SHORTEST_WAY * at_rest, TOLERANCE, _FAR)[:, None])

        places = probes.points[rows] + self._undone(relative[rows, :, poses], poses)
        now = obstacle.clearance(places)
        # Skin that passes behind an obstacle's outline is not thrown to its front.
        least = np.minimum(needed(rows, poses, at_rest[rows], travel(own)[tested]), now + moved[tested])
        least -= excused[tested] * np.maximum(least - now, 0)
        near = now - least < _WATCHED + (least - now).max(initial=0) / 2
        self._probes, self._poses, self._least, self._places = rows[near], poses[near], least[near], places[near]
        self._entries = (3 * self._probes[:, None] + np.arange(3)) * free.shape[2] + self._poses[:, None]
        self._free = own.take(self._entries)

    def _undone(self, moves: Floats, poses: Ints) -> Floats:
        """As the obstacle sees them, which has turned."""
        return moves if self._undo is None else apply(self._undo[poses], moves)

    def violations(self, posed: Floats) -> Violations:
        places = self._places + self._undone(times(self.rows, posed).take(self._entries) - self._free, self._poses)
        shortfall = self._least - self._obstacle.clearance(places)
        short: Ints = np.flatnonzero(shortfall > TOLERANCE)
        poses, outward = self._poses[short], self._obstacle.outward(places[short])
        outward = outward if self._undo is None else apply(self._undo[poses].transpose(0, 2, 1), outward)
        return Violations(self._probes[short], poses, shortfall[short], outward)
