"""Traces an eye's outline on the skin, and cuts the eye out."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage

from ...anatomy.frame import FORWARD, LEFT, UP
from ...geometry import mesh
from ...geometry.vectors import dot, length, mask_of, smoothstep, unit
from ...model.arrays import Bools, Floats, Ints
from ..outlines import refusal, smooth_curve, width_of
from ..paint import Paint
from ..patch import Patch
from ..picture import SurfacePicture
from ..rims import CutRim, chains_round, distance_to_line, facing, refine_along
from ..tracing import OutlineTracer, eye_edge

# These lengths are in eye widths.
_VIEW_HALF_WIDTH = 0.8  # This is the half width of an eye's picture.
# The cut lies about a texel outside the painted eye, so that no eye colour stays on a lid. This range clamps that.
_MARGINS = (0.012, 0.04)
# The tracer compares colours this far to each side of the line.
_BLUR = 0.02
_LEAST_HEIGHT = 0.08
_DEEPEST = 0.9  # Skin farther than this behind or in front of the outline belongs to another layer.
_CUT_REACH = 0.2  # The skin may be cut this far beyond the picture.
_FACING_REACH = 0.4  # The skin this close to the outline gives the eye's normal.
_NARROW, _TALL = 0.4, 0.8  # An eye goes from pointed to round as its height rises over this range.

_STEPS = 48  # Each lid has this many samples.
# These are the sizes of an eye's picture, and of the one that finds the visible layer of skin.
_PIXELS, _SHEET_PIXELS = 160, 48
_MARGIN_TEXELS = 0.7
_SMOOTHING = 1.5  # This is the Gaussian's sigma, in samples along a lid.
_CORNER_LIMIT = 0.98  # A point on a lid is clamped to this fraction of the way from the middle to a corner.
_HIGHEST_ARCH = 1.5  # A lid rises at most this many times as far as its points. One near a corner would make a spike.
# A lid's arch is (1 - x^2)^p. p is the first value on a narrow eye, and less by the second on a tall one.
_POINTED, _ROUNDING = 0.85, 0.35
# A bead eye's silhouette is searched with this many samples on each ray from the eye's centre.
_BEAD_SAMPLES = 120
_LEAST_BEAD_REACH = 0.5  # The outline shrinks onto a bead by no more than this factor.


@dataclass(frozen=True, eq=False)
class Eye:
    """An eye's local frame, scaled so that the eye is 1 wide, and its closed (k, 2) `line`, upper lid first."""

    name: str
    centre: Floats
    axes: Floats
    width: float
    line: Floats

    def inward(self, points: Floats) -> Floats:
        return np.asarray((points - self.centre) @ self.axes.T / self.width)

    def outward(self, points: Floats) -> Floats:
        return np.asarray(points * self.width @ self.axes + self.centre)

    def picture(self, points: Floats, triangles: Ints, size: int = _PIXELS) -> SurfacePicture:
        return SurfacePicture(self.inward(points), triangles, _VIEW_HALF_WIDTH, size)

    def with_line(self, line: Floats) -> Eye:
        return Eye(self.name, self.centre, self.axes, self.width, line)

    def holds(self, places: Floats) -> Bools:
        """Return which of the (..., 2) positions lie inside the line."""
        held = ((places >= self.line.min(axis=0)) & (places <= self.line.max(axis=0))).all(axis=-1)
        x, y = places[held].T.copy()
        found = np.zeros(len(x), bool)
        for (x0, y0), (x1, y1) in pairwise(self.line.tolist()):
            if x0 != x1:
                found ^= ((x0 <= x) != (x1 <= x)) & (y < y0 + (x - x0) * ((y1 - y0) / (x1 - x0)))
        held[held] = found
        return np.asarray(held)

    def outside(self, places: Floats) -> Floats:
        """Return the signed distance of (k, 2) positions from the line, negative inside."""
        return np.asarray(np.where(self.holds(places), -1, 1) * distance_to_line(places, self.line))


def _crosses_itself(places: Floats) -> bool:
    starts, spans = places, np.roll(places, -1, axis=0) - places
    normals = spans[:, ::-1] * (-1, 1)
    sides = dot(normals[:, None], starts - starts[:, None])
    straddles = sides * np.roll(sides, -1, axis=1) < -1e-12
    return bool((straddles & straddles.T).any())


def trace_eye(patch: Patch, name: str, outline: Floats, slack: float = 0) -> Eye:
    """Return the eye for a (k, 3) outline.

    Its line follows colour edges and creases, and passes within `slack` eye widths of the outline's points.
    """
    curve, width = smooth_curve(name, outline), width_of(outline)
    refine_along(patch, curve, width)
    far = int(length((outline - outline[0]) * (1, 0, 1)).argmax()) if len(outline) > 4 else 2
    across = outline[far] - outline[0]
    across = unit(across * np.copysign(1, across[LEFT]))
    # An eye is painted to be seen from the front, even if the skin slopes or a brow overhangs it.
    out = facing(patch, curve, _FACING_REACH * width) + np.eye(3)[FORWARD]
    out[UP] = max(out[UP], 0)
    out = unit(out - across * (out @ across))
    axes = np.array([across, np.cross(out, across), out])
    flat = outline @ axes.T
    middle = np.array([flat[[0, far], LEFT].mean(), (flat[:, UP].min() + flat[:, UP].max()) / 2, flat[:, 2].mean()])
    eye = Eye(name, middle @ axes, axes, width, np.empty((0, 2)))

    places = eye.inward(outline)[:, :2]
    if np.ptp(places[:, UP]) < _LEAST_HEIGHT:
        raise refusal(name, "is too thin to be an eye. Draw it round the eye as it would be when open")
    if _crosses_itself(places):
        raise refusal(name, "crosses itself. Its points must go once round the eye, in order")
    tracer = OutlineTracer(eye.picture(patch.points, patch.welded), patch.paint, eye_edge, _BLUR)
    (upper, above), (lower, below) = _lid_curves(places, far)
    upper, lower = tracer.follow(upper, above, slack), tracer.follow(lower[::-1], _STEPS - 1 - below, slack)
    return eye.with_line(np.r_[upper, lower[1:]])


