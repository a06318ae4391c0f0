"""A square picture of some triangles that knows which point of them each pixel shows."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy import ndimage, sparse

from ..geometry import mesh
from ..geometry.camera import Camera
from ..geometry.raster import rasterize
from ..model.arrays import Floats, Ints
from .paint import CLAY, Paint, Spot


class Picture:
    """Of `points` that are (across, up, nearness), from `-half` to `half`. Images are by column, then row upwards.

    triangle: per pixel, the one in view, or -1. `nearness` is -inf there.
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
        """The nearest pixels, as an index into an image."""
        pixels = np.clip(np.rint(self.in_pixels(places)), 0, self.size - 1).astype(int)
        return pixels[..., 0], pixels[..., 1]

    def places(self) -> Floats:
        """(size, size, 2) where each pixel is."""
        steps = np.linspace(-self.half, self.half, self.size)
        return np.stack(np.meshgrid(steps, steps, indexing="ij"), axis=-1)

    def colours(self, paint: Paint) -> Floats:
        image = np.full((self.size, self.size, 3), CLAY)
        image[self.is_covered] = paint.at(self.triangle[self.is_covered], self.weights[self.is_covered])
        return image

    def spot(self, paint: Paint, pixel: tuple[np.intp, ...]) -> Spot:
        assert paint.corners is not None
        triangle = self.triangle[pixel]
        corners = paint.corners[3 * triangle + np.arange(3)]
        return sparse.csr_matrix(self.weights[pixel][None]) @ corners, paint.parents[triangle]

    def blend(self, values: Floats) -> Floats:
        """An image of the points' (p, c) values. Where nothing is in view it has those of the nearest that is."""
        nearest = self.nearest_covered
        corners = self.triangles[self.triangle[nearest]].reshape(-1, 3)
        mixes = mesh.weighted_rows(corners, self.weights[nearest], len(values))
        return np.asarray(mixes @ values).reshape(self.size, self.size, -1)

    @cached_property
    def nearest_covered(self) -> tuple[Ints, ...]:
        return tuple(ndimage.distance_transform_edt(~self.is_covered, return_distances=False, return_indices=True))

    def read(self, image: Floats, places: Floats) -> Floats:
        """A (size, size, c) image at (..., 2) places, between its pixels."""
        pixels = np.moveaxis(self.in_pixels(places), -1, 0)
        layers = [ndimage.map_coordinates(layer, pixels, order=1, mode="nearest") for layer in np.moveaxis(image, 2, 0)]
        return np.stack(layers, axis=-1)

    def surface_at(self, places: Floats) -> Floats:
        """(k, 2) places with their nearness."""
        return np.asarray(np.c_[places, self.read(self.nearness[self.nearest_covered][..., None], places)])

    def triangles_at(self, places: Floats) -> Ints:
        return np.asarray(self.triangle[self.nearest_covered][self.pixels_at(places)])

    def weights_in(self, triangles: Ints, places: Floats) -> Floats:
        """The corner weights of `places` in `triangles`, which they may lie outside."""
        flat = self.points[self.triangles[triangles], :2] - places[..., None, :]
        after, before = np.roll(flat, -1, axis=-2), np.roll(flat, 1, axis=-2)
        areas = after[..., 0] * before[..., 1] - after[..., 1] * before[..., 0]
        return np.asarray(areas / areas.sum(axis=-1, keepdims=True))
