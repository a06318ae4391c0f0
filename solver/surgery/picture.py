"""A square orthographic render that records which triangle, and where in it, each pixel shows."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import ndimage

from ..geometry import mesh
from ..geometry.camera import Camera
from ..geometry.raster import rasterize
from ..model.arrays import Floats, Ints
from ..model.evidence import CLAY
from .paint import Paint, Spot


class SurfacePicture:
    """A render of (n, 3) `points` given as (right, up, nearness), from `-half` to `half` on the first two axes.

    Images are indexed by column, then by row from the bottom. `triangle` is each pixel's visible triangle, or -1, and
    `weights` its barycentric weights. `nearness` is -inf on empty pixels.
    """

    def __init__(self, points: Floats, triangles: Ints, half: float, size: int) -> None:
        self.points, self.triangles, self.half, self.size = points, triangles, half, size
        # The outermost pixels lie on the view's edges, so `size` pixels span `size - 1` steps.
        camera = Camera(np.zeros(3), np.eye(3), half, size - 1)
        self.pixel, self.in_pixels = camera.pixel, camera.view_to_pixels
        found = rasterize(
            np.c_[self.in_pixels(points), points[:, 2]], triangles, np.zeros(2, int), np.full(2, size - 1)
        )
        self.triangle, self.nearness = (
            found.image(found.triangles, size, -1),
            found.image(found.nearness, size, -np.inf),
        )
        self.weights = found.image(found.weights.astype(float), size, 0)
        self.is_covered = self.triangle >= 0

    def pixels_at(self, places: Floats) -> tuple[Ints, Ints]:
        """Return the pixels nearest to (..., 2) positions, as an index into an image."""
        pixels = np.clip(np.rint(self.in_pixels(places)), 0, self.size - 1).astype(int)
        return pixels[..., 0], pixels[..., 1]

    def places(self) -> Floats:
        """Return the (size, size, 2) position of each pixel."""
        steps = np.linspace(-self.half, self.half, self.size)
        return np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1)

    def colours(self, paint: Paint) -> Floats:
        image = np.full((self.size, self.size, 3), CLAY)
        image[self.is_covered] = paint.at(self.triangle[self.is_covered], self.weights[self.is_covered])
        return image

    def spot(self, paint: Paint, pixel: tuple[np.intp, ...]) -> Spot:
        """Return the surface point that a pixel shows."""
        return paint.spot(self.triangle[pixel], self.weights[pixel])

    def blend(self, values: Floats) -> Floats:
        """Interpolate (n, c) point values to a (size, size, c) image. Empty pixels copy the nearest covered one."""
        nearest = self.nearest_covered
        corners = self.triangles[self.triangle[nearest]].reshape(-1, 3)
        mixes = mesh.weighted_rows(corners, self.weights[nearest], len(values))
        return np.asarray(mixes @ values).reshape(self.size, self.size, -1)

    @cached_property
    def nearest_covered(self) -> tuple[Ints, ...]:
        return tuple(ndimage.distance_transform_edt(~self.is_covered, return_distances=False, return_indices=True))

    def read(self, image: Floats, places: Floats) -> Floats:
        """Sample a (size, size, c) image bilinearly at (..., 2) positions."""
        pixels = np.moveaxis(self.in_pixels(places), -1, 0)
        layers = [ndimage.map_coordinates(layer, pixels, order=1, mode="nearest") for layer in np.moveaxis(image, 2, 0)]
        return np.stack(layers, axis=-1)

    def surface_at(self, places: Floats) -> Floats:
        """Return the (k, 3) points of the visible surface at (k, 2) positions."""
        return np.asarray(np.c_[places, self.read(self.nearness[self.nearest_covered][..., None], places)])

    def triangles_at(self, places: Floats) -> Ints:
        return np.asarray(self.triangle[self.nearest_covered][self.pixels_at(places)])

    def weights_in(self, triangles: Ints, places: Floats) -> Floats:
        """Return the (..., 3) barycentric weights of (..., 2) positions in `triangles`, extrapolated if outside."""
        flat = self.points[self.triangles[triangles], :2] - places[..., None, :]
        after, before = np.roll(flat, -1, axis=-2), np.roll(flat, 1, axis=-2)
        areas = after[..., 0] * before[..., 1] - after[..., 1] * before[..., 0]
        return np.asarray(areas / areas.sum(axis=-1, keepdims=True))
