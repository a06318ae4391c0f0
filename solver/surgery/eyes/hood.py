"""Builds an upper lid for an eye whose brow juts out straight above it, which leaves no skin for one.

The lid is a separate shell on the eyeball, as artists model it. If it were joined to the cut, a blink would pull the
brow down.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial.transform import Rotation

from ...anatomy.frame import FORWARD, UP
from ...geometry import mesh
from ...geometry.curves import resample
from ...geometry.vectors import unit
from ...model.arrays import Floats
from ...model.names import Role
from ..paint import Spot
from ..patch import Patch
from ..picture import SurfacePicture
from ..pieces import OWN_PAINT, NewPiece, halved, tube
from .eyeballs import Ball
from .lids import Eye

# An eye is hooded if the skin just above it overhangs the lower lid by more than this angle.
_LEAST_OVERHANG = np.radians(25)
_ABOVE_EYE = 0.15  # That skin is sampled this many eye widths above the upper lid.
_COLUMNS = 17
# Each row has an angle over the ball from the lid's edge, in degrees, and a height above the ball, in eye widths.
_ROWS = np.array([(2, -0.01), (0, 0.012), (2, 0.022), (8, 0.022), (17, 0.022), (28, 0.022), (41, 0.02), (56, 0.015)])
_EDGE_ROW = 1


def is_hooded(eye: Eye, picture: SurfacePicture) -> bool:
    upper, lower = (lid[len(lid) // 3 : -len(lid) // 3] for lid in np.array_split(eye.line, 2))
    above, below = (np.median(picture.surface_at(places), axis=0) for places in (upper + (0, _ABOVE_EYE), lower))
    return bool(np.arctan2(*(above - below)[[FORWARD, UP]]) > _LEAST_OVERHANG)


def loose_lid(patch: Patch, eye: Eye, cut: Floats, ball: Ball, spot: Spot, mark: str) -> NewPiece:
    """Return the lid, coloured like `spot`. Its edge lies behind the (n, 3) upper `cut`, and is marked as `mark`."""
    edge = unit(ball.under(resample(eye.inward(cut), _COLUMNS)) - ball.centre)
    rows = [
        (ball.radius + height) * Rotation.from_euler("x", -turn, degrees=True).apply(edge) for turn, height in _ROWS
    ]
    quads = tube(len(rows), _COLUMNS)[:, :-1]
    if mesh.area_normals(patch.points, patch.welded).sum(axis=0)[FORWARD] > 0:  # Match the skin's winding.
        quads = quads[..., ::-1]
    count = 2 * quads[..., 0].size
    return NewPiece(
        Role.SKIN,
        eye.outward(ball.centre + np.vstack(rows)),
        halved(quads),
        np.full(count, OWN_PAINT),
        spot[0][np.zeros(3 * count, int)],
        np.full(count, spot[1]),
        marks={mark: _EDGE_ROW * _COLUMNS + np.arange(_COLUMNS)},
    )
