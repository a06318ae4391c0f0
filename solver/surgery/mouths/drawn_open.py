"""A mouth that is drawn open on closed skin. The drawing is cut out, and its teeth become pieces on the two jaws.

Places are in the cylindrical coordinates of `Lips`, and lengths are in mouth widths.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import ConvexHull

from ...anatomy.frame import FORWARD, LEFT, UP
from ...geometry.curves import signed_distance
from ...geometry.vectors import length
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
from .mouth import Cavity, Donor, mouthparts

DROP = 0.4  # The drawing may hang this much farther below its outline than a slit needs skin.
_VIEW = 0.85
_LUMA = 0.3, 0.59, 0.11
_THROAT = 0.55  # The throat is less than this fraction as light as the skin.
# Its colour is flat: the darkest of most columns is this fraction as light as the whole. Lipstick has a darker line.
_FLAT = 0.6
_LIKE_THROAT = 0.4  # Its paint differs from its own colour by at most this fraction of what the skin does.
_UNLIKE_SKIN = 0.2  # A tongue differs this much from the skin's colour, with channels from 0 to 1.
_WITHIN = 0.4  # A tongue or a tooth has this fraction of its area between the lips that the throat alone suggests.
_THINNEST = 0.03  # A thinner stroke is a crease, a whisker or an outline.
_NARROWEST = 0.08  # So is a narrower one, such as the line from the lips to a dark nose.
_ON_LINE, _PAST_CORNERS = 0.1, 0.2  # The throat comes this near to the outline, and ends this far beyond its corners.
_LEAST_REACH, _LEAST_HEIGHT = 0.28, 0.1  # The throat reaches this far to both sides of the middle, and is this tall.
_TALLEST_TOOTH = 0.2  # White that reaches farther from the throat is fur.
_ROOTED = 0.06  # A tooth begins this near to a lip. White that is farther in lies between dark lips.
_LEAST_FRACTION, _MOSTLY = 0.06, 0.75  # Teeth or a tongue fill the first fraction, and with the throat the second.
_SMOOTHING = 0.012
_OUTLINE = 0.015  # This much of the drawing stays on the skin, as a line round the opening.
_BEHIND = 0.3  # Skin that a lip overhangs by up to this much is cut too.
_STRIDE = 2  # Every so many columns of pixels gives a tooth a pair of vertices.
_ROOT = 0.12  # A tooth goes on for this far behind its lip, and leans back as far.
_LEAN = np.array([(0, 0.2, 0), (0, 1, -1)])  # These are the two rows of that root, as fractions of it.
_SETBACK = {Role.UPPER_TEETH: 0.08, Role.LOWER_TEETH: 0.09}
_BUCK_SETBACK = 0.02  # Teeth between lips that are nearly shut stay in front, as buck teeth do.
_TONGUE_SLOPE = 0.3  # A tongue slopes down to the lip over this fraction of its length.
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
    def find(cls, patch: Patch, lips: Lips, curve: Floats, is_stuck_on: bool = False) -> DrawnOpen | None:
        """Return the drawing at the (k, 3) `curve`, or None unless it is a dark throat with teeth or a tongue.

        A piece that `is_stuck_on` needs neither, if it hangs from that curve. Plain paint there may be a beard.
        """
        picture = picture_of(patch, lips, curve, _VIEW)
        image, places = picture.colours(patch.paint), picture.places()
        skin, light = np.median(image[picture.is_covered], axis=0), image @ _LUMA
        is_dark = picture.is_covered & (light < _THROAT * (skin @ _LUMA))
        line = np.interp(places[..., LEFT], lips.line[:, LEFT], lips.line[:, UP], np.inf, np.inf)
        is_dark, throat = _throat(image, skin, is_dark, np.abs(places[..., UP] - line) < _ON_LINE, picture.pixel)
        if not throat.any() or np.abs(places[throat, LEFT]).max() > np.abs(lips.line[:, 0]).max() + _PAST_CORNERS:
            return None
        # A shadow that is baked into a scan's texture lies to one side, or goes on past the picture.
        if min(places[throat, LEFT].max(), -places[throat, LEFT].min()) < _LEAST_REACH or throat[:, [0, -1]].any():
            return None
        if not _is_flat(light, throat, picture.pixel):
            return None
        white, red = (test(image.reshape(-1, 3)).reshape(light.shape) for test in (is_white, is_red))
        white, red = white & ~is_dark & picture.is_covered, red & ~is_dark & (length(image - skin) > _UNLIKE_SKIN)
        upper, lower = _lips_round(throat, throat, places, picture.pixel)
        tongue = _mostly_in(red, np.minimum(*_depths(places, upper, lower)) > 0)
        whiter = white & (image.min(axis=2) > skin.min() + _UNLIKE_SKIN / 2)
        buck_teeth = _across(white, throat, places, line)
        # Teeth are told from pale skin by being whiter, or by a line round them.
        teeth = buck_teeth | np.any([_short_runs(each, throat | tongue, picture.pixel) for each in (whiter, white)], 0)
        # The gaps between teeth, and the line round them, are too narrow to have counted as the throat.
        beside_teeth = ndimage.distance_transform_edt(~teeth) * picture.pixel < _NARROWEST / 2
        throat |= is_dark & beside_teeth & teeth.any()

        upper, lower = _lips_round(throat | teeth | tongue, throat, places, picture.pixel)
        below_upper, above_lower = _depths(places, upper, lower)
        inside = (below_upper > 0) & (above_lower > 0)
        if not inside.any():
            return None
        teeth = _touching((teeth | _mostly_in(white, inside)) & inside, np.minimum(below_upper, above_lower) < _ROOTED)
        tongue = _touching(tongue & inside, ndimage.binary_dilation(teeth, iterations=3) | (above_lower < _ROOTED))
        tongue &= (above_lower < 2 * below_upper) & (tongue[inside].mean() > _LEAST_FRACTION)
        is_mouth = (teeth | tongue)[inside].mean() > _LEAST_FRACTION
        is_mouth |= is_stuck_on and (places[..., UP] < line)[inside].mean() > _MOSTLY
        if not is_mouth or (is_dark | teeth | tongue)[inside].mean() < _MOSTLY:
            return None
        drawn = cls(lips, picture, patch.paint, upper, lower, throat, teeth, tongue)
        return drawn if drawn.gapes or buck_teeth.any() else None

    @property
    def gapes(self) -> bool:
        """Whether the drawing is tall enough to be a view into the mouth, and not a dark line round buck teeth."""
        return bool(np.mean(self.upper - self.lower, axis=0)[UP] >= _LEAST_HEIGHT)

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
        # A drawing may be thinner than the edges that cross it, so it first gets points along its middle.
        middle = (self.upper + self.lower) / 2
        places = self._places_of(patch)
        patch.cut(places[:, UP] - np.interp(places[:, LEFT], middle[:, LEFT], middle[:, UP], np.nan, np.nan))
        places = self._places_of(patch)
        field, near = places[:, UP].copy(), np.isfinite(places[:, UP])
        field[near] = signed_distance(outline, places[near])
        removed = patch.cut(field)[patch.welded].sum(axis=1) < 0
        if not (chains := chains_round(patch, removed, self.on_skin(self.upper[[0, -1]]))):
            raise refusal(MOUTH_OUTLINE, "runs over a hole in the mesh. If the lips are modelled, mark them instead")
        return CutRim(*sorted(chains, key=lambda lip: -patch.points[lip, UP].mean())), removed

    def _places_of(self, patch: Patch) -> Floats:
        """Return the (p, 2) places of the patch's points, which are NaN outside the picture and far behind it."""
        local = self.lips.inward(patch.points)
        near = (np.abs(local[:, :2]) < _VIEW).all(axis=1)
        near &= local[:, FORWARD] > self.picture.surface_at(local[:, :2])[:, FORWARD] - _BEHIND
        return np.where(near[:, None], local[:, :2], np.nan)

    def tongue_from(self, cavity: Cavity, donor: Donor) -> NewPiece:
        """Return the donor's tongue, with the outline and colour of the drawn one. If none is drawn, it is hidden."""
        lip = self.on_skin(self.lower[[len(self.lower) // 2]])[0]
        piece = next(
            mouthparts(replace(cavity, origin=np.where(np.eye(3)[UP], lip, cavity.origin)), donor, [Role.TONGUE])
        )
        if not self.tongue.any():
            excess = max(piece.points[:, UP].max() - lip[UP], 0)
            return replace(piece, points=cavity.tucked(piece.points - (0, excess, 0), _COVER))
        places = self.picture.places()
        top = self.on_skin(np.c_[places[self.tongue.any(axis=1), 0, LEFT], _ends(self.tongue, places[..., UP], 1)])
        across, height, ahead = ((piece.points - piece.points.min(axis=0)) / np.ptp(piece.points, axis=0)).T
        left = top[0, LEFT] + across * np.ptp(top[:, LEFT])
        # Its back rises to the drawn outline, and its tip lies behind the lower lip.
        rise = (np.interp(left, top[:, LEFT], top[:, UP]) - lip[UP]) * np.minimum((1 - ahead) / _TONGUE_SLOPE, 1)
        up = lip[UP] + rise - (1 - height) * np.ptp(piece.points[:, UP])
        points = cavity.tucked(np.c_[left, up, piece.points[:, FORWARD]], _COVER)
        return _in_colour(replace(piece, points=points), self.colour_of(self.tongue))

    def holds(self, points: Floats) -> Bools:
        """Tell which (k, 3) points of face space lie on the drawing, or on the line round it."""
        outline = np.r_[self.upper, self.lower[-2:0:-1]]
        return np.asarray(signed_distance(outline, self.lips.inward(points)[:, :2]) < _ROOTED)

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
            # The lean begins behind the lip, so that the tooth is lit as the drawing was.
            behind = [at_lip + _ROOT * self.lips.width * (step @ self.lips.axes) for step in _LEAN * (1, way, 1)]
            setback = _SETBACK[role] if self.gapes else _BUCK_SETBACK
            points = np.vstack([tips, at_lip, *behind]) - setback * self.lips.width * self.lips.axes[FORWARD]
            hidden = slice(0 if self.gapes else 2 * len(tips), None)
            points[hidden] = cavity.tucked(points[hidden], _COVER)
            yield _card(role, points, np.arange(len(points)).reshape(-1, len(tips))[::way], self.colour_of(tooth))


def _card(role: Role, points: Floats, grid: Ints, colour: Spot) -> NewPiece:
    """Return a sheet on a (rows, columns) `grid` of the points, which runs upwards and to the face's left."""
    triangles = halved(np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1))
    return _in_colour(NewPiece(role, points, triangles, np.full(len(triangles), OWN_PAINT)), colour)


def _in_colour(piece: NewPiece, colour: Spot) -> NewPiece:
    """Return a piece that has no paint of its own, with the flat colour of a spot."""
    count, corners = len(piece.triangles), sparse.csr_matrix(colour[0])[np.zeros(piece.triangles.size, int)]
    return NewPiece(
        piece.role, piece.points, piece.triangles, np.full(count, OWN_PAINT), corners, np.full(count, colour[1])
    )


def _touching(pixels: Bools, others: Bools) -> Bools:
    """Return the connected patches of `pixels` that have one of the `others`."""
    patches = ndimage.label(pixels)[0]
    return np.asarray(pixels & np.isin(patches, patches[others]))


def _mostly_in(pixels: Bools, region: Bools) -> Bools:
    """Return the connected patches of `pixels` that lie largely in a region. One that goes on past the lips is skin."""
    patches = ndimage.label(pixels)[0]
    within = np.bincount(patches.ravel(), region.ravel() - _WITHIN) > 0
    return np.asarray(pixels & within[patches])


def _throat(image: Floats, skin: Floats, is_dark: Bools, on_line: Bools, pixel: float) -> tuple[Bools, Bools]:
    """Return the pixels that have the colour of the dark paint on the lips' line, and its thick patches on that line.

    A red tongue or a shadow under the lip is dark too, but of another colour.
    """
    pen = np.ones((round(_NARROWEST / pixel), round(_THINNEST / pixel)))
    if not len(colours := image[ndimage.binary_opening(is_dark, pen) & on_line]):
        return is_dark, np.zeros_like(is_dark)
    colour = np.median(colours[colours @ _LUMA <= np.median(colours @ _LUMA)], axis=0)
    is_dark = is_dark & (length(image - colour) < _LIKE_THROAT * length(skin - colour))
    return is_dark, _touching(ndimage.binary_opening(is_dark, pen), on_line)


def _is_flat(light: Floats, throat: Bools, pixel: float) -> bool:
    core = ndimage.distance_transform_edt(throat) * pixel > _ROOTED
    darkest = np.where(core, light, np.inf).min(axis=1)[core.any(axis=1)]
    return bool(not core.any() or np.median(darkest) >= _FLAT * np.median(light[core]))


def _across(white: Bools, throat: Bools, places: Floats, line: Floats) -> Bools:
    """Return the white that parts the throat in two and ends at the lower lip: buck teeth, even on white fur.

    `line` is the height of the lips' line at each pixel. It runs along the teeth's roots, if they lie in a crease.
    """
    has_throat, heights = throat.any(axis=1), places[..., UP]
    columns, known = np.arange(len(throat)), np.flatnonzero(has_throat)
    top, bottom = (np.interp(columns, known, _ends(throat, heights, way))[:, None] for way in (1, -1))
    is_gap = (~has_throat & (columns > known[0]) & (columns < known[-1]))[:, None] & np.isfinite(line)
    on_lip = is_gap & (np.abs(bottom - _ROOTED - heights) < _THINNEST)
    ends_at_lip = 2 * white[on_lip].sum() < on_lip.sum()
    return np.asarray(white & is_gap & (heights >= bottom) & (heights <= np.maximum(top, line)) & ends_at_lip)


def _short_runs(white: Bools, throat: Bools, pixel: float) -> Bools:
    """Return the patches of white that lie beside the throat, and nowhere reach far from it."""
    apart = ndimage.distance_transform_edt(~throat) * pixel
    return np.asarray(_touching(white, apart < _THINNEST) & ~_touching(white, apart > _TALLEST_TOOTH))


def _lips_round(pixels: Bools, throat: Bools, places: Floats, pixel: float) -> tuple[Floats, Floats]:
    """Return the (k, 2) top and bottom of the pixels. The bottom is convex, so that it takes in a tongue."""
    columns = np.flatnonzero(pixels.any(axis=1))
    along, known = places[columns[0] : columns[-1] + 1, 0, LEFT], places[columns, 0, LEFT]
    # A line of the throat's paint stays on the lips, but none of a tooth's.
    inset = np.where(throat, np.minimum(_OUTLINE, pixels.sum(axis=1, keepdims=True) * pixel / 4), -pixel)
    top, bottom = (_ends(pixels, places[..., UP] - way * inset, way) for way in (1, -1))
    hull = np.sort(ConvexHull(np.r_[np.c_[known, bottom], [(0, 1e3)]]).vertices)[:-1]
    lines = np.interp(along, known, top), np.interp(along, known[hull], bottom[hull])
    upper, lower = (np.c_[along, ndimage.gaussian_filter1d(line, _SMOOTHING / pixel, mode="nearest")] for line in lines)
    upper[[0, -1]] = lower[[0, -1]] = (upper + lower)[[0, -1]] / 2
    return upper, lower


def _ends(pixels: Bools, heights: Floats, way: int) -> Floats:
    """Return the greatest of the `heights` in each column that has pixels, or the least if `way` is -1."""
    return np.asarray(way * np.where(pixels, way * heights, -np.inf)[pixels.any(axis=1)].max(axis=1))


def _depths(places: Floats, upper: Floats, lower: Floats) -> tuple[Floats, Floats]:
    """Return how far (..., 2) places lie below the upper lip and above the lower. Beyond the corners they are -inf."""
    along, heights = places[..., LEFT], places[..., UP]
    top = np.interp(along, upper[:, 0], upper[:, 1], -np.inf, -np.inf)
    return top - heights, heights - np.interp(along, lower[:, 0], lower[:, 1], np.inf, np.inf)
