"""How far points are in front of a surface, in many poses at once."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats, Ints
from .rays import hits
from .vectors import cross, length

_OVERLAP = 1e-4  # of a triangle, so that no ray slips between two
_EDGE_ON = 0.2  # a triangle whose normal has less of this along the view is no ground to measure from


def heights(points: Floats, surface: Floats, triangles: Ints) -> tuple[Floats, Ints]:
    """(points, poses): along the third axis, above the frontmost triangle, and a vertex of that triangle.

    Beside the surface the height is infinite. `points` and the `surface`'s vertices are (n, 3, poses) positions.
    """
    count = points.shape[2]
    # A triangle whose corners are all off to the same side of the points is left out.
    sides = np.concatenate([surface[:, :2] < points[:, :2].min(axis=0), surface[:, :2] > points[:, :2].max(axis=0)], 1)
    a, b, c = np.packbits(sides, axis=1)[triangles.T, 0]
    drawn, pose = np.nonzero(a & b & c == 0)
    corners = triangles.T.take(drawn, axis=1) * count + pose
    # The poses are laid out in a square. Whole steps in double precision round nothing, so no pose affects another.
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
