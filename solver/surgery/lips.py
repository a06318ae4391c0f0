"""Parts the lips along their line."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from ..anatomy.frame import FORWARD, LEFT, UP
from ..geometry import mesh
from ..geometry.curves import fractions
from ..geometry.vectors import length, mask_of, unit
from ..model.arrays import Bools, Floats, Ints
from ..model.names import MOUTH_OUTLINE
from .outlines import refusal, smooth_curve, width_of
from .patch import Patch
from .picture import Picture
from .rims import EDGE, Rim, facing, refine_along
from .tracing import Tracer, dark_line

# All in widths of the mouth.
_GAP = 0.002  # between the lips, so that no exporter welds them together again
_BLUR = 0.02
_DEEPEST = 0.45  # skin further than this from the outline is another sheet of it
_FACING_REACH = 0.2  # skin this near to the outline tells which way the mouth faces
_RADIUS, _LEAST_BEHIND = 0.7, 0.1  # the axis lies this far behind the lips' front, and at least this behind the corners
_VIEW_MARGIN = 0.1  # of its picture, beyond the corners

_STEPS = 64
_MOST_DETOUR = 2.2  # of the cut, over the length of its outline
_KNOT_STRIDE = 9  # in steps: that length is taken along a spline through points this far apart
_PIXELS = 224
_MOST_ROUND = 0.8  # in half turns about the axis: skin further round is not drawn
_PAST_CORNERS = 1.5  # in longest edges: how far the cut may run on
_LEAST_CUT_POINTS = 5


@dataclass(frozen=True, eq=False)
class Lips:
    """The mouth unrolled from an upright axis behind it, so that a muzzle is seen squarely all the way round.

    Its space is (along the lips, up, away from the axis), in widths. `line` is (k, 2) there, from right to left.
    """

    centre: Floats
    axes: Floats
    width: float
    radius: float
    line: Floats

    def inward(self, points: Floats) -> Floats:
        left, up, forward = ((points - self.centre) @ self.axes.T / self.width).T
        return np.asarray(np.c_[self.radius * np.arctan2(left, forward), up, np.hypot(left, forward)])

    def outward(self, points: Floats) -> Floats:
        angle, up, away = points[:, 0] / self.radius, points[:, 1], points[:, 2]
        return np.asarray(np.c_[away * np.sin(angle), up, away * np.cos(angle)] * self.width @ self.axes + self.centre)


def trace_lips(patch: Patch, outline: Floats, slack: float = 0) -> tuple[Lips, Floats]:
    """The lips of an outline, with a line that follows their crease, and that line on the surface in face space."""
    outline = outline[:: 1 if outline[0, LEFT] < outline[-1, LEFT] else -1]
    curve, width = smooth_curve(MOUTH_OUTLINE, outline), width_of(outline)
    refine_along(patch, curve, width)
    left, corners = unit(outline[-1] - outline[0]), outline[[0, -1]].mean(axis=0)
    out = facing(patch, curve, _FACING_REACH * width) + np.eye(3)[FORWARD]
    out = unit(out - left * (out @ left))
    arch = ((curve - corners) @ out).max() / width
    behind = max(_RADIUS - arch, _LEAST_BEHIND)
    middle = corners + np.cross(out, left) * ((curve - corners) @ np.cross(out, left)).mean()
    lips = Lips(middle - behind * width * out, np.array([left, np.cross(out, left), out]), width, behind + arch, curve)

    places = lips.inward(outline)
    if (np.diff(places[:, 0]) <= 0).any():
        raise refusal(MOUTH_OUTLINE, "turns back on itself. Its points must go from corner to corner, in order")
    along = np.linspace(places[0, 0], places[-1, 0], _STEPS)
    heights = (CubicSpline if len(places) == 3 else PchipInterpolator)(places[:, 0], places[:, 1])(along)
    local = lips.inward(patch.points)
    in_front = (np.abs(local[patch.welded, 0]) < _MOST_ROUND * np.pi * lips.radius).all(axis=1)
    in_front &= _is_near(local, lips.inward(curve))[patch.welded].any(axis=1)
    if not in_front.any():
        raise refusal(MOUTH_OUTLINE, "does not lie on the skin")
    picture = Picture(local, np.where(in_front[:, None], patch.welded, 0), np.abs(along).max() + _VIEW_MARGIN, _PIXELS)
    stops = np.interp(places[:, 0], along, np.arange(_STEPS))
    line = Tracer(picture, patch.paint, dark_line, _BLUR).follow(np.c_[along, heights], stops, slack)
    line[:, 0] = np.maximum.accumulate(line[:, 0])
    return replace(lips, line=line), lips.outward(picture.surface_at(line))


def _is_near(local: Floats, curve: Floats) -> Floats:
    return np.asarray(np.abs(local[:, 2] - np.interp(local[:, 0], curve[:, 0], curve[:, 2])) < _DEEPEST)


def cut_lips(patch: Patch, lips: Lips, curve: Floats) -> Rim:
    """Slit the skin along the lips' line, which is `curve` on the surface."""
    refine_along(patch, curve, lips.width)
    local, line = lips.inward(patch.points), lips.line
    near = (local[:, 0] > line[0, 0] - _PAST_CORNERS * EDGE) & (local[:, 0] < line[-1, 0] + _PAST_CORNERS * EDGE)
    near &= _is_near(local, lips.inward(curve))
    field = patch.cut(np.where(near, local[:, UP] - np.interp(local[:, 0], *line.T), np.nan))

    one, other = patch.edges(lambda one, other: (field[one] == 0) & (field[other] == 0))
    cut = np.flatnonzero(field == 0)
    corners = [cut[length(patch.points[cut] - curve[end]).argmin()] for end in (0, -1) if len(cut)]
    upper = patch.path(one, other, *corners) if corners else cut
    knots = curve[::_KNOT_STRIDE]
    is_short = len(upper) < _LEAST_CUT_POINTS
    if is_short or _walked(patch.points[upper]) > _MOST_DETOUR * _walked(smooth_curve(MOUTH_OUTLINE, knots)):
        raise refusal(MOUTH_OUTLINE, "runs over a hole in the mesh. If the lips are modelled, mark them instead")
    lower = np.r_[upper[0], patch.detach(upper[1:-1], _below(patch.welded, upper, field)), upper[-1]]
    gaps = np.outer(
        np.sin(np.pi * fractions(patch.points[upper])).clip(0) ** 0.5, _GAP / 2 * lips.width * lips.axes[UP]
    )
    patch.move(np.r_[upper[1:-1], lower[1:-1]], np.r_[gaps[1:-1], -gaps[1:-1]])
    return Rim(upper, lower)


def _below(triangles: Ints, chain: Ints, height: Floats) -> Bools:
    """Of the triangles at the inner points of a chain, those on the side where `height` is less."""
    is_inner, on_chain = mask_of(chain[1:-1], len(height)), np.full(len(height), -2)
    on_chain[chain] = np.arange(len(chain))
    beside = np.flatnonzero(is_inner[triangles].any(axis=1))
    start, end = mesh.half_edges(triangles[beside])
    one, other = mesh.hinges(triangles[beside])
    links = (is_inner[start] | is_inner[end])[one] & (np.abs(on_chain[start] - on_chain[end]) != 1)[one]
    side = mesh.components(one[links] // 3, other[links] // 3, len(beside))
    return mask_of(beside[np.bincount(side, np.nansum(height[triangles[beside]], axis=1))[side] < 0], len(triangles))


def _walked(line: Floats) -> float:
    return float(length(np.diff(line, axis=0)).sum())
