"""Keeps lids outside the eyeball, and lips and cheeks outside the teeth."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ...geometry.fields import homogeneous, times, travel
from ...geometry.obstacle import Obstacle
from ...geometry.vectors import apply
from ...model.arrays import Floats, Ints
from ..active_set import TOLERANCE, Violations
from .probes import Probes

_SOFTNESS = 5e-4  # This is nearly hard, but a lid that cannot both clear the eye and meet the other lid meets it.
# A probe is tested if it moves by this fraction of its clearance at rest, or by this many face sizes.
_SHORTEST_WAY, _FAR = 0.4, 0.06
_WATCHED = 0.02  # In face sizes. A probe with this much room, plus half the worst violation, is not tested again.

# Takes (k,) probes, their poses, their clearances at rest and how far they move. Returns the clearances to keep.
Least = Callable[[Ints, Ints, Floats, Floats], Floats]


class Clearance:
    """Keeps probes clear of an obstacle that moves with a (4, 3, poses) `bone`.

    `tolerated` is the (probes, poses) fraction of a violation in the `free` motion that the source has too.
    """

    softness = _SOFTNESS

    def __init__(
        self, probes: Probes, obstacle: Obstacle, bone: Floats, free: Floats, needed: Least, tolerated: Floats
    ) -> None:
        self.rows, self.patches, self._obstacle = probes.rows, probes.patches, obstacle
        self._unrotate = np.linalg.inv(np.eye(3) + bone[:3].T).astype(np.float32) if bone.any() else None
        at_rest, own = obstacle.clearance(probes.points), times(probes.rows, free)
        relative = own - times(homogeneous(probes.points), bone)
        moved = travel(relative)
        rows, poses = tested = np.nonzero(moved > np.clip(_SHORTEST_WAY * at_rest, TOLERANCE, _FAR)[:, None])

        places = probes.points[rows] + self._unrotated(relative[rows, :, poses], poses)
        now = obstacle.clearance(places)
        # Skin that passes behind an obstacle's silhouette must not jump to its front.
        least = np.minimum(needed(rows, poses, at_rest[rows], travel(own)[tested]), now + moved[tested])
        least -= tolerated[tested] * np.maximum(least - now, 0)
        near = now - least < _WATCHED + (least - now).max(initial=0) / 2
        self._probes, self._poses, self._least, self._places = rows[near], poses[near], least[near], places[near]
        self._entries = (3 * self._probes[:, None] + np.arange(3)) * free.shape[2] + self._poses[:, None]
        self._free = own.take(self._entries)

    def _unrotated(self, moves: Floats, poses: Ints) -> Floats:
        """Rotate (k, 3) moves into the obstacle's frame in their (k,) poses."""
        return moves if self._unrotate is None else apply(self._unrotate[poses], moves)

    def violations(self, posed: Floats) -> Violations:
        places = self._places + self._unrotated(times(self.rows, posed).take(self._entries) - self._free, self._poses)
        shortfall = self._least - self._obstacle.clearance(places)
        short: Ints = np.flatnonzero(shortfall > TOLERANCE)
        poses, outward = self._poses[short], self._obstacle.outward(places[short])
        outward = outward if self._unrotate is None else apply(self._unrotate[poses].transpose(0, 2, 1), outward)
        return Violations(self._probes[short], poses, shortfall[short], outward)
