"""Traces the line between the lips, and slits the skin along it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import scipy

from ...anatomy.frame import FORWARD, LEFT, UP
from ...geometry import mesh
from ...geometry.curves import fractions
from ...geometry.vectors import length, unit
from ...model.arrays import Bools, Floats, Ints
from ...model.names import MOUTH_OUTLINE
from ..outlines import refusal, smooth_curve, width_of
from ..patch import Patch
from ..picture import SurfacePicture
from ..rims import EDGE, CutRim, facing, refine_along
from ..tracing import OutlineTracer, dark_line

# These lengths are in mouth widths.
_GAP = 0.002  # The lips are left this far apart, so that no exporter welds them again.
# The tracer compares colours this far to each side of the line.
_BLUR = 0.02
_DEEPEST = 0.45  # Skin farther than this from the outline in depth belongs to another layer.
_FACING_REACH = 0.2  # The skin this close to the outline gives the mouth's normal.
# The cylinder's axis lies the first distance behind the front of the lips, and at least the second behind the corners.
_RADIUS, _LEAST_BEHIND = 0.7, 0.1
_VIEW_MARGIN = 0.1  # The picture extends this far beyond the corners.

_STEPS = 64
_MOST_DETOUR = 2.2  # The cut may be at most this many times as long as its outline.
_KNOT_STRIDE = 9  # The outline's length is measured on a spline through samples this many steps apart.
_PIXELS = 224
_MOST_HALF_TURNS = 0.8  # Skin more than this many half turns around the axis is not drawn.
_PAST_CORNERS = 1.5  # The cut may run past the corners by this many times `EDGE`.
_LEAST_CUT_POINTS = 5


@dataclass(frozen=True, eq=False)
class Lips:
    """Cylindrical coordinates about an upright axis behind the mouth, which unroll even a muzzle flat.

    The coordinates are (along the lips, up, away from the axis), in mouth widths. `line` is the (k, 2) line between the
    lips, from right to left.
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
    """Return the lips for a (k, 3) outline, with a line that follows their crease, and that line in face space."""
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
    if all((np.diff(along) <= 0).any() for along in (places[:, 0], outline[:, LEFT])):
        raise refusal(MOUTH_OUTLINE, "turns back on itself. Its points must go from corner to corner, in order")
    # Under a snout, a line that is in order from the front may still double back as seen from the axis.
    is_onward = np.diff(np.maximum.accumulate(places[:, 0].clip(max=places[-1, 0])), prepend=-np.inf) > 0
    places = np.r_[places[is_onward][:-1], places[-1:]]
    along = np.linspace(places[0, 0], places[-1, 0], _STEPS)
    spline = scipy.interpolate.CubicSpline if len(places) == 3 else scipy.interpolate.PchipInterpolator
    heights = spline(places[:, 0], places[:, 1])(along)
    picture = picture_of(patch, lips, curve)
    stops = np.interp(places[:, 0], along, np.arange(_STEPS))
    line = OutlineTracer(picture, patch.paint, dark_line, _BLUR).follow(np.c_[along, heights], stops, slack)
    line[:, 0] = np.maximum.accumulate(line[:, 0])
    return replace(lips, line=line), lips.outward(picture.surface_at(line))


def picture_of(patch: Patch, lips: Lips, curve: Floats, least_half: float = 0) -> SurfacePicture:
    """Draw the skin round the (k, 3) `curve`, unrolled, to at least `least_half` mouth widths from its middle."""
    local, line = lips.inward(patch.points), lips.inward(curve)
    in_front = (np.abs(local[patch.welded, 0]) < _MOST_HALF_TURNS * np.pi * lips.radius).all(axis=1)
    in_front &= _is_near(local, line)[patch.welded].any(axis=1)
    half = max(np.abs(line[[0, -1], 0]).max() + _VIEW_MARGIN, least_half)
    picture = SurfacePicture(local, np.where(in_front[:, None], patch.welded, 0), half, _PIXELS)
    if not picture.is_covered.any():
        raise refusal(MOUTH_OUTLINE, "does not lie on the skin")
    return picture


def _is_near(local: Floats, curve: Floats) -> Floats:
    return np.asarray(np.abs(local[:, 2] - np.interp(local[:, 0], curve[:, 0], curve[:, 2])) < _DEEPEST)


