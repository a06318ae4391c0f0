"""Turns a mouth that is a thin piece stuck on the skin into paint, so that it bends with the lips and parts with them.

Left as a piece, it would hang across the open mouth, and the lips would come through it.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..geometry.vectors import length
from ..model.arrays import Bools, Floats
from ..model.face import Face
from ..model.names import MOUTH_OUTLINE
from .opened import picks
from .outlines import smooth_curve, width_of
from .paint import Paint, Spot
from .patch import Patch
from .picture import Picture
from .surface import Surface

# These lengths are in mouth widths.
_REACH = 0.8  # The piece lies within this distance of the mouth's middle.
_MOST_RELIEF = 0.2  # A piece that stands farther off the skin is a beak or a pair of lips.
_EDGE = 0.04  # This is the longest edge along the piece's outline.

_PIXELS = 200
_LEAST_COVERED = 0.7  # The piece covers this fraction of the line between the lips.
_ONE_COLOUR, _MOSTLY = 0.15, 0.9  # The second fraction of it is within the first of one colour, with channels to 1.


def stuck_on_mouth(face: Face, surface: Surface, paint: Paint, outline: Floats) -> Bools:
    """Return a mask of the triangles of a thin, plain piece that lies along the (k, 3) outline. It may be empty.

    A mouth that the artist has rigged is left alone. It has layers, or keys move it. So is one in another object.
    """
    local, line = _in_widths(outline, surface.points), _in_widths(outline, smooth_curve(MOUTH_OUTLINE, outline))
    is_small = np.bincount(surface.island, length(local)[surface.welded].max(axis=1) > _REACH) == 0
    shown = np.flatnonzero(is_small[surface.island] | surface.is_skin)
    picture = Picture(local, surface.welded[shown], _REACH, _PIXELS)
    island = np.where(picture.is_covered, surface.island[shown][picture.triangle], -1)
    numbers, counts = np.unique(island[picture.pixels_at(line)], return_counts=True)
    piece, in_view = (surface.island == numbers[counts.argmax()]) & ~surface.is_skin, island == numbers[counts.argmax()]
    if not piece.any() or counts.max() < _LEAST_COVERED * len(line):
        return np.zeros(len(piece), bool)
    object_of = face.evidence.object_of
    if (
        object_of is not None
        and object_of[face.triangles[piece][0, 0]] not in object_of[face.triangles[surface.is_skin, 0]]
    ):
        return np.zeros(len(piece), bool)
    beneath = Picture(local, surface.welded[is_small[surface.island] & ~piece], _REACH, _PIXELS).is_covered[in_view]
    keys = [*face.keys.values(), *face.evidence.own_keys.values()]
    if beneath.mean() > 1 - _LEAST_COVERED or any(
        np.ptp(key[face.triangles[piece].ravel()], axis=0).any() for key in keys
    ):
        return np.zeros(len(piece), bool)
    relief = (
        picture.nearness[in_view] - Picture(local, surface.welded[surface.is_skin], _REACH, _PIXELS).nearness[in_view]
    )
    corners = picks((3 * shown[:, None] + np.arange(3)).ravel(), 3 * len(piece))
    colours = picture.colours(replace(paint, parents=shown, corners=corners))[in_view]
    is_plain = (length(colours - np.median(colours, axis=0)) < _ONE_COLOUR).mean() > _MOSTLY
    return np.asarray(piece & is_plain & (relief.max() < _MOST_RELIEF))


def paint_on(patch: Patch, piece: Bools, outline: Floats) -> Spot | None:
    """Replace the face's triangles `piece`, if there are any, by their colour on the skin. Return that colour."""
    if not (is_piece := piece[patch.parents]).any():
        return None
    picture = Picture(_in_widths(outline, patch.points), patch.welded, _REACH, _PIXELS)
    in_view = picture.is_covered & is_piece[picture.triangle]
    inside, outside = (ndimage.distance_transform_edt(pixels) for pixels in (in_view, ~in_view))
    spot = picture.spot(patch.paint, np.unravel_index(inside.argmax(), inside.shape))
    patch.remove(is_piece)
    distances = ndimage.gaussian_filter(outside - inside, 1)[..., None] * picture.pixel

    def signed_distance(points: Floats) -> Floats:
        local = _in_widths(outline, points)
        found = picture.read(distances, local)[..., 0]
        return np.where((np.abs(local) < _REACH).all(axis=-1), found, np.nan)

    width = width_of(outline)
    patch.refine(
        _EDGE * width, lambda places: width * np.nan_to_num(np.abs(signed_distance(places)), nan=np.inf).clip(_EDGE)
    )
    field = patch.cut(signed_distance(patch.points))
    middles = signed_distance(patch.points[patch.welded].mean(axis=1))
    patch.repaint(field[patch.welded].sum(axis=1) + middles < 0, spot)
    return spot


def _in_widths(outline: Floats, points: Floats) -> Floats:
    """Return (..., 3) points of face space relative to the mouth's middle, in its widths."""
    return np.asarray((points - outline.mean(axis=0)) / width_of(outline))
