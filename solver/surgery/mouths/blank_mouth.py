"""A face with eyes and no mouth. Nothing is cut open, but the fit needs lips, so they are marked on the whole skin."""

from __future__ import annotations

import numpy as np

from ...anatomy.frame import UP
from ...geometry.vectors import length
from ...model.arrays import Floats
from ...model.errors import OutlineError
from ...model.face import Face
from ...model.names import MOUTH_OUTLINE
from ...seeing import Sighting
from ..paint import Paint
from ..patch import Patch
from ..picture import SurfacePicture
from ..rims import CutRim
from ..sheets import Sheets
from ..surface import Surface
from .lips import cut_along, picture_of, trace_lips

# These lengths are in mouth widths.
_BAND = np.linspace(-0.15, 0.15, 31)  # A mouth is looked for this far above and below its outline.
# Each place there is compared with the skin this far above and below it. The nearer finds a groove on a round bill.
_ASIDE = np.array([0.03, 0.08])[:, None, None]
_VIEW, _PIXELS = 0.7, 140  # This is the half width of the front view.
_BEYOND = 0.5  # A piece that is farther than this behind the line is the body, seen past the chin.
_COVERED = 0.4  # Pieces count if they are at this fraction of the line.
_CORNER_SAMPLES = 12  # This many of the line's samples are left out at each end, where its place is least certain.
# A mouth is at least this unlike the skin in colour, with channels from 0 to 1, or a crease of this many radians.
_FAINTEST_PAINT, _FAINTEST_CREASE = 0.08, np.radians(10)

# In face sizes. The marks for a missing mouth reach this far to each side, and lie at least this far below the eyes.
_BLANK_REACH, _BELOW_EYES = 0.2, 0.35


def is_blank(face: Face, surface: Surface, paint: Paint, outline: Floats) -> bool:
    """Tell whether there is no paint, crease or piece along most of a proposed (k, 3) outline."""
    outline = surface.frame.points_in(outline)
    if MOUTH_OUTLINE in surface.afloat or not (near := surface.near({MOUTH_OUTLINE: outline})).any():
        return False
    patch = surface.patch(face, paint, near)
    try:
        lips, curve = trace_lips(patch, outline)
    except OutlineError:
        return False  # The cut explains what is wrong.
    if _is_behind_pieces(surface, curve, lips.width):
        return False
    picture = picture_of(patch, lips, curve)
    image = np.dstack([picture.colours(patch.paint), picture.nearness])[picture.nearest_covered]
    places = lips.line[_CORNER_SAMPLES:-_CORNER_SAMPLES, None] + np.outer(_BAND, (0, 1))
    below, on, above = (picture.read(image, places + _ASIDE[..., None] * (0, way)) for way in (-1, 0, 1))
    unlike = length((below + above - 2 * on)[..., :3])
    crease = np.arctan((below - on)[..., 3] / _ASIDE) + np.arctan((above - on)[..., 3] / _ASIDE)
    unlike, crease = (np.median(each.max(axis=(0, 2))) for each in (unlike, crease))
    return bool(unlike < _FAINTEST_PAINT and crease < _FAINTEST_CREASE)


def _is_behind_pieces(surface: Surface, curve: Floats, width: float) -> bool:
    """Tell whether other pieces than the skin are in view along much of the line. They are the mouth, or hide it."""
    picture = SurfacePicture((surface.points - curve.mean(axis=0)) / width, surface.welded, _VIEW, _PIXELS)
    places = ((curve - curve.mean(axis=0)) / width)[:, None, :2] + np.outer(_BAND, (0, 1))
    is_piece = np.r_[~surface.is_skin, False][picture.triangle] & (picture.nearness > -_BEYOND)
    return bool(is_piece[picture.pixels_at(places)].any(axis=1).mean() > _COVERED)


def blank_outline(sheets: Sheets, sighting: Sighting) -> Floats:
    """Return a level (3, 3) line where a mouth would be. It lies on the piece that shows most, behind any nose."""
    axes, size, middle = sighting.axes, sighting.size, sighting.spots[MOUTH_OUTLINE].centre
    eyes = np.concatenate([points for name, points in sighting.outlines.items() if name != MOUTH_OUTLINE])
    middle = middle + axes[UP] * min(0, ((eyes - middle) @ axes[UP]).min() - _BELOW_EYES * size)
    local = (sheets.points - middle) @ axes.T / size
    whole = SurfacePicture(local, sheets.welded, _VIEW, _PIXELS)
    is_head = sheets.island == np.bincount(sheets.island[whole.triangle[whole.is_covered]]).argmax()
    head = SurfacePicture(local, sheets.welded[is_head], _VIEW, _PIXELS)
    return np.asarray(middle + size * head.surface_at(np.outer((-1, 0, 1), (_BLANK_REACH, 0))) @ axes)


def uncut_lips(patch: Patch, outline: Floats) -> CutRim:
    """Add an edge along the (k, 3) outline, and return it with the row of edges below it."""
    lips, curve = trace_lips(patch, outline)
    upper, height = cut_along(patch, lips, curve)
    is_below = height < 0
    is_below[upper[[0, -1]]] = True
    return CutRim(
        upper, patch.path(*patch.edges(lambda one, other: is_below[one] & is_below[other]), upper[0], upper[-1])
    )
