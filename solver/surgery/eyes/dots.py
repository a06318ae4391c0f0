"""Cuts a dot eye (see `eye_kinds`), and gives it hidden lids and a line.

Such an eye has no lids, and a blink squashes it to a line (see `rig.dot_eyes`). It gets an oval hole behind it, edged
with one narrow row of quads. Only that row stretches in a blink, so the paint around the eye stays where it is. The
line is a dark strip that waits as a sliver along the dot's upper edge, and thickens as it comes down.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from ...anatomy.frame import FORWARD, LEFT, UP
from ...geometry import mesh
from ...model.arrays import Bools
from ...model.names import LINE_AT_REST, Role
from ..patch import Patch
from ..picture import SurfacePicture
from ..pieces import BLINK_LINE, OWN_PAINT, NewPiece, halved, pouch, tube
from ..rims import EDGE
from .eye_kinds import ON_MIDLINE, PIXELS, VIEW, Dot
from .lid_paint import with_mirrored_skin
from .lids import Eye, cut_eye, lifted

# These lengths are in widths of the dot.
_SOCKET_DEPTH = 0.25
_PAINT_SUNK = 0.001  # A painted dot becomes a piece that lies this far behind the skin.
_LIDS_SUNK = 0.004  # The lids lie behind that, so that they are out of sight at rest.
# The line waits this far above the dot and under the skin. It comes out in the first half of a blink, when it has grown
# thick enough to touch the dot, so that it covers little of the dot and leaves no gap.
_LINE_ABOVE, _LINE_SUNK = 0.06, 0.012
_LINE_WIDTH, _LINE_THICKNESS = 1.15, 0.17  # The line of a tall dot is thicker, by the root of its height.
# These scale the cut's width and height to the lids' edges, and to a loop that keeps the edges' shading flat.
_LID_EDGE, _SUPPORT = np.array([0.95, 0.94]), np.array([0.945, 0.935])
_LINE_COLUMNS = 17
_LINE_PIXELS = 5  # The line lies under the lowest skin in a square of this many pixels, so it clears a crease.


def open_dot(patch: Patch, dot: Dot, marks: tuple[str, str]) -> list[NewPiece]:
    """Cut the hole, and return the lids, whose edges get the upper and lower `marks`, the line, and a painted dot."""
    eye = dot.eye
    if dot.is_painted:  # A pupil slides by warping the paint, which needs vertices around it.
        edge_length = EDGE * eye.width
        patch.refine(edge_length, lambda at: np.where(eye.holds(eye.inward(at)[..., :FORWARD]), edge_length, np.inf))
    skin, paint = SurfacePicture(eye.inward(patch.points), patch.welded, VIEW, PIXELS), patch.paint
    rim, within = cut_eye(patch, eye, lifted(eye, skin), 0)
    painted = [_lifted_off(eye, patch, within)] if dot.is_painted else []
    patch.remove(within)
    cut = eye.inward(patch.points[rim.ring])
    places, corners = cut[:, :FORWARD].copy(), [0, len(rim.upper) - 1]
    # The lids' corners are level and outermost, since the line shuts between them.
    cut[corners, UP], cut[:, LEFT] = 0, cut[:, LEFT].clip(*cut[corners, LEFT])
    edge, support = (skin.surface_at(cut[:, :FORWARD] * scale) for scale in (_LID_EDGE, _SUPPORT))
    rings = np.array([edge, support, support - (0, 0, _SOCKET_DEPTH)]) - (0, 0, _LIDS_SUNK)
    lids = pouch(patch, rim.ring, eye.outward(rings), np.ones(len(rings)), np.full(len(rings), OWN_PAINT))
    lids = with_mirrored_skin(lids, places, places * (0, 1), skin, paint)
    upper = np.arange(len(rim.upper))
    lids = replace(lids, marks={marks[0]: upper, marks[1]: np.r_[0, np.arange(upper[-1], len(cut))]})
    return [lids, _line(dot, skin), *painted]


def _line(dot: Dot, skin: SurfacePicture) -> NewPiece:
    """Return a strip with rounded ends, which lies as a sliver along the top of the dot, under the `skin`."""
    along = -np.cos(np.linspace(0.05, 0.95, _LINE_COLUMNS) * np.pi)
    # The lines of two eyes that touch stop short of each other.
    room = abs(dot.eye.centre[LEFT]) / dot.eye.width
    reach = _LINE_WIDTH / 2 if room < ON_MIDLINE else min(_LINE_WIDTH / 2, room - _LINE_THICKNESS / 2)
    across = LINE_AT_REST[LEFT] * reach * along
    rise = np.interp([across, -across], *dot.top.T).mean(axis=0)  # Its ends are level, since the rig goes by them.
    half = np.outer(_LINE_THICKNESS * np.sqrt(max(dot.height, 1)) / 2 * (1 - along**2) ** 0.4, (0, LINE_AT_REST[UP], 0))
    lowest, middle = (
        ndimage.minimum_filter(skin.nearness[skin.nearest_covered], _LINE_PIXELS),
        np.c_[across, rise + _LINE_ABOVE],
    )
    points = np.c_[middle, lowest[skin.pixels_at(middle)] - _LINE_SUNK]
    points = np.r_[points + half, points - half]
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