def _lid_curves(places: Floats, far: int) -> list[tuple[Floats, Floats]]:
    """Return for each lid a smooth curve through the (k, 2) points, and each point's index along that curve.

    The eye's corners are points 0 and `far`.
    """
    first, last = sorted(places[[0, far]], key=lambda corner: corner[LEFT])
    lids = sorted((places[1:far], places[far + 1 :]), key=lambda lid: -lid[:, UP].sum())
    roundness = smoothstep(_NARROW, _TALL, float(np.ptp(places[:, UP])))
    along = -np.cos(np.linspace(0, np.pi, _STEPS))
    curves = []
    for lid in lids:
        half = (last[LEFT] - first[LEFT]) / 2
        positions = np.clip((lid[:, LEFT] - first[LEFT]) / half - 1, -_CORNER_LIMIT, _CORNER_LIMIT)
        order = np.argsort(positions)
        positions, heights = positions[order], lid[order, UP] - (first[UP] + last[UP]) / 2
        power = _POINTED - _ROUNDING * roundness
        bulge = np.interp(along, positions, heights / (1 - positions**2) ** power) if len(lid) else 0 * along
        rise = ndimage.gaussian_filter1d(bulge, _SMOOTHING, mode="nearest") * (1 - along**2) ** power
        rise = rise.clip(*_HIGHEST_ARCH * np.array([heights.min(initial=0), heights.max(initial=0)]))
        curve = (first + last) / 2 + along[:, None] * (last - first) / 2 + rise[:, None] * (0, 1)
        curves.append((curve, np.interp(positions, along, np.arange(_STEPS))))
    return curves


def round_bead(eye: Eye, picture: SurfacePicture, in_view: Bools) -> Eye:
    """Return the eye with its line fitted around the pixels `in_view`, which show a separate eyeball."""
    directions, radii = unit(eye.line), np.linspace(0, _VIEW_HALF_WIDTH, _BEAD_SAMPLES)
    shown = in_view[picture.pixels_at(directions[:, None] * radii[:, None])]
    reach = ndimage.gaussian_filter1d((shown * radii).max(axis=1), _SMOOTHING, mode="wrap")
    return eye.with_line(directions * np.maximum(reach, _LEAST_BEAD_REACH * length(eye.line))[:, None])


def lifted(eye: Eye, picture: SurfacePicture) -> Floats:
    """Return the eye's line projected onto the surface, as (k, 3) points in face space."""
    return eye.outward(picture.surface_at(eye.line).clip(-_DEEPEST, _DEEPEST))


def blur_of(eye: Eye, picture: SurfacePicture, paint: Paint) -> float:
    """Return the distance, in eye widths, over which texture filtering blends the eye with the skin."""
    shown = np.unique(picture.triangles_at(eye.line))
    return float(np.clip(_MARGIN_TEXELS * paint.texel(picture.points[picture.triangles[shown]], shown), *_MARGINS))


def cut_eye(patch: Patch, eye: Eye, curve: Floats, margin: float) -> tuple[CutRim, Bools]:
    """Cut the skin `margin` eye widths outside the eye's line, and return the rim and the triangles within it.

    `curve` is that line on the surface.
    """
    refine_along(patch, curve, eye.width)
    local, field = eye.inward(patch.points), np.full(len(patch.points), np.nan)
    near = (np.abs(local) < (_VIEW_HALF_WIDTH + _CUT_REACH, _VIEW_HALF_WIDTH + _CUT_REACH, _DEEPEST)).all(axis=1)
    field[near] = eye.outside(local[near, :2]) - margin
    field = patch.cut(field)

    # Remove only the visible layer inside the line. A scan may have another layer behind it.
    welded = patch.welded
    within = np.flatnonzero(field[welded].sum(axis=1) < 0)
    one, other = mesh.hinges(welded[within])
    sheet = mesh.components(one // 3, other // 3, len(within))
    shown = eye.picture(patch.points, welded[within], _SHEET_PIXELS).triangle
    if not (shown >= 0).any():
        raise refusal(eye.name, "has no skin within it. If the lids are modelled, mark them instead")
    removed = mask_of(within[sheet == np.bincount(sheet[shown[shown >= 0]]).argmax()], len(welded))

    if not (chains := chains_round(patch, removed, curve[[0, _STEPS - 1]])):
        raise refusal(eye.name, "runs over a hole or an edge of the mesh. Move it, or mend the surface there")
    return CutRim(*sorted(chains, key=lambda lid: -eye.inward(patch.points[lid])[:, UP].mean())), removed
