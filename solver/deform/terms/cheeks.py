"""Keeps lips, cheeks and chin outside the teeth."""

from __future__ import annotations

import numpy as np

from ...anatomy.frame import FORWARD, LEFT
from ...geometry import mesh
from ...geometry.obstacle import Obstacle
from ...geometry.rigid import Rigid
from ...geometry.vectors import mask_of, smoothstep
from ...marks.tracing import MOUTH
from ...matching.pairing import HARD_DEPTH, Pairing
from ...model.arrays import Floats
from ...model.names import Role
from ..clearance import Guard

# In face sizes: the room that skin keeps over a tooth, and the most that it travels towards one.
_ROOM, _REACH = 0.03, 0.25


class Cheeks:
    def __init__(self, pairing: Pairing, firmness: float) -> None:
        head, parts, proxy = pairing.target.head, pairing.target.parts, pairing.proxy
        self._strength = firmness * smoothstep(0.5, 0, pairing.likeness)
        # The lips' edges lie on the teeth already, and their thickness hides a little overlap.
        self._give = 0.04 * smoothstep(0.12, 0, proxy.depth)
        teeth = parts.having(Role.UPPER_TEETH, Role.LOWER_TEETH, Role.MOUTH)
        if not parts.mouth.has_teeth:
            teeth = mask_of(head.skin.vertices[head.skin.insides[MOUTH] & (head.skin.depth > HARD_DEPTH)], len(teeth))
        around = np.flatnonzero(~proxy.inside & (proxy.depth < 0.7) & (self._strength > 0))
        self._guards: list[tuple[Guard, bool]] = []
        if not teeth.any() or not len(around):
            return
        centre = (head.points[teeth].min(axis=0) + head.points[teeth].max(axis=0)) / 2
        centre[FORWARD] -= 0.1
        extent = np.ptp(head.points[teeth], axis=0) + 0.1
        axes = np.diag([1, 1, min(extent[LEFT] / extent[FORWARD], 1)])
        for on_jaw in (False, True):
            vertices, triangles = mesh.submesh(head.triangles, teeth & (np.abs(parts.mouth.jaw - on_jaw) < 0.1))
            obstacle = Obstacle(head.points[vertices], triangles, centre, axes, blunting=1)
            near = proxy.blurred(1.0 * (obstacle.clearance(proxy.points) < _REACH), 2)[around] > 0
            if len(triangles) and near.any():
                self._guards.append((Guard(proxy, around[near], obstacle, _ROOM), on_jaw))

    def clear(self, motion: Floats, jaw: Rigid | None) -> bool:
        """Lift skin that would sink into the teeth. True if there was any."""
        lifted = False
        for guard, on_jaw in self._guards:
            moves, bone = motion[guard.nodes], jaw if on_jaw else None
            needs = (guard.needs(moves, bone, (1.0,), digs_out=False) - self._give[guard.nodes]).clip(0)
            needs *= self._strength[guard.nodes]
            if needs.any():
                motion[guard.nodes] += guard.smoothed(needs)[:, None] * guard.outward(moves, bone)
                lifted = True
        return lifted
