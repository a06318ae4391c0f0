"""Draws triangles with numpy. Blender's own quick renderers need a graphics driver, which a farm may lack."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..solver.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Fragments:
    """For each covered pixel: where it is, the nearest triangle's corners, and their weights there."""

    rows: Ints
    columns: Ints
    corners: Ints
    weights: Floats

    def blend(self, values: Floats) -> Floats:
        """(n, c) values of the vertices, at each pixel."""
        return np.asarray(np.einsum("pk,pkc->pc", self.weights, values[self.corners]))


def rasterize(points: Floats, triangles: Ints, low: Ints, high: Ints) -> Fragments:
    """The pixels from `low` to `high`, both (column, row) and included. Points are (column, row, nearness)."""
    a, b, c = (points[triangles[:, corner], :2] for corner in range(3))
    first = np.clip(np.ceil(np.minimum(np.minimum(a, b), c)), low, high + 1).astype(np.int32)
    last = np.clip(np.floor(np.maximum(np.maximum(a, b), c)), low - 1, high).astype(np.int32)
    spans = np.maximum(last - first + 1, 0)
    ab, ac = b - a, c - a
    areas = ab[:, 0] * ac[:, 1] - ab[:, 1] * ac[:, 0]
    counts = spans[:, 0] * spans[:, 1] * (areas != 0)

    # Every pixel in each triangle's bounds is tried.
    owner = np.repeat(np.arange(len(triangles)), counts)
    down, across = np.divmod(np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner], spans[owner, 0])
    columns, rows = first[owner, 0] + across, first[owner, 1] + down
    x, y = columns - a[owner, 0], rows - a[owner, 1]
    u = (x * ac[owner, 1] - y * ac[owner, 0]) / areas[owner]
    v = (y * ab[owner, 0] - x * ab[owner, 1]) / areas[owner]
    inside = np.flatnonzero((u >= -1e-5) & (v >= -1e-5) & (u + v <= 1 + 1e-5))

    corners, rows, columns = triangles[owner[inside]], rows[inside], columns[inside]
    weights = np.stack([1 - u[inside] - v[inside], u[inside], v[inside]], axis=1)
    nearest_first = np.argsort(-(weights * points[corners, 2]).sum(axis=1))
    seen = nearest_first[np.unique((rows * (high[0] + 1) + columns)[nearest_first], return_index=True)[1]]
    return Fragments(rows[seen], columns[seen], corners[seen], weights[seen])
