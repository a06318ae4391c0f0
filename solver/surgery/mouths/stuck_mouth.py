"""A mouth that is made of pieces stuck on the skin. If the skin were simply cut, they would hang across the opening.

One thin, plain piece is turned into paint, so that it parts with the lips. If the artist's keys move it, it is split
lengthwise instead. Thin layers that draw an open mouth are replaced by one. Any other pieces are kept, and the skin is
cut along their lower edge, so that they ride the upper lip.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...anatomy.frame import LEFT, UP
from ...geometry import mesh
from ...geometry.vectors import length
from ...model.arrays import Bools, Floats
from ...model.errors import OutlineError
from ...model.face import Face
from ...model.names import MOUTH_OUTLINE
from ..opened import picks
from ..outlines import smooth_curve, width_of
from ..paint import Paint, Spot
from ..patch import Patch
from ..picture import SurfacePicture
from ..pieces import NewPiece
from ..surface import Surface
from .drawn_open import DrawnOpen
from .halves import halves
from .lips import trace_lips

# These lengths are in mouth widths.
_REACH = 0.8  # A piece lies within this distance of the mouth's middle.
_ON_LINE = 0.1  # It comes this near to the line between the lips.
_LOWER_LIP = 0.06  # There must be this much skin below a cut.
_LEAST_SPAN = 0.7  # Together the pieces reach this far across the mouth, which a cigar or a buck tooth does not.
_TALLEST = 0.6  # Taller pieces are a beard or a mask.
_MOST_RELIEF = 0.2  # A piece that stands farther off the skin is a beak or a pair of lips.
_EDGE = 0.04  # This is the longest edge along the piece's outline.
_OVERLAP = 0.01  # The halves of a stroke overlap by this much, so that no skin shows between them.
_HIDDEN = 0.015  # The cut runs this far above the lower edge of pieces that are kept, so that they hide it.

_PIXELS = 200
_LINE_POINTS = 13  # A long piece is followed with this many points.
_LUMP = 0.45  # Pieces are a row of lumps if none is more than this fraction of their width.
_SMOOTHING_PARTS = 5  # Its edge is smoothed over its length divided by this.
_MOST_HIDDEN = 0.3  # A piece is one of several layers if others lie under more than this fraction of it.
_WITHIN = 0.7  # A layer has this fraction on the drawing, and the layers are this fraction of the pieces in view.
_ONE_COLOUR, _MOSTLY = 0.15, 0.9  # The second fraction of it is within the first of one colour, with channels to 1.
# The next lump in a row differs in size by at most the first factor, and in spacing by at most the second.
_LIKE_SIZE, _LIKE_SPACING = 1.6, 1.5


class StuckMouth:
    """The small pieces in a front view of the mouth's (k, 3) outline, in face space. `pieces` are their islands."""

    def __init__(self, surface: Surface, outline: Floats) -> None:
        self._surface, self._outline = surface, outline
        self._local = local = _in_widths(outline, surface.points)
        is_small = np.bincount(surface.island, length(local)[surface.welded].max(axis=1) > _REACH) == 0
        self._is_small = is_small[surface.island] & ~surface.is_skin
        self._shown = np.flatnonzero(self._is_small | surface.is_skin)
        self._picture = picture = self._view(self._is_small | surface.is_skin)
        island = np.r_[np.where(self._is_small, surface.island, -1)[self._shown], -1][picture.triangle]
        line, places = _in_widths(outline, smooth_curve(MOUTH_OUTLINE, outline)), picture.places()
        line = line[line[:, LEFT].argsort()]
        off_line = np.abs(places[..., UP] - np.interp(places[..., LEFT], line[:, LEFT], line[:, UP], np.inf, np.inf))
        self.pieces = np.setdiff1d(island[off_line < _ON_LINE], -1)
        self._island = np.where(np.isin(island, self.pieces) & np.isfinite(off_line), island, -1)
        self._columns = np.flatnonzero((self._island >= 0).any(axis=1))
        heights = (self._island[self._columns] >= 0).sum(axis=1) * picture.pixel
        if len(self.pieces) and (np.ptp(self._columns) * picture.pixel < _LEAST_SPAN or np.median(heights) > _TALLEST):
            self.pieces = self.pieces[:0]

    def stroke(self, face: Face, paint: Paint) -> Bools:
        """Return a mask of the face's triangles that are one thin, plain stroke, which may be empty.

        A mouth that has layers is no stroke, and one in another object cannot be cut.
        """
        surface, in_view = self._surface, self._island >= 0
        piece = np.isin(surface.island, self.pieces)
        if (
            len(self.pieces) != 1
            or not surface.in_objects_of(face, surface.is_skin)[piece].all()
            or self._view(self._is_small & ~piece).is_covered[in_view].mean() > _MOST_HIDDEN
        ):
            return np.zeros(len(piece), bool)
        relief = self._picture.nearness[in_view] - self._view(surface.is_skin).nearness[in_view]
        corners = picks((3 * self._shown[:, None] + np.arange(3)).ravel(), 3 * len(piece))
        colours = self._picture.colours(replace(paint, parents=self._shown, corners=corners))[in_view]
        is_plain = (length(colours - np.median(colours, axis=0)) < _ONE_COLOUR).mean() > _MOSTLY
        return np.asarray(piece & is_plain & (relief.max() < _MOST_RELIEF))

    def drawn_open(self, face: Face, paint: Paint, skin: Bools) -> tuple[DrawnOpen, Bools] | None:
        """Return the open mouth that thin pieces draw on the face's triangles `skin`, and the pieces' triangles."""
        if not len(self.pieces):
            return None
        surface, picture = self._surface, self._picture
        island = np.r_[surface.island[self._shown], -1][picture.triangle]
        stands_off = picture.nearness > self._view(surface.is_skin).nearness + _MOST_RELIEF
        is_thin = (
            self._is_small & ~np.isin(surface.island, island[stands_off]) & surface.in_objects_of(face, surface.is_skin)
        )
        patch = surface.patch(face, paint, skin | is_thin)
        try:
            lips, curve = trace_lips(patch, self._outline)
        except OutlineError:
            return None  # The cut follows the pieces instead, or explains what is wrong.
        if not (drawn := DrawnOpen.find(patch, lips, curve, is_stuck_on=True)):
            return None
        small = np.flatnonzero(self._is_small)
        is_within = drawn.holds(mesh.middles(surface.points, surface.welded[small]))
        layers = np.isin(surface.island, np.flatnonzero(np.bincount(surface.island[small], is_within - _WITHIN) > 0))
        is_drawing = np.isin(island[self._island >= 0], surface.island[layers]).mean() > _WITHIN
        is_removable = np.isin(surface.island[layers], surface.island[patch.chosen]).all() and not is_keyed(
            face, layers
        )
        return (drawn, layers) if is_drawing and is_removable else None

    def cut_line(self, is_stroke: bool) -> Floats:
        """Return the (k, 3) outline to cut: along the middle of a stroke, and else along the pieces' lower edge."""
        if not len(self.pieces):
            return self._outline
        # Each column is read from the top down to the end of its first piece, since the next may be a lower lip.
        island, places = self._island[self._columns, ::-1], self._picture.places()[self._columns, ::-1]
        rows, top = np.arange(len(island)), (island >= 0).argmax(axis=1)
        piece = island[rows, top]
        bottom = ((island != piece[:, None]) & (np.arange(_PIXELS) > top[:, None])).argmax(axis=1) - 1
        line = (places[rows, top] + places[rows, bottom]) / 2 if is_stroke else places[rows, bottom] + (0, _HIDDEN)
        if np.bincount(piece).max() < _LUMP * len(piece):
            # A row of lumps gives one point for each, so that the cut does not scallop.
            chosen = np.sort([np.where(piece == each, line[:, UP], np.inf).argmin() for each in np.unique(piece)])
        else:
            # The edge jumps where one layer gives way to another, as at the ends of a row of teeth.
            line[:, UP] = ndimage.median_filter(line[:, UP], len(line) // _SMOOTHING_PARTS, mode="nearest")
            chosen = np.unique(np.linspace(0, len(line) - 1, _LINE_POINTS).round().astype(int))
        skin = self._view(self._surface.island == self._surface.under[MOUTH_OUTLINE])
        if not skin.is_covered[skin.pixels_at(line[chosen] - (0, _LOWER_LIP))].all():
            return self._outline  # The pieces hang past the skin's edge, which would leave no lower lip.
        return np.asarray(skin.surface_at(line[chosen]) * width_of(self._outline) + self._outline.mean(axis=0))

    def to_its_ends(self) -> Floats:
        """Return a proposed outline, moved to the ends of its strokes, or of its row of pebbles or stitches."""
        if not len(self.pieces):
            return self._outline
        if len(row := self._row()) > len(self.pieces):
            return row
        if len(self.pieces) > 2:
            return self._outline
        local = self._local[np.unique(self._surface.welded[np.isin(self._surface.island, self.pieces)])]
        ends = local[[local[:, LEFT].argmin(), local[:, LEFT].argmax()]]
        line = _in_widths(self._outline, smooth_curve(MOUTH_OUTLINE, self._outline))
        middle = line[np.abs(line[:, LEFT] - ends[:, LEFT].mean()).argmin()]
        found = self._view(self._surface.is_skin).surface_at(np.array([ends[0], middle, ends[1]])[:, :2])
        return np.asarray(found * width_of(self._outline) + self._outline.mean(axis=0))

    def _row(self) -> Floats:
        """Return the (k, 3) centres of the pieces, and of like lumps that continue their row."""
        surface = self._surface
        areas = length(mesh.area_normals(surface.points, surface.welded))
        totals = np.bincount(surface.island, areas) + 1e-30
        middles = mesh.middles(surface.points, surface.welded)
        centres = np.stack([np.bincount(surface.island, areas * axis) / totals for axis in middles.T], axis=1)
        is_like = np.abs(np.log(totals / np.median(totals[self.pieces]))) < 2 * np.log(_LIKE_SIZE)
        row = list(self.pieces[centres[self.pieces, LEFT].argsort()])
        for _ in range(2):
            while len(row) > 1:
                step = centres[row[-1]] - centres[row[-2]]
                # The next lump lies about one more step on, which is never back along the row.
                misses = np.where(is_like, length(centres - centres[row[-1]] - step), np.inf)
                misses[row] = np.inf
                if misses.min() >= (_LIKE_SPACING - 1) * length(step):
                    break
                row.append(misses.argmin())
            row.reverse()
        return np.asarray(centres[row])

    def _view(self, chosen: Bools) -> SurfacePicture:
        return SurfacePicture(self._local, self._surface.welded[chosen], _REACH, _PIXELS)


def is_keyed(face: Face, piece: Bools) -> bool:
    """Tell whether any of the artist's keys changes the shape of the face's triangles `piece`."""
    vertices, keys = face.triangles[piece].ravel(), (*face.keys.values(), *face.evidence.own_keys.values())
    return bool(len(vertices) and any(np.ptp(key[vertices], axis=0).any() for key in keys))


def split_stroke(face: Face, surface: Surface, paint: Paint, piece: Bools, line: Floats) -> NewPiece:
    """Return the face's triangles `piece`, split along the (k, 3) `line`."""
    line = line[line[:, LEFT].argsort()]
    height = surface.points[:, UP] - np.interp(surface.points[:, LEFT], line[:, LEFT], line[:, UP])
    return halves(face, surface, paint, piece, height, -_OVERLAP * width_of(line))[0]


def paint_on(patch: Patch, piece: Bools, outline: Floats) -> Spot | None:
    """Replace the face's triangles `piece`, if there are any, by their colour on the skin. Return that colour."""
    if not (is_piece := piece[patch.parents]).any():
        return None
    picture = SurfacePicture(_in_widths(outline, patch.points), patch.welded, _REACH, _PIXELS)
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
