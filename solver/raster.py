"""Depth images of triangles, for asking what lies in front of what."""

from __future__ import annotations

import numpy as np

from .arrays import Floats, Ints


def depth_image(points: Floats, triangles: Ints, size: int) -> Floats:
    """(size, size): the greatest height over each pixel's centre, or -inf.

    `points` are (column, row, height), with the pixels' centres at whole numbers.
    """
    x, y, z = points.T[:, triangles.T]
    left, bottom = (np.maximum(np.ceil(axis.min(axis=0)), 0) for axis in (x, y))
    columns = np.minimum(np.floor(x.max(axis=0)), size - 1) - left + 1
    rows = np.minimum(np.floor(y.max(axis=0)), size - 1) - bottom + 1
    area = (x[1] - x[0]) * (y[2] - y[0]) - (y[1] - y[0]) * (x[2] - x[0])
    pixels = np.where((columns > 0) & (rows > 0) & (np.abs(area) > 1e-12), columns * rows, 0).astype(int)

    owner = np.repeat(np.arange(len(triangles)), pixels)
    row, column = np.divmod(np.arange(len(owner)) - (np.cumsum(pixels) - pixels)[owner], columns[owner].astype(int))
    column, row = column + left[owner], row + bottom[owner]
    dx, dy = x[:, owner] - column, y[:, owner] - row
    weights = (dx[[1, 2, 0]] * dy[[2, 0, 1]] - dy[[1, 2, 0]] * dx[[2, 0, 1]]) / area[owner]
    covered = weights.min(axis=0) > -1e-9
    heights = (weights * z[:, owner]).sum(axis=0)[covered]
    order = np.argsort(heights)
    image = np.full((size, size), -np.inf)
    image[column[covered][order].astype(int), row[covered][order].astype(int)] = heights[order]
    return image
