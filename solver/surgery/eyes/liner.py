"""Lifts a thick painted lash line off its lid and makes it a card, as on modelled anime heads.

If it stayed on the skin, it would stretch with the lid and turn the shut eye black.
"""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ...anatomy.frame import FORWARD, UP
from ...geometry import mesh
from ...geometry.vectors import length, mask_of
from ...model.arrays import Bools
from ...model.names import Role
from ..paint import Paint, Spot
from ..patch import Patch
from ..picture import SurfacePicture
from ..pieces import OWN_PAINT, NewPiece
from ..rims import CutRim
from .lids import Eye

# These lengths are in eye widths.
_LEAST_THICKNESS = 0.09  # A thinner line gets lashes instead (see `lashes`).
_TALLEST = 0.45  # A taller patch is fur or a mask, not a line.
# The card floats this far in front of the skin.
_LIFT = 0.012
_SEARCH_HEIGHT = 0.6  # The line is measured up to this far above the lid.

# These lengths are in pixels.
# The cut passes the first distance outside the line, and nothing beyond the second is cut.
_CUT_MARGIN, _CUT_REACH = 2, 15
_TOUCHING = 3  # A triangle whose centroid is this close to the line may join the card.
_SKIN_WINDOW = 5  # The skin's colour is sampled in the most uniform square of this size.

_DARK = 0.45  # A lash line is darker than this fraction of the skin's brightness.
_SKIN_QUANTILE = 0.6  # The skin's brightness is this quantile of the pixels around the eye.


def lift_liner(patch: Patch, eye: Eye, rim: CutRim, picture: SurfacePicture, paint: Paint) -> NewPiece | None:
    """Return the card, or None if there is no thick lash line. The skin under it is repainted in the skin's colour."""
    liner = thick_liner(eye, picture, paint)
    if not liner.any():
        return None
    # The cut passes just outside the line. The eye counts as inside too, or a sliver would be left on the rim.
    within = liner | eye.holds(picture.places())
    outside = ndimage.distance_transform_edt(~within) - ndimage.distance_transform_edt(within)
    distance = (outside - _CUT_MARGIN) * picture.pixel
    local = eye.inward(patch.points)
    is_near: Bools = np.array((np.abs(local) < picture.half).all(axis=1))
    from_liner = ndimage.distance_transform_edt(~liner)
    is_near[is_near] = picture.read(from_liner[..., None], local[is_near])[:, 0] < _CUT_REACH
    field = np.where(is_near, picture.read(distance[..., None], local)[:, 0], np.nan)
    field[rim.ring] = np.minimum(field[rim.ring], 0)
    field = patch.cut(field)
    welded = patch.welded
    touches = ndimage.binary_dilation(liner, iterations=_TOUCHING)[
        picture.pixels_at(eye.inward(patch.points[welded].mean(axis=1)))
    ]
    chosen = (field[welded].sum(axis=1) < 0) & touches & ~mask_of(rim.lower[2:-2], len(field))[welded].any(axis=1)
    if not chosen.any():
        return None
    points, triangles = np.unique(welded[chosen], return_inverse=True)
    vertices = np.unique(patch.point_of, return_index=True)[1][points]
    card = NewPiece(
        Role.FOLLOWER,
        patch.points[points] + _LIFT * eye.width * eye.axes[FORWARD],
        triangles.reshape(-1, 3),
        np.full(chosen.sum(), OWN_PAINT),
        patch.corners[np.repeat(chosen, 3)],
        patch.parents[chosen],
        mesh.weighted_rows(vertices[:, None], np.ones(len(points)), len(patch.point_of)),
    )
    patch.repaint(chosen, skin_spot(eye, picture, paint))
    return card


def dark_pixels(eye: Eye, picture: SurfacePicture, paint: Paint) -> Bools:
    """Return the pixels that are dark enough, beside the skin around the eye, to be a lash line."""
    brightness, is_skin = picture.colours(paint).max(axis=2), picture.is_covered & ~eye.holds(picture.places())
    return np.asarray(picture.is_covered & (brightness < _DARK * np.quantile(brightness[is_skin], _SKIN_QUANTILE)))


def thick_liner(eye: Eye, picture: SurfacePicture, paint: Paint) -> Bools:
    """Return the pixels of a thick, dark line along the upper lid, if there is one."""
    patches = ndimage.label(dark_pixels(eye, picture, paint) & ~eye.holds(picture.places()))[0]
    lid = eye.line[len(eye.line) // 6 : len(eye.line) // 3]
    heights = np.arange(0, _SEARCH_HEIGHT, picture.pixel)
    columns = patches[picture.pixels_at(lid[:, None] + np.outer(heights, np.eye(2)[UP]))]
    number = np.bincount(columns[:, : round(_LEAST_THICKNESS / picture.pixel)].ravel()).argmax()
    thickness = np.median((columns == number).sum(axis=1)) * picture.pixel
    return np.asarray((patches == number) & (number > 0) & (_LEAST_THICKNESS < thickness < _TALLEST))


def skin_spot(eye: Eye, picture: SurfacePicture, paint: Paint) -> Spot:
    """Return a spot that has the typical colour of the skin around the eye."""
    image = picture.colours(paint)
    is_skin = picture.is_covered & ~eye.holds(picture.places())
    unlike = ndimage.uniform_filter(length(image - np.median(image[is_skin], axis=0)), _SKIN_WINDOW)
    return picture.spot(paint, np.unravel_index(np.where(is_skin, unlike, np.inf).argmin(), unlike.shape))
