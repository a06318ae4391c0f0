"""Tells whether points are under a surface, as seen along a view. The surface may have holes and loose pieces.

`heights` and `lowest_hits` cast rays, which suits few points. A `DepthMap` is drawn once and then read many times.
For a view from inside, use `obstacle.Obstacle`. With no view, use `closest.signed_distances`.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats, Ints
from .camera import Camera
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


def lowest_hits(points: Floats, vertices: Floats, triangles: Ints, up: int) -> Floats:
    """Return how far above each of (k, 3) points the lowest of the (m, 3) triangles is, along the axis `up`.

    The result is negative where that triangle is below the point, and infinite where the line meets none.
    """
    axes = [*(axis for axis in range(3) if axis != up), up]
    point, _, above = hits(points.T[axes], vertices.T[axes], triangles.T, 0)
    lowest = np.full(len(points), np.inf)
    np.minimum.at(lowest, point, above)
    return lowest


@dataclass(frozen=True, eq=False)
class DepthMap:
    """`nearness` is the surface's (size, size) depth in pixels, by column and then row, and -inf beside it."""

    camera: Camera
    nearness: Floats

    @classmethod
    def of(cls, camera: Camera, vertices: Floats, triangles: Ints) -> DepthMap:
        """Draw the (m, 3) triangles of (n, 3) vertices."""
        fragments = camera.draw(vertices, triangles)
        return cls(camera, fragments.image(fragments.nearness, camera.size, -np.inf))

    def heights(self, points: Floats) -> Floats:
        """Return how far each of (k, 3) points is in front of the surface: negative behind it, infinite beside it.

        A point outside the picture is compared with the nearest pixel on the picture's edge.
        """
        *place, nearness = self.camera.project(points).T
        column, row = np.rint(place).clip(0, self.camera.size - 1).astype(int)
        return np.asarray((nearness - self.nearness[column, row]) * self.camera.pixel)

    def surface_points(self) -> Floats:
        """Return the (k, 3) points of the surface that the pixels show."""
        is_covered = np.isfinite(self.nearness)
        return self.camera.unproject(np.c_[np.argwhere(is_covered), self.nearness[is_covered]])
