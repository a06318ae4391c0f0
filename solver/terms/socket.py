"""The lids of one eye on its own eyeball, and the socket behind them."""

from __future__ import annotations

import numpy as np

from .. import mesh
from ..arrays import Floats, mask_of, smoothstep
from ..frame import FORWARD
from ..pairing import Pairing
from ..parts.eyeballs import Eyeball
from ..rigid import Rigid
from .clearance import Guard, Obstacle
from .rim import Rim

_LID_THICKNESS = 0.025  # in eye widths
_STAGES = (0.5, 1.0)


class Socket:
    def __init__(self, pairing: Pairing, side: str, rim: Rim, eyeball: Eyeball | None) -> None:
        head, proxy, eye = pairing.target.head, pairing.proxy, rim.opening
        self._rim, self._points = rim, proxy.points
        if eyeball:
            points = head.points
            vertices, triangles = mesh.submesh(head.triangles, mask_of(eyeball.vertices, len(points)))
        else:  # the eye, if there is one, is sculpted into the skin
            points = head.skin.points
            is_eye = head.skin.insides[side] & (head.skin.depth > 0.1 * eye.width)
            vertices, triangles = mesh.submesh(head.skin.triangles, is_eye)
        centre = eye.centre - 1.2 * max(eye.width, eye.height) * eye.axes[FORWARD]
        obstacle = Obstacle(points[vertices], triangles, centre, eye.axes)
        self._guard = Guard(proxy, rim.zone[~proxy.inside[rim.zone]], obstacle, _LID_THICKNESS * eye.width)
        self._on_rim = np.searchsorted(self._guard.nodes, rim.nodes)

        # Hidden skin has no counterpart worth matching, and follows the lid's edge.
        self._hidden = np.flatnonzero(head.skin.insides[side][proxy.nodes])
        self._own = pairing.likeness[self._hidden, None]
        near = proxy.inside[rim.zone]
        follows = smoothstep((0.5 if eyeball else 0.15) * eye.width, 0.03 * eye.width, rim.depth[near])
        self._near, self._follow = rim.zone[near], rim.spread[near] * follows[:, None]
        self._follow *= 1 - pairing.likeness[self._near, None]

    def clear(self, motion: Floats, turn: Rigid | None, shut: float) -> None:
        """Lift the lids over the eyeball, which may `turn`. Lids that are `shut` rise together."""
        guard, opening = self._guard, self._rim.opening
        moves = motion[guard.nodes]
        against = moves if turn is None else moves - turn.offsets(self._points[guard.nodes] + moves)
        lifts = guard.lift(against, _STAGES) * self._rim.firmness
        if not lifts.any():
            return
        outward = guard.outward(moves)
        motion[guard.nodes] += lifts[:, None] * outward
        if shut:
            behind = np.maximum(opening.rungs @ lifts[self._on_rim] * np.where(opening.is_upper, -1, 1), 0)
            self._rim.shift(motion, shut * behind[:, None] * outward[self._on_rim])

    def follow(self, motion: Floats) -> None:
        motion[self._hidden] *= self._own
        motion[self._near] += self._follow @ motion[self._rim.nodes]
