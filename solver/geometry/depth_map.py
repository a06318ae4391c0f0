"""Tells which points a surface hides from a camera, by looking them up in a picture of its depth."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats, Ints
from .camera import Camera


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
