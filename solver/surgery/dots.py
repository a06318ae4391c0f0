"""Prepares a dot eye: a piece stuck on the skin, a round dark bead set into it, or a dark spot of paint.

Such an eye has no lids, and a blink squashes it to a line (see `rig.dot_eyes`). It gets an oval hole behind it, edged
with one narrow row of quads. Only that row stretches in a blink, so the paint around the eye stays where it is. The
line is a dark strip that waits under the skin.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from ..anatomy.frame import FORWARD, LEFT, UP
from ..geometry import mesh
from ..geometry.vectors import length, unit
from ..model.arrays import Bools, Floats
from ..model.names import Role
from .lids import Eye, cut_eye, lifted
from .opened import picks
from .paint import Paint, Spot
from .patch import Patch
from .picture import Picture
from .pieces import BLINK_LINE, OWN_PAINT, NewPiece, halved, pouch, tube
from .surface import Surface

# These lengths are in widths of the eye's outline.
_LARGEST_BEAD = 3.5  # A bead lies within this distance of the eye.
_AROUND = 0.08, 0.25  # The skin's colour is read between these distances outside the outline.
_EDGING = 0.12  # Dark paint this near to a dot is part of it.
# These lengths are in widths of the dot.
_SOCKET_DEPTH = 0.25
_PAINT_SUNK = 0.001  # A painted dot becomes a piece that lies this far behind the skin.
_LIDS_SUNK = 0.004  # The lids lie behind that, so that they are out of sight at rest.
# The line's upper and lower edges wait this far under the skin, so that it grows from the lid's edge as it comes out.
_LINE_SUNK = 0.1, 0.05
_LINE_WIDTH, _LINE_THICKNESS = 1.15, 0.17  # The line of a tall dot is thicker, by the root of its height.
_ON_MIDLINE = 0.25  # A dot whose centre is this near to the middle of the face is a single eye.
_PIXELS, _VIEW = 160, 1.5  # The dot's picture has this many pixels a side, and this half width.

_EYE_MIDDLE, _EYE_SURROUND = 0.7, 1.25  # These scale the outline to the eye's middle, and to all that may be the eye.
_LEAST_BEAD = 0.3  # Beads fill at least this fraction of the eye's middle.
_LEAST_IN_VIEW = 0.6  # If the skin leaves less of a bead's outline in view, it is an eyeball in a socket.
_PLAIN = 0.1  # Colours that differ by less than this, with channels from 0 to 1, are one colour.
_DARK = 0.6  # A dot is darker than this fraction of the skin's brightness.
_NOT_WHITE = 0.85  # A bead that is set into the skin, and the edging of a dot, are darker than this fraction.
_ROUND = 0.8  # Such a bead shows at least this height per width. A lower one has lids that cover it.
_MOSTLY = 0.7  # This fraction of a painted dot is dark, and this fraction of the skin around it is plain.
_LINE_QUANTILE = 0.15  # The line has the colour at this quantile of the dot's brightness.

_UNDER_BEAD = 0.92  # The hole is this fraction of the largest oval that a bead hides.
_STRAY = 0.02  # An oval is fitted to all but this fraction of the pixels, so that a lash or a notch does not count.
# These scale the cut's width and height to the lids' edges, and to a loop that keeps the edges' shading flat.
_LID_EDGE, _SUPPORT = np.array([0.95, 0.94]), np.array([0.945, 0.935])
_OVAL_SAMPLES, _LINE_COLUMNS = 95, 17


@dataclass(frozen=True, eq=False)
class Dot:
    """A dot eye.

    eye:        its frame, scaled to the dot's width. The line is where to cut.
    height:     the dot's height in that frame.
    is_painted: whether the skin within the cut is part of it.
    colour:     a dark spot of it, or None if the head's own object has none.
    """

    eye: Eye
    height: float
    is_painted: bool
    colour: Spot | None


def beads_at(surface: Surface, eye: Eye) -> tuple[Bools, Picture, Bools]:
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


def find_dot(surface: Surface, paint: Paint, patch: Patch, eye: Eye, beads: Bools, has_rim: bool = False) -> Dot | None:
    """Return the dot that an eye is, or None if it needs lids. `beads` are its (m,) loose triangles, if it has any.

    With `has_rim` the skin ends at the eye, so that no bead is stuck on it.
    """
    shown = np.flatnonzero(beads | surface.is_skin)
    eye = _levelled(eye)
    local, places = eye.inward(surface.points), 3 * shown[:, None] + np.arange(3)
    picture = Picture(local, surface.welded[shown], _VIEW, _PIXELS)
    paint = replace(paint, parents=shown, corners=picks(places.ravel(), 3 * len(beads)))
    on_beads = picture.is_covered & beads[shown][picture.triangle]
    within = on_beads if beads.any() else picture.is_covered & eye.holds(picture.places())
    image, outside = picture.colours(paint), ndimage.distance_transform_edt(~within) * picture.pixel
    around = image[picture.is_covered & (outside > _AROUND[0]) & (outside < _AROUND[1])]
    if not within.any() or not len(around):
        return None
    skin = np.median(around, axis=0)
    brightness = image.max(axis=2) / max(skin.max(), _PLAIN)
    centre, half, radii = _oval(picture, within)

    # A ball that is mostly in view sits on the skin, and one that is mostly hidden is set into it.
    whole = Picture(local, surface.welded[beads], _VIEW, _PIXELS).is_covered.sum() if beads.any() else np.inf
    if is_stuck_on := bool(not has_rim and within.sum() >= _LEAST_IN_VIEW * whole):
        scale = _UNDER_BEAD * np.quantile(radii[ndimage.binary_dilation(within) & ~within], _STRAY)
    else:
        if beads.any():
            is_dot = half[UP] > _ROUND * half[LEFT] and (brightness[within] < _NOT_WHITE).mean() > _MOSTLY
        else:
            is_dot = min((brightness[within] < _DARK).mean(), (length(around - skin) < _PLAIN).mean()) > _MOSTLY
        if not is_dot:
            return None
        # The lids take their colour from the cut, so it passes a texel outside the dot and its dark edging.
        edged = within | ((brightness < _NOT_WHITE) & (outside < _EDGING))
        centre, half, radii = _oval(picture, edged)
        beside = np.unique(picture.triangle[ndimage.binary_dilation(edged) & ~on_beads & picture.is_covered])
        blur = max(paint.texel(picture.points[picture.triangles[beside]], beside), picture.pixel)
        scale = radii[edged].max() + blur / half.min()

    # A new piece can only take its paint from the object that it joins.
    is_dark = (brightness < _DARK) & (outside < _EDGING) & picture.is_covered
    if (object_of := paint.evidence.object_of) is not None:
        owners = object_of[np.unique(surface.point_of, return_index=True)[1]][surface.welded[:, 0]]
        is_dark &= owners[shown][picture.triangle] == owners[patch.parents[0]]
    dark = np.argwhere(is_dark)[np.argsort(brightness[is_dark], kind="stable")]
    colour = picture.spot(paint, tuple(dark[int(_LINE_QUANTILE * len(dark))])) if len(dark) else None

    width, angles = 2 * half[LEFT], np.linspace(np.pi, -np.pi, _OVAL_SAMPLES)
    line = np.c_[np.cos(angles), np.sin(angles)] * half * scale / width
    eye = Eye(eye.name, eye.outward(np.r_[centre, 0]), eye.axes, eye.width * width, line)
    return Dot(eye, float(2 * half[UP] / width), not is_stuck_on, colour)


def open_dot(patch: Patch, dot: Dot, marks: tuple[str, str]) -> list[NewPiece]:
    """Cut the hole, and return the lids, whose edges get the upper and lower `marks`, the line, and a painted dot."""
    eye = dot.eye
    skin = Picture(eye.inward(patch.points), patch.welded, _VIEW, _PIXELS)
    rim, within = cut_eye(patch, eye, lifted(eye, skin), 0)
    painted = [_lifted_off(eye, patch, within)] if dot.is_painted else []
    patch.remove(within)
    cut = eye.inward(patch.points[rim.ring])
    cut[[0, len(rim.upper) - 1], UP] = 0  # The lids' corners are level, since the line shuts between them.
    edge, support = (skin.surface_at(cut[:, :FORWARD] * scale) for scale in (_LID_EDGE, _SUPPORT))
    rings = np.array([edge, support, support - (0, 0, _SOCKET_DEPTH)]) - (0, 0, _LIDS_SUNK)
    lids = pouch(patch, rim.ring, eye.outward(rings), np.ones(len(rings)), np.full(len(rings), OWN_PAINT))
    upper = np.arange(len(rim.upper))
    lids = replace(lids, marks={marks[0]: upper, marks[1]: np.r_[0, np.arange(upper[-1], len(cut))]})
    return [lids, _line(dot, skin), *painted]


def _levelled(eye: Eye) -> Eye:
    """Return the eye with a level first axis. A dot has no corners, so the slant of its outline means nothing."""
    out = eye.axes[FORWARD]
    across = unit(np.cross(np.eye(3)[UP], out))
    axes = np.array([across, np.cross(out, across), out])
    return replace(eye, axes=axes, line=eye.line @ eye.axes[:FORWARD] @ axes[:FORWARD].T)


def _oval(picture: Picture, pixels: Bools) -> tuple[Floats, Floats, Floats]:
    """Return the centre and half axes of an upright oval like the `pixels`, and every pixel's radius in that oval."""
    places = picture.places()
    centre, half = places[pixels].mean(axis=0), 2 * places[pixels].std(axis=0)
    return centre, half, length((places - centre) / half)


