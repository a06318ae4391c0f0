"""What runs in from the cut round an eye: the lids' thickness, and the socket."""

from __future__ import annotations

import numpy as np

from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from .eyeballs import Ball
from .lids import Eye
from .patch import Patch
from .pieces import OWN_PAINT, Piece, pouch
from .rims import BEVEL, Rim

# In widths of the eye.
_BEAD_RINGS = ((0.93, 0.04), (0.8, 0.25))  # round a bead: each ring's share of the rim's size, and its depth
_SOCKET_DEPTH = 0.5  # of the way from the ball's middle forward to the lids: where the last ring lies
_LAST_HELD = 0.5  # how much that ring goes with the rim


def walls_on_bead(patch: Patch, eye: Eye, rim: Rim) -> Piece:
    edge = eye.inward(patch.points[rim.ring])
    return _walls(patch, eye, rim, [edge * (size, size, 1) - (0, 0, depth) for size, depth in _BEAD_RINGS])


def walls_on_ball(patch: Patch, eye: Eye, rim: Rim, ball: Ball, margin: float) -> Piece:
    """They narrow by the cut's `margin`, so that the eye is no larger than it was painted."""
    edge = eye.inward(patch.points[rim.ring])
    seat = ball.under(edge - margin * unit(edge * (1, 1, 0)))
    return _walls(patch, eye, rim, [seat, ball.centre + (seat - ball.centre) * (1, 1, _SOCKET_DEPTH)])


def _walls(patch: Patch, eye: Eye, rim: Rim, rings: list[Floats]) -> Piece:
    edge = eye.inward(patch.points[rim.ring])
    bevel = edge + unit(rings[0] - edge) * np.minimum(BEVEL, length(rings[0] - edge) / 2)[:, None]
    held = np.r_[np.ones(len(rings)), _LAST_HELD]
    return pouch(patch, rim.ring, eye.outward(np.array([bevel, *rings])), held, np.full(len(held), OWN_PAINT))
