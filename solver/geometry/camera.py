"""The orthographic camera that every picture of a mesh is taken with.

View space has its origin at the camera's centre and keeps the mesh's units: x is right, y is up and z points at the
viewer. Pixel space is (column, row, nearness), all three in pixels, with row 0 at the bottom.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..model.arrays import Floats, Ints
from .fields import product
from .raster import Fragments, rasterize
from .vectors import unit


@dataclass(frozen=True, eq=False)
class Camera:
    """An orthographic camera with a square picture. It has no near or far plane.

    centre: (3,) the point that it looks at, which lands on pixel (size / 2, size / 2).
    axes:   (3, 3) orthonormal rows: right, up, and towards the viewer.
    half:   half of the picture's side, in the mesh's units.
    size:   the picture's side in pixels.
    """

    centre: Floats
    axes: Floats
    half: float
    size: int

    @classmethod
    def framing(cls, points: Floats, axes: Floats, size: int) -> Camera:
        """Return the camera whose view is the smallest cube along `axes` that holds the (n, 3) points."""
        local = points @ axes.T
        low, high = local.min(axis=0), local.max(axis=0)
        return cls((low + high) / 2 @ axes, axes, float((high - low).max()) / 2 + 1e-6, size)

    @property
    def pixel(self) -> float:
        """The side of one pixel, in the mesh's units."""
        return 2 * self.half / self.size

    @property
    def bounds(self) -> tuple[Ints, Ints]:
        """The column and row of the first pixel, and those of the last."""
        return np.zeros(2, int), np.full(2, self.size - 1)

    def orbited(self, yaw: float, pitch: float = 0.0) -> Camera:
        """Return this camera moved round its centre, `yaw` degrees to its right and then `pitch` degrees up."""
        (cos, cos_up), (sin, sin_up) = np.cos(np.radians([yaw, pitch])), np.sin(np.radians([yaw, pitch]))
        right, towards = np.array([cos, 0, -sin]), np.array([sin * cos_up, sin_up, cos * cos_up])
        return replace(self, axes=np.array([right, np.cross(towards, right), towards]) @ self.axes)

    def to_view(self, points: Floats) -> Floats:
        """Return (..., 3) points in view space."""
        return np.asarray((points - self.centre) @ self.axes.T)

    def from_view(self, points: Floats) -> Floats:
        """Return (..., 3) points of view space in the mesh's space."""
        return np.asarray(self.centre + points @ self.axes)

    def view_to_pixels(self, points: Floats) -> Floats:
        """Return the (..., 2) column and row of points in view space. A third coordinate is ignored."""
        return (points[..., :2] + self.half) / self.pixel

    def project(self, points: Floats) -> Floats:
        """Return (..., 3) points in pixel space, as float32."""
        return self.project_offsets(points - self.centre) + np.array([self.size / 2, self.size / 2, 0], np.float32)

    def project_offsets(self, offsets: Floats) -> Floats:
        """Return how far (..., 3) offsets move a point in pixel space, as float32."""
        return product(offsets.reshape(-1, 3), (self.axes / self.pixel).T).reshape(offsets.shape)

    def unproject(self, pixels: Floats) -> Floats:
        """Return (..., 3) points of pixel space in the mesh's space."""
        return self.from_view(pixels * self.pixel - (self.half, self.half, 0))

    def draw(self, vertices: Floats, triangles: Ints) -> Fragments:
        """Rasterize the (m, 3) triangles of (n, 3) vertices, whichever way they face."""
        return rasterize(self.project(vertices), triangles, *self.bounds)


def standing_axes(up: Floats) -> Floats:
    """Return a character's likeliest left, up and forward as (3, 3) rows, given only its (3,) `up`.

    Blender's characters mostly look along -Y with Z up, and glTF's along Z with Y up. X is their left in both.
    """
    up = unit(np.asarray(up, float))
    forward = unit(np.cross(np.eye(3)[int(abs(up[0]) > np.sqrt(0.5))], up))
    return np.array([np.cross(up, forward), up, forward])
