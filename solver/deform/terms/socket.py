"""The lids of one eye on its own eyeball, and the socket behind them."""

from __future__ import annotations

import numpy as np

from ...anatomy.eyeballs import Eyeball, eye_obstacle
from ...geometry import mesh
from ...geometry.rigid import Rigid
from ...geometry.vectors import mask_of, smoothstep
from ...matching.pairing import Pairing
from ...model.arrays import Floats
from ..clearance import Guard
from .eyelids import Closure
from .rim import Rim

_LID_THICKNESS = 0.025  # in eye widths
_STAGES = (0.5, 1.0)


class Socket:
    def __init__(self, pairing: Pairing, side: str, rim: Rim, eyeball: Eyeball | None) -> None:
        head, proxy, eye = pairing.target.head, pairing.proxy, rim.opening
        self._rim = rim
        has_ball = eyeball is not None and not eyeball.is_iris
        if eyeball and has_ball:
            obstacle = eyeball.obstacle
        else:  # the eye, or its white, is sculpted into the skin
            sculpted = head.skin.insides[side] & (head.skin.depth > 0.1 * eye.width)
            is_eye = mask_of(head.skin.vertices[sculpted], len(head.points))
            is_eye[eyeball.vertices if eyeball else []] = True
            vertices, triangles = mesh.submesh(head.triangles, is_eye)
            obstacle = eye_obstacle(eye, head.points[vertices], triangles)
        self._guard = Guard(proxy, rim.zone[~proxy.inside[rim.zone]], obstacle, _LID_THICKNESS * eye.width)
        self._unlike = 1 - pairing.likeness[self._guard.nodes]
        self._on_rim = np.searchsorted(self._guard.nodes, rim.nodes)

        # Hidden skin has no counterpart worth matching, and follows the lid's edge.
        self._hidden = np.flatnonzero(head.skin.insides[side][proxy.nodes])
        self._own = pairing.likeness[self._hidden, None]
        near = proxy.inside[rim.zone]
        follows = smoothstep((0.5 if has_ball else 0.15) * eye.width, 0.03 * eye.width, rim.depth[near])
        self._near, self._follow = rim.zone[near], rim.spread[near] * follows[:, None]
        self._follow *= 1 - pairing.likeness[self._near, None]

    def clear(self, motion: Floats, turn: Rigid | None, closure: Closure) -> None:
        """Lift the lids over the eyeball, which may `turn`. Lids that are shut rise together."""
        guard, rim = self._guard, self._rim
        moves = motion[guard.nodes]
        needs = guard.needs(moves, turn, _STAGES, digs_out=True)
        needs *= rim.firmness * np.maximum(self._unlike, closure.shut)
        if not needs.any():
            return
        lifts, outward = guard.smoothed(needs), guard.outward(moves)
        motion[guard.nodes] += lifts[:, None] * outward
        if closure.shut:
            behind = np.maximum(rim.opening.rungs @ lifts[self._on_rim] * np.where(rim.opening.is_upper, -1, 1), 0)
            rim.shift(motion, closure.shut * behind[:, None] * outward[self._on_rim])

    def follow(self, motion: Floats) -> None:
        motion[self._hidden] *= self._own
        motion[self._near] += self._follow @ motion[self._rim.nodes]
