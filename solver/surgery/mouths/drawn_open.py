"""A mouth that is drawn open on closed skin. The drawing is cut out, and its teeth become pieces on the two jaws.

Places are in the cylindrical coordinates of `Lips`, and lengths are in mouth widths.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import ConvexHull

from ...anatomy.frame import FORWARD, LEFT, UP
from ...geometry.curves import signed_distance
from ...model.arrays import Bools, Floats, Ints
from ...model.colours import is_red, is_white
from ...model.names import MOUTH_OUTLINE, Role
from ..outlines import refusal
from ..paint import Paint, Spot
from ..patch import Patch
from ..picture import SurfacePicture
from ..pieces import OWN_PAINT, NewPiece, halved
from ..rims import CutRim, chains_round, refine_along
from .lips import Lips, picture_of
from .mouth import Cavity

DROP = 0.4  # The drawing may hang this much farther below its outline than a slit needs skin.
_VIEW = 0.85
_LUMA = 0.3, 0.59, 0.11
_THROAT = 0.55  # The throat is less than this fraction as light as the skin.
# Its colour is flat: the darkest of most columns is this fraction as light as the whole. Lipstick has a darker line.
_FLAT = 0.6
_THINNEST = 0.03  # A thinner stroke is a crease, a whisker or an outline.
_ON_LINE, _PAST_CORNERS = 0.1, 0.2  # The throat comes this near to the outline, and ends this far beyond its corners.
_LEAST_WIDTH, _LEAST_HEIGHT = 0.6, 0.1
_TALLEST_TOOTH = 0.2  # White that reaches farther from the throat is fur.
_ROOTED = 0.06  # A tooth begins this near to a lip. White that is farther in lies between dark lips.
_LEAST_FRACTION, _MOSTLY = 0.06, 0.75  # Teeth or a tongue fill the first fraction, and with the throat the second.
_SMOOTHING = 0.012
_OUTLINE = 0.015  # This much of the drawing stays on the skin, as a line round the opening.
_STRIDE = 2  # Every so many columns of pixels gives a tooth a pair of vertices.
_ROOT = 0.12  # A tooth goes on for this far behind its lip, and leans back as far.
_SETBACK = {Role.UPPER_TEETH: 0.08, Role.LOWER_TEETH: 0.09}
_COVER = 0.05


@dataclass(frozen=True, eq=False)
class DrawnOpen:
    """`upper` and `lower` are the (k, 2) lips. `throat`, `teeth` and `tongue` are masks of the picture's pixels."""

    lips: Lips
    picture: SurfacePicture
    paint: Paint
    upper: Floats
    lower: Floats
    throat: Bools
    teeth: Bools
    tongue: Bools

    @classmethod
    def find(cls, patch: Patch, lips: Lips, curve: Floats) -> DrawnOpen | None:
        """Return the drawing at the (k, 3) `curve`, or None unless it is a dark throat with teeth or a tongue."""
        picture = picture_of(patch, lips, curve, _VIEW)
        image, places = picture.colours(patch.paint), picture.places()
        light, thinnest = image @ _LUMA, round(_THINNEST / picture.pixel)
        is_dark = picture.is_covered & (light < _THROAT * np.median(light[picture.is_covered]))
        white, red = (test(image.reshape(-1, 3)).reshape(light.shape) for test in (is_white, is_red))
        white, red = white & ~is_dark & picture.is_covered, red & ~is_dark
        throat = _on_line(ndimage.binary_opening(is_dark, np.ones((thinnest, thinnest))), places, lips.line)
        if not throat.any() or np.abs(places[throat, LEFT]).max() > np.abs(lips.line[:, 0]).max() + _PAST_CORNERS:
            return None
        if np.ptp(places[throat, LEFT]) < _LEAST_WIDTH or throat[:, [0, -1]].any() or not _is_flat(light, throat):
            return None
        upper, lower = _lips_round(throat | _short_runs(white, throat, picture.pixel), places, picture.pixel)
        if np.mean(upper - lower, axis=0)[UP] < _LEAST_HEIGHT:
            return None
        below_upper, above_lower = _depths(places, upper, lower)
        inside = (below_upper > 0) & (above_lower > 0)
        # White or red that goes on past the lips is the skin, as it is under a frown.
        is_outside = ndimage.distance_transform_edt(~inside) * picture.pixel > _ROOTED
        white, red = (pixels & ~_touching(pixels, is_outside) for pixels in (white, red))
        teeth = _touching(white & inside, np.minimum(below_upper, above_lower) < _ROOTED)
        tongue = _touching(red & inside, above_lower < _ROOTED) & (above_lower < 2 * below_upper)
        tongue &= tongue[inside].mean() > _LEAST_FRACTION
        if (teeth | tongue)[inside].mean() < _LEAST_FRACTION or (is_dark | teeth | tongue)[inside].mean() < _MOSTLY:
            return None
        return cls(lips, picture, patch.paint, upper, lower, throat, teeth, tongue)

    def on_skin(self, places: Floats) -> Floats:
        """Return the (k, 3) points of face space that are drawn at (k, 2) places."""
        return self.lips.outward(self.picture.surface_at(places))

    def colour_of(self, pixels: Bools) -> Spot:
        deepest = ndimage.distance_transform_edt(pixels).argmax()
        return self.picture.spot(self.paint, np.unravel_index(deepest, pixels.shape))

    def cut_out(self, patch: Patch) -> tuple[CutRim, Bools]:
        """Cut the skin along both lips, and return their rim and the triangles within it."""
        outline = np.r_[self.upper, self.lower[-2:0:-1]]
        refine_along(patch, self.on_skin(outline), self.lips.width)
        local, field = self.lips.inward(patch.points), np.full(len(patch.points), np.nan)
        near = (np.abs(local[:, :2]) < _VIEW).all(axis=1)
        near &= local[:, FORWARD] > self.picture.surface_at(local[:, :2])[:, FORWARD] - _ROOT
        field[near] = signed_distance(outline, local[near, :2])
        removed = patch.cut(field)[patch.welded].sum(axis=1) < 0
        if not (chains := chains_round(patch, removed, self.on_skin(self.upper[[0, -1]]))):
            raise refusal(MOUTH_OUTLINE, "runs over a hole in the mesh. If the lips are modelled, mark them instead")
        return CutRim(*sorted(chains, key=lambda lip: -patch.points[lip, UP].mean())), removed

    def rows_of_teeth(self, cavity: Cavity) -> Iterator[NewPiece]:
        """Yield each tooth as a card in its own colour, a little behind the lip that it grows from."""
        places, (tooth_of, count) = self.picture.places(), ndimage.label(self.teeth)
        below_upper, above_lower = _depths(places, self.upper, self.lower)
        for tooth in (tooth_of == number + 1 for number in range(count)):
            columns = np.flatnonzero(tooth.any(axis=1))
            if len(columns) * self.picture.pixel < _THINNEST:
                continue
            is_upper = below_upper[tooth].min() < _ROOTED
            role, lip, way = (Role.UPPER_TEETH, self.upper, 1) if is_upper else (Role.LOWER_TEETH, self.lower, -1)
            columns = np.r_[columns[:-1:_STRIDE], columns[-1]]
            along = places[columns, 0, LEFT]
            tips = way * np.where(tooth, way * places[..., UP], np.inf)[columns].min(axis=1)
            at_lip = np.interp(along, *lip.T)
            tips, at_lip = (self.on_skin(np.c_[along, heights]) for heights in (tips, at_lip))
            points = np.r_[tips, at_lip, at_lip + _ROOT * self.lips.width * ((0, way, -1) @ self.lips.axes)]
            points = cavity.tucked(points - _SETBACK[role] * self.lips.width * self.lips.axes[FORWARD], _COVER)
            yield _card(role, points, np.arange(len(points)).reshape(3, -1)[::way], self.colour_of(tooth))


