"""How far points are in front of a surface, in many poses at once. It casts rays, so it has no pixel error."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats, Ints
from .rays import hits
from .vectors import cross, length

_OVERLAP = 1e-4  # triangles are grown by this barycentric margin, so that no ray slips between two
_EDGE_ON = 0.2  # a triangle whose unit normal has less than this along the view is too steep to measure from


def heights(points: Floats, surface: Floats, triangles: Ints) -> tuple[Floats, Ints]:
    """Return each point's height over the frontmost triangle along the third axis, and a vertex of that triangle.

    `points` are (k, 3, poses), `surface` (n, 3, poses) and `triangles` (m, 3). Both results are (k, poses). The height
    is negative behind the surface, and infinite beside it or over a steep triangle.
    """
    count = points.shape[2]
    # Outcodes cull the triangles that lie wholly to one side of the points' bounds.
    sides = np.concatenate([surface[:, :2] < points[:, :2].min(axis=0), surface[:, :2] > points[:, :2].max(axis=0)], 1)
    a, b, c = np.packbits(sides, axis=1)[triangles.T, 0]
    drawn, pose = np.nonzero(a & b & c == 0)
    corners = triangles.T.take(drawn, axis=1) * count + pose
    # The poses are tiled side by side, so one query serves all. Integer shifts in double precision add no error.
    pitch = int(np.ptp(np.concatenate([points, surface])[:, :2])) + 1
    shifts = pitch * np.array([*np.divmod(np.arange(count), int(np.sqrt(count))), np.zeros(count)])
    rays, vertices = ((some + shifts).transpose(1, 0, 2).reshape(3, -1) for some in (points, surface))
    point, triangle, lead = hits(rays, vertices, corners, -_OVERLAP)

    frontmost = np.full(rays.shape[1], -np.inf)
    np.maximum.at(frontmost, point, lead)
    is_seen = lead == frontmost[point]
    point, corners = point[is_seen], corners[:, triangle[is_seen]]
    a, b, c = vertices.T[corners]
    normals = cross(b - a, c - a)
    found, vertex = np.full(len(frontmost), np.inf), np.zeros(len(frontmost), int)
    found[point] = np.where(np.abs(normals[:, 2]) > _EDGE_ON * length(normals), -lead[is_seen], np.inf)
    vertex[point] = corners[0] // count
    return found.reshape(-1, count), vertex.reshape(-1, count)
