"""Casts parallel rays at triangles. For a few rays, this is quicker than drawing a picture."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats, Ints
from .vectors import ranges

_STEPS = 2048  # bins of the histogram that ranks coordinates along each axis
_COLUMNS_PER_ROW = 4  # the grid has this many times as many columns as rows


def hits(points: Floats, vertices: Floats, corners: Ints, margin: float) -> tuple[Ints, Ints, Floats]:
    """Intersect the line through each point, along the third axis, with all triangles.

    `points` are (3, k), `vertices` (3, n) and `corners` (3, m). Return each hit's point, its triangle, and how far it
    is ahead of the point (negative behind it). A hit needs all three barycentric weights above `margin`.
    """
    (px, py, pz), (x, y, z) = points, vertices
    triangle, point = _in_bounding_boxes(px, py, x, y, corners)

    (ax, bx, cx), (ay, by, cy) = x.take(corners), y.take(corners)
    ux, uy, vx, vy = bx - ax, by - ay, cx - ax, cy - ay
    area = ux * vy - uy * vx
    area[np.abs(area) < 1e-20] = np.nan  # NaN fails every test below, so no ray hits an edge-on triangle
    ax, ay, ux, uy, vx, vy = np.c_[ax, ay, ux / area, uy / area, vx / area, vy / area].take(triangle, axis=0).T
    dx, dy = px.take(point) - ax, py.take(point) - ay
    s, t = dx * vy - dy * vx, dy * ux - dx * uy
    hit = np.flatnonzero((s > margin) & (t > margin) & (s + t < 1 - margin))
    point, triangle = point[hit], triangle[hit]
    a, b, c = z.take(corners.take(triangle, axis=1))
    return point, triangle, a + s[hit] * (b - a) + t[hit] * (c - a) - pz[point]


def _in_bounding_boxes(px: Floats, py: Floats, x: Floats, y: Floats, corners: Ints) -> tuple[Ints, Ints]:
    """Return candidate pairs of a triangle and a point that is in a grid cell under the triangle's bounds.

    Grid lines are at quantiles of the coordinates, so the grid is as fine on the face of a whole body as on a head.
    """
    rows = int(np.sqrt(len(px))) + 1
    columns = _COLUMNS_PER_ROW * rows

    def ranked(of_points: Floats, of_vertices: Floats, count: int) -> tuple[Ints, Ints, Ints]:
        # A cumulative histogram gives approximate ranks several times as quickly as sorting.
        values = np.concatenate([of_points, of_vertices])
        steps = ((values - values.min()) * ((_STEPS - 1) / (np.ptp(values) + 1e-30))).astype(np.intp)
        rank = ((np.cumsum(np.bincount(steps)) - 1) * count // len(values)).take(steps)
        at_corners = rank[len(of_points) :].take(corners)
        return rank[: len(of_points)], at_corners.min(0), at_corners.max(0) + 1

    (row, top, bottom), (column, left, right) = ranked(py, y, rows), ranked(px, x, columns)
    cell = row * columns + column
    starts = np.r_[0, np.cumsum(np.bincount(cell, minlength=rows * columns))]
    triangle, strip = ranges(top, bottom)
    run, place = ranges(starts[strip * columns + left[triangle]], starts[strip * columns + right[triangle]])
    by_cell = np.argsort(cell.astype(np.min_scalar_type(rows * columns)), kind="stable")  # numpy radix-sorts 16 bits
    return triangle.take(run), by_cell.take(place)