def cut_along(patch: Patch, lips: Lips, curve: Floats) -> tuple[Ints, Floats]:
    """Add edges along the lips' line, which is the (k, 3) `curve` on the surface.

    Return their chain, and each point's height above it.
    """
    refine_along(patch, curve, lips.width)
    local, line = lips.inward(patch.points), lips.line
    near = (local[:, 0] > line[0, 0] - _PAST_CORNERS * EDGE) & (local[:, 0] < line[-1, 0] + _PAST_CORNERS * EDGE)
    near &= _is_near(local, lips.inward(curve))
    height = local[:, UP] - np.interp(local[:, 0], *line.T)
    field = patch.cut(np.where(near, height, np.nan))
    field[np.flatnonzero(~near)] = height[~near]

    one, other = parting_edges(patch, field)
    cut = np.union1d(one, other)
    corners = [cut[length(patch.points[cut] - curve[end]).argmin()] for end in (0, -1) if len(cut)]
    upper = patch.path(one, other, *corners) if corners else cut
    knots = curve[::_KNOT_STRIDE]
    is_short = len(upper) < _LEAST_CUT_POINTS
    if is_short or _arc_length(patch.points[upper]) > _MOST_DETOUR * _arc_length(smooth_curve(MOUTH_OUTLINE, knots)):
        raise refusal(MOUTH_OUTLINE, "runs over a hole in the mesh. If the lips are modelled, mark them instead")
    return upper, field


def cut_lips(patch: Patch, lips: Lips, curve: Floats) -> CutRim:
    """Slit the skin along the lips' line, which is the (k, 3) `curve` on the surface."""
    return slit(patch, *cut_along(patch, lips, curve), lips.width * lips.axes[UP])


def slit(patch: Patch, chain: Ints, height: Floats, up: Floats) -> CutRim:
    """Part the skin along a `chain` of `parting_edges`. The (3,) `up` is a mouth width long.

    On a generated mesh, lips that nearly touch are often joined by small bridges. Those are parted too.
    """
    edges, inner = np.c_[parting_edges(patch, height)], chain[1:-1]
    one, other = edges[~np.isin(edges, inner).any(axis=1)].T
    branch = mesh.components(one, other, len(height))
    # The cut runs on a little past the corners, where the skin stays whole.
    bridges = np.setdiff1d(edges[~np.isin(branch[edges], branch[chain[[0, -1]]])], chain)
    copies = patch.detach(parted := np.r_[inner, bridges], _is_below(patch, height))
    gaps = np.r_[np.sin(np.pi * fractions(patch.points[chain])[1:-1]) ** 0.5, np.ones(len(bridges))]
    patch.move(np.r_[parted, copies], np.outer(np.r_[gaps, -gaps], _GAP / 2 * up))
    rim = CutRim(chain, np.r_[chain[0], copies[: len(inner)], chain[-1]])
    # Marks are traced by the shortest way, so no edge may cut across a bend of a lip.
    step = np.full(len(patch.points), np.nan)
    step[rim.upper] = step[rim.lower] = np.arange(len(chain))
    patch.halve(*patch.edges(lambda one, other: np.abs(step[one] - step[other]) > 1))
    return rim


def parting_edges(patch: Patch, height: Floats) -> tuple[Ints, Ints]:
    """Return the ends of the edges at a (p,) `height` of 0 that have skin below on one side, and not on the other."""
    is_below, on_cut, welded = _is_below(patch, height), height == 0, patch.welded
    is_beside = mesh.touching(on_cut, welded)
    below, above = (mesh.edge_keys(*mesh.half_edges(welded[is_beside & side])) for side in (is_below, ~is_below))
    one, other = patch.edges(lambda one, other: on_cut[one] & on_cut[other])
    is_between = np.isin(mesh.edge_keys(one, other), np.intersect1d(below, above))
    return one[is_between], other[is_between]


def _is_below(patch: Patch, height: Floats) -> Bools:
    return np.asarray(np.nansum(height[patch.welded], axis=1) < 0)


def _arc_length(line: Floats) -> float:
    return float(length(np.diff(line, axis=0)).sum())
