"""Builds the wall that runs inwards from an eye's cut: the thickness of the lids, and the socket."""

from __future__ import annotations

import numpy as np

from ...geometry.vectors import length, unit
from ...model.arrays import Floats
from ..patch import Patch
from ..pieces import OWN_PAINT, NewPiece, pouch
from ..rims import BEVEL, CutRim
from .eyeballs import Ball
from .lids import Eye

# Each ring around a bead eye has a scale relative to the rim, and a depth in eye widths.
_BEAD_RINGS = ((0.93, 0.04), (0.8, 0.25))
_SOCKET_DEPTH = 0.5  # The last ring lies this fraction of the way from the ball's centre forward to the lids.
_LAST_RIM_WEIGHT = 0.5  # The last ring follows the rim by this fraction.


def walls_on_bead(patch: Patch, eye: Eye, rim: CutRim) -> NewPiece:
    edge = eye.inward(patch.points[rim.ring])
    return _walls(patch, eye, rim, [edge * (size, size, 1) - (0, 0, depth) for size, depth in _BEAD_RINGS])


def walls_on_ball(patch: Patch, eye: Eye, rim: CutRim, ball: Ball, margin: float) -> NewPiece:
    """Return walls that narrow by the cut's `margin`, so that the eye is no larger than it was painted."""
    edge = eye.inward(patch.points[rim.ring])
    seat = ball.under(edge - margin * unit(edge * (1, 1, 0)))
    return _walls(patch, eye, rim, [seat, ball.centre + (seat - ball.centre) * (1, 1, _SOCKET_DEPTH)])


def _walls(patch: Patch, eye: Eye, rim: CutRim, rings: list[Floats]) -> NewPiece:
    edge = eye.inward(patch.points[rim.ring])
    bevel = edge + unit(rings[0] - edge) * np.minimum(BEVEL, length(rings[0] - edge) / 2)[:, None]
    rim_weights = np.r_[np.ones(len(rings)), _LAST_RIM_WEIGHT]
    return pouch(
        patch, rim.ring, eye.outward(np.array([bevel, *rings])), rim_weights, np.full(len(rim_weights), OWN_PAINT)
    )
