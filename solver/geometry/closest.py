"""Closest points on triangles."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..model.arrays import Floats, Ints
from .vectors import dot, length


def closest_weights(corners: Floats, points: Floats) -> Floats:
    """(..., 3) weights of the (..., 3, 3) corners that give the point of each triangle closest to its point."""
    sides, reach = np.roll(corners, -1, -2) - corners, points[..., None, :] - corners
    along = (dot(reach, sides) / (dot(sides, sides) + 1e-30)).clip(0, 1)
    side = length(reach - along[..., None] * sides).argmin(axis=-1)[..., None] == np.arange(3)
    on_sides = side * (1 - along) + np.roll(side * along, 1, -1)
    normal = np.cross(sides[..., 0, :], sides[..., 1, :])[..., None, :]
    within = np.roll(dot(np.cross(sides, reach), normal), -1, -1) / (dot(normal, normal) + 1e-30)
    return np.where((within > 0).all(axis=-1, keepdims=True), within, on_sides)


def closest_points(
    vertices: Floats, triangles: Ints, points: Floats, candidates: int = 8
) -> tuple[Ints, Floats, Floats]:
    """For each point a triangle, the weights of its corners, and the distance.

    Columns after the third, such as scaled normals, only count towards the distance.
    """
    corners = vertices.astype(np.float32).take(triangles, axis=0)
    ranks = list(range(1, min(candidates, len(triangles)) + 1))
    near = cKDTree(corners.mean(axis=1), balanced_tree=False).query(points, ranks, eps=0.2)[1]
    corners, points = corners.take(near, axis=0), points.astype(np.float32)[:, None]
    weights = closest_weights(corners[..., :3], points[..., :3])
    apart = length(np.einsum("kcj,kcji->kci", weights, corners) - points)
    best = np.arange(len(points)), apart.argmin(axis=1)
    return near[best], weights[best], apart[best]
