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

_GIVE = 5e-4
# Skin reaches an obstacle only by moving at least this share of its clearance, or else this far in face sizes.
_SHORTEST_WAY, _FAR = 0.4, 0.06

# From some probes, a pose for each, their clearance at rest and how far they travel: the clearance to keep.
Least = Callable[[Ints, Ints, Floats, Floats], Floats]


class Clearance:
    """Probes keep clear of an obstacle that rides a (4, 3, poses) `bone`.

    `excused`, (probes, poses), is the share of a violation in the `free` poses that the source has too, and may stay.
    """

    give = _GIVE

    def __init__(
        self, probes: Probes, obstacle: Obstacle, bone: Floats, free: Floats, needed: Least, excused: Floats
    ) -> None:
        self.rows, self.patches, self._points, self._obstacle = probes.rows, probes.patches, probes.points, obstacle
        self._riding = times(homogeneous(probes.points), bone)
        self._undo = np.linalg.inv(np.eye(3) + bone[:3].T).astype(np.float32)
        at_rest = obstacle.clearance(probes.points)[:, None]
        own = times(probes.rows, free)
        moved = travel(own - self._riding)
        self._probes, self._poses = np.nonzero(moved > np.clip(_SHORTEST_WAY * at_rest, TOLERANCE, _FAR))

        at_rest, moved = at_rest[self._probes, 0], moved[self._probes, self._poses]
        now = obstacle.clearance(self._seen_by_obstacle(free))
        # Skin that passes behind an obstacle's outline is not thrown to its front.
        least = np.minimum(
            needed(self._probes, self._poses, at_rest, travel(own)[self._probes, self._poses]), now + moved
        )
        least -= excused[self._probes, self._poses] * np.maximum(least - now, 0)
        near = now - least < _FAR
        self._probes, self._poses, self._least = self._probes[near], self._poses[near], least[near]

    def _seen_by_obstacle(self, posed: Floats) -> Floats:
        """Where the tested probes are, with the bone's motion undone."""
        moves = (times(self.rows, posed) - self._riding)[self._probes, :, self._poses]
        return np.asarray(self._points[self._probes] + apply(self._undo[self._poses], moves))

    def violations(self, posed: Floats) -> Violations:
        points = self._seen_by_obstacle(posed)
        shortfall = self._least - self._obstacle.clearance(points)
        short: Ints = np.flatnonzero(shortfall > TOLERANCE)
        rows, poses = self._probes[short], self._poses[short]
        outward = apply(self._undo[poses].transpose(0, 2, 1), self._obstacle.outward(points[short]))
        return Violations(rows, poses, shortfall[short], outward)
