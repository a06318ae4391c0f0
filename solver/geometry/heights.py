"""How far points are in front of a surface, in many poses at once."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats, Ints
from .raster import rasterize

_PIXELS = 40  # across the points of each pose. The picture only finds the triangle, whose plane gives the height.
_EDGE_ON = 0.2  # a triangle whose normal has less of this along the view is no ground to measure from


def heights(points: Floats, surface: Floats, triangles: Ints) -> tuple[Floats, Ints]:
    """(points, poses): along the third axis, above the frontmost triangle, and a vertex of that triangle.

    Beside the surface the height is infinite. `points` and the `surface`'s vertices are (n, 3, poses) positions.
    """
    count = points.shape[2]
    low, span = points.min(axis=0), np.ptp(points, axis=0) + 1e-9
    low[2], span[2] = 0, _PIXELS - 1
    points, surface = (((some - low) * ((_PIXELS - 1) / span)).transpose(2, 0, 1) for some in (points, surface))
    # The poses are drawn one above the other. A triangle that reaches into another's rows is dropped there.
    flat = surface[..., :2]
    outside = (flat < -0.5) @ np.array([1, 2], np.uint8) | (flat > _PIXELS - 0.5) @ np.array([4, 8], np.uint8)
    pose, drawn = np.nonzero(np.bitwise_and.reduce(outside[:, triangles.T], axis=1) == 0)
    corners = triangles[drawn] + surface.shape[1] * pose[:, None]
    margin = int(np.abs(surface.reshape(-1, 3)[corners, 1]).max(initial=0)) + 2
    pitch = _PIXELS + 2 * margin
    stacked = surface + np.outer(np.arange(count), (0, pitch, 0))[:, None]
    stacked = stacked.reshape(-1, 3)
    pixels = rasterize(stacked, corners, np.zeros(2, int), np.array([_PIXELS - 1, count * pitch]))
    seen = np.full((count * pitch + 1, _PIXELS), -1)
    seen[pixels.rows, pixels.columns] = np.arange(len(pixels.rows))

    points = points + np.outer(np.arange(count), (0, pitch, 0))[:, None]
    under = seen[np.rint(points[..., 1]).astype(int), np.rint(points[..., 0]).astype(int)]
    found = np.full(under.shape, np.inf)
    covered = np.nonzero(under >= 0)
    a, b, c = stacked[pixels.corners[under[covered]].T]
    normals = np.cross(b - a, c - a)
    true = normals * ((_PIXELS - 1) / span).T[covered[0]]
    faces_view = np.abs(true[:, 2]) > _EDGE_ON * np.linalg.norm(true, axis=1)
    above = ((points[covered] - a) * normals).sum(axis=1) / np.where(faces_view, normals[:, 2], 1)
    found[covered] = np.where(faces_view, above, np.inf)
    vertex = np.zeros(under.shape, int)
    vertex[covered] = pixels.corners[under[covered], 0] % surface.shape[1]
    return found.T, vertex.T
