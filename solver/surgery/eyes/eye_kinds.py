"""Tells whether a sealed eye needs lids or is a *dot*, which blinks by being squashed to a line.

A dot is a piece stuck on the skin, a round dark bead set into it, a dark spot of paint, an eye that is drawn on smooth
skin, or a painted ball that is one surface with the head, as on a generated character.

Lengths are in widths of the eye's outline.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ...anatomy.frame import FORWARD, LEFT, UP
from ...geometry import mesh
from ...geometry.vectors import length, unit
from ...model.arrays import Bools, Floats
from ..opened import picks
from ..paint import Paint, Spot
from ..patch import Patch
from ..picture import SurfacePicture
from ..rims import facing
from ..surface import Surface
from .lids import Eye, lifted
from .liner import thick_liner

PIXELS, VIEW = 160, 1.5  # A dot's picture has this many pixels a side, and this half width.
_SPOT_PIXELS = 9  # A spot's colour is judged over a square of this many pixels.
_LARGEST_BEAD = 3.5  # A bead lies within this distance of the eye.
_AROUND = 0.08, 0.25  # The skin's colour is read between these distances outside the outline.
_EDGING = 0.2  # A rim of paint up to this thick is part of a dot.
_MOST_LEFT_OUT = 0.5  # A painted dot reaches at most this far beyond its outline.
_SMOOTH = 0.045  # Skin with no sculpted lids is within this RMS distance of a quadric. With them it is 0.06 or more.

_EYE_MIDDLE, _EYE_SURROUND = 0.7, 1.25  # These scale the outline to the eye's middle, and to all that may be the eye.
_LEAST_BEAD = 0.3  # Beads fill at least this fraction of the eye's middle.
# A ball sits on the skin if this fraction of it is in view, or if it stands out by this fraction of its visible width.
_LEAST_IN_VIEW, _BULGING = 0.6, 0.25
_PLAIN = 0.1  # Colours that differ by less than this, with channels from 0 to 1, are one colour.
_DEVIATIONS = 2  # On fur, that is this many times the skin's median deviation, if that is more.
_DARK = 0.6  # A dot is darker than this fraction of the skin's brightness.
_NOT_WHITE = 0.85  # A bead that is set into the skin is darker than this fraction.
_ROUND = 0.8  # Such a bead, or a painted ball, shows at least this height per width. A lower one has lids over it.
_BALL_RELIEF = 0.15  # A ball stands this far before the plane of the skin around it. A drawn eye has up to 0.1.
_DRAWN = 0.55  # A drawn eye has at least this height per width. A lower one is a picture of an eye between lids.
_ALMOND = 0.48  # A dark spot has at least this height per width. A person's dark eye with its lashes has up to 0.4.
_MOSTLY = 0.7  # This fraction of a painted dot is dark, and this fraction of the skin around it is plain.
_DARK_SKIN = 0.3  # On skin below this brightness a dark line would not show, so the line takes the eye's white.
_LINE_QUANTILE = 0.15  # The line has the colour at this quantile of the dot's brightness.

ON_MIDLINE = 0.25  # A dot whose centre is this near to the middle of the face is a single eye.
_OFF_MIDLINE = 0.03  # The cut round any other stays this far from that middle, which leaves skin between the two.
_OFF_EDGE = 0.05  # It stays this far from the outline of the skin that can be cut.
_UNDER_BEAD = 0.95  # The hole is this fraction of a stuck-on bead's outline.
_SAMPLES, _NOTCH = 95, 11  # An outline has this many samples. It is evened out over so many.


@dataclass(frozen=True, eq=False)
class Dot:
    """A dot eye.

    eye:        its frame, scaled to the dot's width. The line is where to cut.
    height:     the dot's height in that frame.
    top:        (k, 2) places along the dot's own upper edge, from right to left.
    is_painted: whether the skin within the cut is part of it.
    colour:     a spot that has the colour for its line, or None if the head's own object has none.
    """

    eye: Eye
    height: float
    top: Floats
    is_painted: bool
    colour: Spot | None


class SeenEye:
    """A picture of a traced `eye` and the skin around it. With `has_rim` the skin ends at the eye.

    beads:     a mask of the triangles of the loose pieces that make up the eye, which may be empty.
    on_beads:  the pixels of `closeup` that show them.
    is_unseen: whether the picture lacks the eye or the skin around it, so that no dot can be made.
    """

    def __init__(self, surface: Surface, paint: Paint, patch: Patch, eye: Eye, has_rim: bool = False) -> None:
        self.eye, self._surface, self._whole_paint, self._patch = eye, surface, paint, patch
        self._own = int(patch.parents[0])
        self.beads, self.closeup, self.on_beads = _beads_at(surface, eye)
        self._has_rim, self._shown = has_rim, np.flatnonzero(self.beads | surface.is_skin)
        self._level = _levelled(eye, facing(patch, lifted(eye, self.closeup), _AROUND[1] * eye.width))
        self._picture = picture = self._view(self.beads | surface.is_skin)
        corners = picks((3 * self._shown[:, None] + np.arange(3)).ravel(), 3 * len(self.beads))
        self._paint = replace(paint, parents=self._shown, corners=corners)
        self._is_bead = picture.is_covered & self.beads[self._shown][picture.triangle]
        self._within = self._is_bead if self.beads.any() else picture.is_covered & self._level.holds(picture.places())
        self._image = picture.colours(self._paint)
        self._outside = ndimage.distance_transform_edt(~self._within) * picture.pixel
        self._around = picture.is_covered & (self._outside > _AROUND[0]) & (self._outside < _AROUND[1])
        self.is_unseen = not (self._within.any() and self._around.any())
        self._skin = np.zeros(3) if self.is_unseen else np.median(self._image[self._around], axis=0)
        self._brightness = self._image.max(axis=2) / max(self._skin.max(), _PLAIN)

    def is_dot(self) -> bool:
        if self.is_unseen:
            return False
        brightness, (width, height) = self._brightness[self._within], self._oval(self._within)[1]
        if self.beads.any():
            return self._is_stuck_on() or bool(height > _ROUND * width and (brightness < _NOT_WHITE).mean() > _MOSTLY)
        like_skin = length(self._image - self._skin) < _PLAIN
        if height > _ALMOND * width and min((brightness < _DARK).mean(), like_skin[self._around].mean()) > _MOSTLY:
            return True
        is_lidless = height > _ROUND * width or (height > _DRAWN * width and self._is_smooth())
        if not is_lidless or (~like_skin[self._within]).mean() <= _MOSTLY:
            return False
        # A thick liner makes a good lid. Dark paint above a ball is a brow, which a lid would drag down.
        is_ball = self._relief(self._around, 1)[self._within].max() > _BALL_RELIEF
        return bool(is_ball or not thick_liner(self._level, self._picture, self._paint).any())

    def as_dot(self) -> Dot:
        picture, angles = self._picture, np.linspace(np.pi, -np.pi, _SAMPLES)
        circle = np.c_[np.cos(angles), np.sin(angles)]
        if not self.beads.any():  # A rough outline may have left out some of a painted dot.
            self._within = self._with_own_paint()
            self._outside = ndimage.distance_transform_edt(~self._within) * picture.pixel
        if is_stuck_on := self._is_stuck_on():
            centre, half = self._oval(self._within)
            line = _UNDER_BEAD * self._silhouette(self._within, centre, circle * half)
        else:
            # The lids take their colour from the cut, so it passes a texel outside the dot and its edging.
            centre, half = self._oval(edged := self._with_edging())
            beside = np.unique(picture.triangle[ndimage.binary_dilation(edged) & ~self._is_bead & picture.is_covered])
            blur = max(self._paint.texel(picture.points[picture.triangles[beside]], beside), picture.pixel)
            line = self._silhouette(edged, centre, circle * half, encloses=True) + blur * circle
        level, width, line = self._level, 2 * half[LEFT], self._within_its_skin(centre, line)
        eye = Eye(level.name, level.outward(np.r_[centre, 0]), level.axes, level.width * width, line / width)
        top = self._silhouette(self._within, centre, circle * half)[: _SAMPLES // 2 + 1] / width
        return Dot(eye, float(2 * half[UP] / width), top[top[:, LEFT].argsort()], not is_stuck_on, self._line_colour())

    def _within_its_skin(self, centre: Floats, line: Floats) -> Floats:
        """Return the (k, 2) `line` about `centre`, drawn in where it would leave the patch or meet the other eye."""
        level, on_rays = self._level, (centre + np.linspace(0, 1, PIXELS)[:, None, None] * line).reshape(-1, 2)
        skin = SurfacePicture(level.inward(self._patch.points), self._patch.welded, VIEW, PIXELS)
        from_edge = ndimage.distance_transform_edt(ndimage.binary_fill_holes(skin.is_covered)) * skin.pixel
        is_clear = from_edge[skin.pixels_at(on_rays)] > _OFF_EDGE
        if abs(level.centre[LEFT]) > ON_MIDLINE * level.width:
            aside = np.sign(level.centre[LEFT]) * level.outward(self._picture.surface_at(on_rays))[:, LEFT]
            is_clear &= aside > _OFF_MIDLINE * level.width
        return np.asarray(line * np.cumprod(is_clear.reshape(PIXELS, -1), axis=0).mean(axis=0)[:, None])

    def _with_own_paint(self) -> Bools:
        """Return the eye's pixels, and the paint of their main colour beside them, unless it runs on as a brow does."""
        unlike_skin, unlike_eye = (
            length(self._image - each) for each in (self._skin, np.median(self._image[self._within], axis=0))
        )
        is_alike = self._picture.is_covered & (unlike_skin > np.maximum(unlike_eye, _PLAIN))
        grown = ndimage.binary_propagation(self._within, mask=is_alike)
        return np.asarray(grown if self._outside[grown].max() < _MOST_LEFT_OUT else self._within)

    def _with_edging(self) -> Bools:
        """Return the eye's pixels, and the rim of other paint that lies between them and plain skin.

        Paint that goes on outwards is a brow or a beak, so it is left out even where it touches the eye.
        """
        unlike = length(self._image - self._skin)
        is_other = self._picture.is_covered & (unlike > max(_PLAIN, _DEVIATIONS * np.median(unlike[self._around])))
        is_plain = ~is_other & ~self._within
        # The rim's thickness is measured outwards from each pixel on the eye's border.
        border = np.ravel_multi_index(ndimage.distance_transform_edt(~self._within, None, False, True), unlike.shape)
        thickness = np.full(unlike.size, np.inf)
        np.minimum.at(thickness, border[is_plain], self._outside[is_plain])
        return np.asarray(self._within | ((self._outside < thickness[border]) & (thickness[border] < _EDGING)))

    def _view(self, chosen: Bools) -> SurfacePicture:
        return SurfacePicture(self._level.inward(self._surface.points), self._surface.welded[chosen], VIEW, PIXELS)

    def _oval(self, pixels: Bools) -> tuple[Floats, Floats]:
        """Return the (2,) centre and half axes of an upright oval like the `pixels`."""
        places = self._picture.places()[pixels]
        return places.mean(axis=0), 2 * places.std(axis=0)

    def _is_stuck_on(self) -> bool:
        if self._has_rim or not self.beads.any():
            return False
        within, bare = self._within, self._view(self._surface.is_skin)
        bulge = (self._picture.nearness[within] - bare.nearness[bare.nearest_covered][within]).max()
        is_in_view = within.sum() >= _LEAST_IN_VIEW * self._view(self.beads).is_covered.sum()
        return bool(is_in_view or bulge > _BULGING * 2 * self._oval(within)[1].min())

    def _is_smooth(self) -> bool:
        """Tell whether the skin at the eye is only gently curved, with no socket or ball sculpted in it."""
        pixels = self._picture.is_covered & (self._outside < _AROUND[1])
        return bool(self._relief(pixels, 2)[pixels].std() < _SMOOTH)

    def _relief(self, pixels: Bools, degree: int) -> Floats:
        """Return how far each pixel stands before the polynomial surface that fits the `pixels` best."""
        (x, y), depth = np.moveaxis(self._picture.places(), 2, 0), self._picture.nearness
        terms = np.dstack([x**i * y**j for i in range(degree + 1) for j in range(degree + 1 - i)])
        return np.asarray(depth - terms @ np.linalg.lstsq(terms[pixels], depth[pixels], rcond=None)[0])

    def _silhouette(self, pixels: Bools, centre: Floats, oval: Floats, encloses: bool = False) -> Floats:
        """Return the closed (k, 2) `oval` about `centre`, with each point moved along its ray to the `pixels`' edge.

        It is evened out inwards, which leaves out a lash, or outwards if it `encloses` them all.
        """
        scales = np.linspace(0, 2, PIXELS)[:, None]
        reach = (pixels[self._picture.pixels_at(centre + scales * oval[:-1, None])] * scales.T).max(axis=1)
        reach = (ndimage.maximum_filter1d if encloses else ndimage.minimum_filter1d)(reach, _NOTCH, mode="wrap")
        reach = ndimage.uniform_filter1d(reach, _NOTCH, mode="wrap")
        return np.asarray(oval * np.r_[reach, reach[0]][:, None])

    def _line_colour(self) -> Spot | None:
        """Return a spot near the dot that is as dark as the dot, or else the skin's darkest spot if that is dark.

        A new piece can only take its paint from the object that it joins. It is then lit as the skin is.
        """
        surface, picture, paint = self._surface, self._picture, self._whole_paint
        is_own = np.ones(len(self.beads), bool)
        if (object_of := paint.evidence.object_of) is not None:
            owners = object_of[np.unique(surface.point_of, return_index=True)[1]][surface.welded[:, 0]]
            is_own = owners == owners[self._own]
        contrast = self._brightness if self._skin.max() > _DARK_SKIN else 1 / (self._brightness + _PLAIN)
        stands_out = (contrast < _DARK) & (self._outside < _EDGING) & picture.is_covered
        # A renderer blends texels, so a spot at the edge of the dark paint would be grey.
        contrast = ndimage.uniform_filter(contrast, _SPOT_PIXELS)
        wanted = np.quantile(contrast[stands_out], _LINE_QUANTILE) if stands_out.any() else 0
        misses = np.where(stands_out & is_own[self._shown][picture.triangle], np.abs(contrast - wanted), np.inf)
        if misses.min() < _PLAIN:
            return picture.spot(self._paint, tuple(np.argwhere(misses == misses.min())[0]))
        triangles = np.flatnonzero(is_own & (paint.materials == paint.materials[self._own]))
        middles = np.full((len(triangles), 3), 1 / 3)
        brightness = paint.at(triangles, middles).max(axis=1)
        darkest = int(triangles[brightness.argmin()])
        spot = mesh.weighted_rows(3 * darkest + np.arange(3)[None], middles[:1], 3 * len(is_own)), darkest
        return spot if brightness.min() < _DARK**2 * self._skin.max() else None