def _card(role: Role, points: Floats, grid: Ints, colour: Spot) -> NewPiece:
    """Return a sheet on a (rows, columns) `grid` of the points, which runs upwards and to the face's left."""
    triangles = halved(np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1))
    return in_colour(NewPiece(role, points, triangles, np.full(len(triangles), OWN_PAINT)), colour)


def in_colour(piece: NewPiece, colour: Spot) -> NewPiece:
    """Return a piece that has no paint of its own, with the flat colour of a spot."""
    count, corners = len(piece.triangles), sparse.csr_matrix(colour[0])[np.zeros(piece.triangles.size, int)]
    return NewPiece(
        piece.role, piece.points, piece.triangles, np.full(count, OWN_PAINT), corners, np.full(count, colour[1])
    )


def _touching(pixels: Bools, others: Bools) -> Bools:
    """Return the connected patches of `pixels` that have one of the `others`."""
    patches = ndimage.label(pixels)[0]
    return np.asarray(pixels & np.isin(patches, patches[others]))


def _on_line(pixels: Bools, places: Floats, line: Floats) -> Bools:
    heights = np.interp(places[..., LEFT], line[:, 0], line[:, 1], np.inf, np.inf)
    return _touching(pixels, np.abs(places[..., UP] - heights) < _ON_LINE)


def _is_flat(light: Floats, throat: Bools) -> bool:
    core = ndimage.binary_erosion(throat, iterations=3)
    darkest = np.where(core, light, np.inf).min(axis=1)[core.any(axis=1)]
    return bool(core.any() and np.median(darkest) >= _FLAT * np.median(light[core]))


def _short_runs(white: Bools, throat: Bools, pixel: float) -> Bools:
    """Return the patches of white that lie beside the throat, and nowhere reach far from it."""
    apart = ndimage.distance_transform_edt(~throat) * pixel
    return np.asarray(_touching(white, apart < _THINNEST) & ~_touching(white, apart > _TALLEST_TOOTH))


def _lips_round(pixels: Bools, places: Floats, pixel: float) -> tuple[Floats, Floats]:
    """Return the (k, 2) top and bottom of the pixels. The bottom is convex, so that it takes in a tongue."""
    columns = np.flatnonzero(pixels.any(axis=1))
    along, known = places[columns[0] : columns[-1] + 1, 0, LEFT], places[columns, 0, LEFT]
    top, bottom = (way * np.where(pixels, way * places[..., UP], -np.inf)[columns].max(axis=1) for way in (1, -1))
    hull = np.sort(ConvexHull(np.r_[np.c_[known, bottom], [(0, 1e3)]]).vertices)[:-1]
    lines = np.interp(along, known, top), np.interp(along, known[hull], bottom[hull])
    upper, lower = (np.c_[along, ndimage.gaussian_filter1d(line, _SMOOTHING / pixel, mode="nearest")] for line in lines)
    inset = np.minimum(_OUTLINE, (upper - lower) / 4) * (0, 1)
    upper, lower = upper - inset, lower + inset
    upper[[0, -1]] = lower[[0, -1]] = (upper + lower)[[0, -1]] / 2
    return upper, lower


def _depths(places: Floats, upper: Floats, lower: Floats) -> tuple[Floats, Floats]:
    """Return how far (..., 2) places lie below the upper lip and above the lower. Beyond the corners they are -inf."""
    along, heights = places[..., LEFT], places[..., UP]
    top = np.interp(along, upper[:, 0], upper[:, 1], -np.inf, -np.inf)
    return top - heights, heights - np.interp(along, lower[:, 0], lower[:, 1], np.inf, np.inf)