def _line(dot: Dot, skin: Picture) -> NewPiece:
    """Return a strip with rounded ends, which arches over the dot under the `skin`."""
    along = -np.cos(np.linspace(0.05, 0.95, _LINE_COLUMNS) * np.pi)
    # The lines of two eyes that touch stop short of each other.
    room = abs(dot.eye.centre[LEFT]) / dot.eye.width
    reach = _LINE_WIDTH / 2 if room < _ON_MIDLINE else min(_LINE_WIDTH / 2, room - _LINE_THICKNESS / 2)
    middle = np.c_[reach * along, (dot.height + _LINE_THICKNESS - 0.7 * dot.height * along**2) / 2]
    half = np.outer(_LINE_THICKNESS * np.sqrt(max(dot.height, 1)) / 2 * (1 - along**2) ** 0.4, (0, 1))
    places = np.r_[middle + half, middle - half]
    lowest = ndimage.minimum_filter(skin.nearness[skin.nearest_covered], round(_LINE_THICKNESS / 2 / skin.pixel))
    points = np.c_[places, lowest[skin.pixels_at(places)] - np.repeat(_LINE_SUNK, _LINE_COLUMNS)]
    quads = tube(2, _LINE_COLUMNS)[:, :-1]
    if mesh.area_normals(skin.points, skin.triangles[skin.triangles_at(middle)])[:, FORWARD].sum() < 0:
        quads = quads[..., ::-1]  # Match the skin's winding.
    triangles = halved(quads)
    line = NewPiece(Role.BLINK_LINE, dot.eye.outward(points), triangles, np.full(len(triangles), BLINK_LINE))
    if dot.colour is None:
        return line
    corners, parents = dot.colour[0][np.zeros(triangles.size, int)], np.full(len(triangles), dot.colour[1])
    return replace(line, materials=np.full(len(triangles), OWN_PAINT), corners=corners, parents=parents)


def _lifted_off(eye: Eye, patch: Patch, removed: Bools) -> NewPiece:
    """Return the patch's `removed` triangles as a piece of the dot, just behind where they were."""
    points, triangles = np.unique(patch.welded[removed], return_inverse=True)
    return NewPiece(
        Role.EYEBALL,
        patch.points[points] - _PAINT_SUNK * eye.width * eye.axes[FORWARD],
        triangles.reshape(-1, 3),
        np.full(removed.sum(), OWN_PAINT),
        patch.corners[np.repeat(removed, 3)],
        patch.parents[removed],
    )
