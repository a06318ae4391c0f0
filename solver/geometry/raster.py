"""Draws triangles with numpy. Blender's own quick renderers need a graphics driver, which a farm may lack."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..model.arrays import Bools, Floats, Ints, Scalar
from .vectors import ranges

_MANY = 50_000  # Of more triangles, most are smaller than a pixel, and are worth testing for that.
_CLEARLY = 1e-5  # This area in square pixels is above any rounding error.
# Takes (k,) triangles and (k, 3) corner weights, and tells which of those points are not see-through.
IsSolid = Callable[[Ints, Floats], Bools]


@dataclass(frozen=True, eq=False)
class Fragments:
    """The k covered pixels. Each has its nearest triangle, that one's (k, 3) corners and weights, and a depth."""

    rows: Ints
    columns: Ints
    triangles: Ints
    corners: Ints
    weights: Floats
    nearness: Floats

    def only(self, chosen: Ints) -> Fragments:
        return Fragments(*(values[chosen] for values in vars(self).values()))

    def blend(self, values: Floats) -> Floats:
        """Interpolate (n, c) vertex values to the (k, c) fragments."""
        return np.asarray(np.einsum("pk,pkc->pc", self.weights, values.take(self.corners, axis=0)))

    def image(self, values: NDArray[Scalar], size: int, background: float) -> NDArray[Scalar]:
        """Lay one value per fragment, (k, ...), into a (size, size, ...) image, indexed by column and then row."""
        image = np.full((size, size, *values.shape[1:]), background, values.dtype)
        image[self.columns, self.rows] = values
        return image


def _runs(first: Floats, last: Floats, low: int, high: int) -> tuple[Ints, Ints]:
    """List the integers from each `first` to its `last`, clipped to `low` and `high`, as `ranges` does."""
    start = np.clip(np.ceil(first), low, high + 1).astype(np.intp)
    return ranges(start, np.maximum(np.clip(np.floor(last), low - 1, high).astype(np.intp) + 1, start))


def covering(points: Floats, triangles: Ints, low: Ints, high: Ints) -> Ints:
    """Return the triangles whose bounds hold a pixel's centre. Most of a dense mesh's lie between the centres."""
    # Each axis has 16 bits of a vertex's code. They are even on a line of centres, and odd between two lines.
    codes = np.zeros(len(points), np.int32)
    for axis in (0, 1):
        places = points[:, axis].clip(float(low[axis] - 0.5), float(high[axis] + 0.5))
        codes |= ((np.floor(places) + np.ceil(places)).astype(np.int32) & 0xFFFF) << 16 * axis
    a, b, c = codes.take(triangles).T
    across = (a ^ b) | (a ^ c) | (~a & 0x10001)
    return np.flatnonzero((across & 0xFFFF != 0) & (across >> 16 != 0))


def _misses_its_centre(x: Floats, y: Floats) -> Bools:
    """Tell which triangles, with (3, m) corners, have only one pixel's centre in their bounds, and clearly miss it."""
    x, y = x - np.ceil(x.min(axis=0)), y - np.ceil(y.min(axis=0))
    sides = x[[1, 2, 0]] * y - x * y[[1, 2, 0]]
    is_small = np.maximum(x.max(axis=0), y.max(axis=0)) < 1
    return np.asarray(is_small & (sides.min(axis=0) < -_CLEARLY) & (sides.max(axis=0) > _CLEARLY))


def rasterize(points: Floats, triangles: Ints, low: Ints, high: Ints, is_solid: IsSolid | None = None) -> Fragments:
    """Draw (n, 3) points of (column, row, nearness) into the pixels from `low` to `high` (column, row), inclusive."""
    drawn = covering(points, triangles, low, high)
    corners = points.T.copy().take(triangles.take(drawn, axis=0).T, axis=1)
    if len(drawn) > _MANY:
        kept = np.flatnonzero(~_misses_its_centre(corners[0], corners[1]))
        drawn, corners = drawn.take(kept), corners.take(kept, axis=2)
    x, y, z = corners.astype(float)
    # Edge functions: a corner's barycentric weight is linear in column and row, and zero on the opposite side.
    after, before = [1, 2, 0], [2, 0, 1]
    at_origin = x[after] * y[before] - x[before] * y[after]
    area = at_origin.sum(axis=0)
    is_flat = np.abs(area) < 1e-9
    area[is_flat] = 1
    per_column, per_row, at_origin = (y[after] - y[before]) / area, (x[before] - x[after]) / area, at_origin / area

    owner, rows = _runs(np.where(is_flat, np.inf, y.min(axis=0)), y.max(axis=0), low[1], high[1])
    slopes, starts = per_column.take(owner, axis=1), at_origin.take(owner, axis=1) + per_row.take(owner, axis=1) * rows
    crossings = -(starts + 1e-6) / np.where(slopes == 0, 1, slopes)
    left, right = np.where(slopes > 0, crossings, -np.inf), np.where(slopes < 0, crossings, np.inf)
    line, columns = _runs(left.max(axis=0), right.min(axis=0), low[0], high[0])

    z = z.take(owner, axis=1)
    nearness = (starts * z).sum(axis=0)[line] + (slopes * z).sum(axis=0)[line] * columns
    if is_solid:
        solid = is_solid(
            drawn.take(owner.take(line)), (starts.take(line, axis=1) + slopes.take(line, axis=1) * columns).T
        )
        line, columns, nearness = line[solid], columns[solid], nearness[solid]
    pixels = rows[line] * (high[0] + 1) + columns
    nearest = np.full((high[0] + 1) * (high[1] + 1), -np.inf)
    np.maximum.at(nearest, pixels, nearness)
    seen = np.flatnonzero(nearness == nearest[pixels])
    line, columns = line[seen], columns[seen]
    weights = starts.take(line, axis=1) + slopes.take(line, axis=1) * columns
    shown, weights = drawn.take(owner.take(line)), weights.T.astype(np.float32)
    return Fragments(rows[line], columns, shown, triangles.take(shown, axis=0), weights, nearness[seen])


def depth_image(points: Floats, triangles: Ints, size: int) -> Floats:
    """Return the (size, size) nearness of (n, 3) pixel-space points' triangles, by column and row; -inf if empty."""
    pixels = rasterize(points, triangles, np.zeros(2, int), np.full(2, size - 1))
    return pixels.image(pixels.nearness, size, -np.inf)
