"""Closest points on a triangle mesh, and the side of it that a point is on."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..model.arrays import Floats, Ints
from ..model.threads import in_parallel
from .vectors import dot, length

_BRANCHES = 4  # children of each box in the hierarchy
_BATCH = 4096  # points that are searched together, which bounds the memory used


def closest_weights(corners: Floats, points: Floats) -> Floats:
    """Return the (k, 3) barycentric weights of the point on each (k, 3, 3) triangle that is closest to its point.

    `points` are (k, 3), or one (3,) point for all. Triangles with no area are handled as the lines that they are.
    """
    a, b, c = np.ascontiguousarray(corners.transpose(1, 2, 0), float)
    u, v, p = b - a, c - a, np.atleast_2d(points).T - a
    uu, uv, vv, up, vp = (np.einsum("ik,ik->k", *pair) for pair in ((u, u), (u, v), (v, v), (u, p), (v, p)))
    # The candidates are a + s u + t v: the closest point of the plane, and that of each side.
    area = np.maximum(uu * vv - uv * uv, 1e-60)
    on_u, on_v, on_bc = (
        np.minimum(np.maximum(along, 0), side) / (side + 1e-60)
        for along, side in ((up, uu), (vp, vv), (vp - up + uu - uv, np.abs(uu - 2 * uv + vv)))
    )
    s = np.array([(vv * up - uv * vp) / area, on_u, 0 * on_u, 1 - on_bc])
    t = np.array([(uu * vp - uv * up) / area, 0 * on_v, on_v, on_bc])
    squared = s * (s * uu + 2 * (t * uv - up)) + t * (t * vv - 2 * vp)  # less |p|^2, which is the same for all four
    squared[0, (s[0] < 0) | (t[0] < 0) | (s[0] + t[0] > 1)] = np.inf
    best = squared.argmin(axis=0) * len(uu) + np.arange(len(uu))
    s, t = s.take(best), t.take(best)
    return np.stack([np.maximum(1 - s - t, 0), s, t], axis=1, dtype=np.float32)


def closest_points(vertices: Floats, triangles: Ints, points: Floats, slack: float = 0) -> tuple[Ints, Floats, Floats]:
    """Return each point's closest triangle (k,), the barycentric weights there (k, 3), and the distance (k,).

    `vertices` are (n, d), `triangles` (m, 3) with m > 0, and `points` (k, d). The answer is exact, to single precision.
    Columns after the third, such as scaled normals, add to each triangle's distance, but do not move the point on it.
    With `slack`, a triangle that is closer by less than that fraction may be missed. Far from the mesh that is quicker.
    """
    corners, points = vertices.astype(np.float32).take(triangles, axis=0), points.astype(np.float32)
    a, b, c = (np.ascontiguousarray(corners[:, corner]) for corner in range(3))

    def measured(near: Ints, at: Floats) -> tuple[Floats, Floats]:
        own = corners.take(near, axis=0)
        weights = closest_weights(own[..., :3], at[:, :3])
        return weights, length(np.einsum("kj,kji->ki", weights, own) - at)

    def search(batch: Floats) -> tuple[Ints, Floats, Floats]:
        # A triangle with a near centre gives an upper bound. Only triangles whose boxes are within it can be closer.
        found = tree.query(batch, eps=0.2)[1]
        weights, distances = measured(found, batch)
        point, leaf = _boxes_within(boxes, batch, (1 - slack) * distances)
        near = tree.indices[leaf]
        is_new = near != found[point]
        point, near = point[is_new], near[is_new]
        their_weights, apart = measured(near, batch.take(point, axis=0))
        np.minimum.at(distances, point, apart)
        best = np.flatnonzero(apart == distances[point])
        found[point[best]], weights[point[best]] = near[best], their_weights[best]
        return found, weights, distances

    tree = cKDTree((a + b + c) / 3, leafsize=8, balanced_tree=False, compact_nodes=False)
    boxes = _box_hierarchy(*(most(most(a, b), c).take(tree.indices, axis=0) for most in (np.minimum, np.maximum)))
    batches = in_parallel(search, np.array_split(points, len(points) // _BATCH + 1))
    found, weights, distances = map(np.concatenate, zip(*batches, strict=True))
    return found, weights, distances


def signed_distances(vertices: Floats, normals: Floats, triangles: Ints, points: Floats) -> Floats:
    """Return the (k,) distances of (k, 3) points from a surface: negative under it, going by its (n, 3) `normals`."""
    found, weights, distances = closest_points(vertices, triangles, points)
    foot, normal = (np.einsum("kj,kji->ki", weights, values[triangles[found]]) for values in (vertices, normals))
    return np.where(dot(points - foot, normal) < 0, -distances, distances)


def _box_hierarchy(low: Floats, high: Floats) -> list[Floats]:
    """Group (m, d) boxes, which are in spatial order, into ever larger ones.

    Return the levels from the top down, each as (low or high, d, children, parents). Spare children are empty boxes.
    """
    boxes, levels = np.array([low.T, -high.T]), list[Floats]()
    while not levels or boxes.shape[2] > 1:
        spare = np.full((*boxes.shape[:2], -boxes.shape[2] % _BRANCHES), np.inf, np.float32)
        level = np.concatenate([boxes, spare], axis=2).reshape(*boxes.shape[:2], -1, _BRANCHES).swapaxes(2, 3).copy()
        boxes = level.min(axis=2)
        level[1] *= -1
        levels.insert(0, level)
    return levels


def _boxes_within(levels: list[Floats], points: Floats, reach: Floats) -> tuple[Ints, Ints]:
    """Return all pairs of one of the (k, d) points and a box of the last level that is nearer than its (k,) reach."""
    point, box = np.arange(len(points)), np.zeros(len(points), np.intp)
    columns, limits = np.ascontiguousarray(points.T), reach**2
    for level in levels:
        (low, high), at = level.take(box, axis=3), columns.take(point, axis=1)[:, None]
        gaps = np.maximum(np.maximum(low - at, at - high), 0)
        child, pair = np.nonzero(np.einsum("dck,dck->ck", gaps, gaps) < limits.take(point))
        point, box = point.take(pair), box.take(pair) * _BRANCHES + child
    return point, box