def _levelled(eye: Eye, normal: Floats) -> Eye:
    """Return the eye with a first axis that runs level on skin with this `normal`. A dot has no corners to follow."""
    out, level = eye.axes[FORWARD], np.cross(np.eye(3)[UP], normal)
    across = unit(level - out * (level @ out))
    axes = np.array([across, np.cross(out, across), out])
    return replace(eye, axes=axes, line=eye.line @ eye.axes[:FORWARD] @ axes[:FORWARD].T)


def _beads_at(surface: Surface, eye: Eye) -> tuple[Bools, SurfacePicture, Bools]:
    """Find the loose pieces that make up an eye.

    Return a mask of their triangles, which may be empty, a picture of them on the skin, and the pixels that show them.
    """
    too_far = length(eye.inward(surface.points))[surface.welded].max(axis=1) > _LARGEST_BEAD
    is_small = (np.bincount(surface.island, too_far) == 0)[surface.island] & ~surface.is_skin
    shown = np.flatnonzero(is_small | surface.is_skin)
    picture = eye.picture(surface.points, surface.welded[shown])
    island = np.where(
        picture.is_covered & is_small[shown][picture.triangle], surface.island[shown][picture.triangle], -1
    )
    middle, surround = (eye.holds(picture.places() / scale) for scale in (_EYE_MIDDLE, _EYE_SURROUND))
    # A brow or a lash may reach into the eye, but it lies mostly outside, and leaves most of the middle free.
    seen = np.setdiff1d(island[middle], -1)
    own = [each for each in seen if max(surround[island == each].mean(), (island[middle] == each).mean()) > 0.5]
    in_view = np.isin(island, own)
    return np.isin(surface.island, own) & (in_view[middle].mean() >= _LEAST_BEAD), picture, in_view
