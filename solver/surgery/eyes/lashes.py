"""Builds lashes on a new upper lid that has a thin dark line painted along it.

That line is what shows a shut eye. The cut takes a ragged part of it, and the rest rolls out of sight in a blink. The
lashes are a wedge that covers the line at rest, and stands in front of the lid when the eye is shut.
"""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ...anatomy.frame import FORWARD, UP
from ...geometry import mesh
from ...geometry.curves import resample
from ...model.names import Role
from ..paint import Paint
from ..patch import Patch
from ..picture import SurfacePicture
from ..pieces import OWN_PAINT, NewPiece, halved, tube
from ..rims import CutRim
from .lids import Eye
from .liner import dark_pixels

# These lengths are in eye widths.
_SEARCH = -0.03, 0.08  # The line is looked for between these heights above the cut.
# These are the rise and the reach of the wedge's three edges: its lower root, its tip and its upper root.
_PROFILE = np.array([(-0.025, -0.005), (0.008, 0.07), (0.025, -0.005)])

_COLUMNS = 17
_SPOT_PIXELS = 3  # A spot's colour is judged over a square of this many pixels, as a renderer blends texels.
_LEAST_LINE = 0.8  # The line runs along at least this fraction of the lid. An iris touches less of it.
_TAPER = 0.5  # This is the exponent of the wedge's size from corner to corner.
_QUANTILE = 0.25  # The lashes have the colour at this quantile of the line's brightness.


def lashes(patch: Patch, eye: Eye, rim: CutRim, picture: SurfacePicture, paint: Paint) -> NewPiece | None:
    """Return the wedge, or None if no line is painted. `picture` and `paint` are of the skin before the cut."""
    roots = resample(eye.inward(patch.points[rim.upper]), _COLUMNS)
    pixels = picture.pixels_at(roots[1:-1, None, :FORWARD] + np.outer(np.arange(*_SEARCH, picture.pixel), (0, 1)))
    is_dark = dark_pixels(eye, picture, paint)[pixels]
    # Dark that reaches the top of the search is fur or a shadow.
    if (is_dark.any(axis=1) & ~is_dark[:, -1]).mean() < _LEAST_LINE:
        return None
    brightness = ndimage.uniform_filter(picture.colours(paint).max(axis=2), _SPOT_PIXELS)
    order = np.argsort(brightness[pixels][is_dark], kind="stable")
    spot, parent = picture.spot(paint, tuple(axis[is_dark][order[int(_QUANTILE * len(order))]] for axis in pixels))

    size = np.sin(np.linspace(0.02, 0.98, _COLUMNS) * np.pi) ** _TAPER
    points = np.repeat(roots[:, None], len(_PROFILE), axis=1)
    points[..., UP:] += size[:, None, None] * _PROFILE
    quads, ends = tube(_COLUMNS, len(_PROFILE)), np.array([(0, 1, 2), 3 * _COLUMNS - np.arange(1, 4)])
    if mesh.area_normals(patch.points, patch.welded).sum(axis=0)[FORWARD] < 0:  # Match the skin's winding.
        quads, ends = quads[..., ::-1], ends[:, ::-1]
    triangles = np.r_[halved(quads), ends]
    return NewPiece(
        Role.FOLLOWER,
        eye.outward(points.reshape(-1, 3)),
        triangles,
        np.full(len(triangles), OWN_PAINT),
        spot[np.zeros(triangles.size, int)],
        np.full(len(triangles), parent),
    )
