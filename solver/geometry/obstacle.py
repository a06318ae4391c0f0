"""A hard surface that other points are kept outside of."""

from __future__ import annotations

import numpy as np
from scipy.ndimage import maximum_filter

from ..model.arrays import Floats, Ints
from . import mesh
from .fields import product
from .raster import depth_image
from .vectors import mask_of, unit

_PIXELS, _MARGIN = 48, 4
_STEEPEST = 4  # A blunted surface falls away no more steeply, or a point beside its edge would be in or out by chance.
_STANDS_OUT = 0.03  # in face sizes: a vertex this far outside the image is a tip that the pixels missed


class Obstacle:
    """A surface, stored as a radial depth map: its greatest distance from a `centre` behind it in each direction.

    `points` are (n, 3) and `triangles` (m, 3). The rows of the (3, 3) `axes` are across, up and out; scaling one down
    makes a long surface rounder. `blunting` widens sharp tips by that many pixels, so that they cannot slip between the
    points that are tested. Triangles more than `widest` radians from the outward axis are left out.
    """

    def __init__(
        self, points: Floats, triangles: Ints, centre: Floats, axes: Floats, blunting: int = 0, widest: float = 2.0
    ) -> None:
        self.centre, self.axes = centre.astype(np.float32), axes.astype(np.float32)
        spherical = self._spherical(points)
        triangles = triangles[mesh.within(np.abs(spherical[:2]).max(axis=0) < widest, triangles)]
        used = spherical[:2, mask_of(triangles, len(points))] if len(triangles) else np.zeros((2, 1), np.float32)
        self._step = (np.ptp(used, axis=1, keepdims=True) + np.float32(1e-6)) / (_PIXELS - 1 - 2 * _MARGIN)
        self._low = used.min(axis=1, keepdims=True) - _MARGIN * self._step
        spherical[:2] = (spherical[:2] - self._low) / self._step
        radii = np.maximum(depth_image(spherical.T, triangles, _PIXELS), 0).astype(np.float32)
        if blunting:  # the tip of a fang can lie between the pixels' centres
            window = 2 * blunting + 1
            *place, distance = spherical[:, mask_of(triangles, len(points))]
            pixel = tuple(np.rint(place).astype(np.intp))
            np.maximum.at(radii, pixel, distance * (distance > maximum_filter(radii, window)[pixel] + _STANDS_OUT))
            radii = _sloped(maximum_filter(radii, window), _STEEPEST * radii.max() * self._step[:, 0])
        self._radii = radii.ravel()

    def _spherical(self, points: Floats) -> Floats:
        """Return the (3, k) azimuth, elevation and distance of (k, 3) points."""
        x, y, z = product(self.axes, (points - self.centre).T)
        flat = x * x + z * z
        return np.array([np.arctan2(x, z), np.arctan2(y, np.sqrt(flat)), np.sqrt(flat + y * y)])

    def clearance(self, points: Floats) -> Floats:
        """Return how far each of (k, 3) points is outside the surface, along its ray from the centre."""
        spherical = self._spherical(points)
        place = np.clip((spherical[:2] - self._low) / self._step, 0, _PIXELS - 1.001)
        whole = np.floor(place)
        (s, t), pixel = place - whole, (whole[0] * _PIXELS + whole[1]).astype(np.intp)
        a, b, c, d = (self._radii[step:].take(pixel) for step in (0, 1, _PIXELS, _PIXELS + 1))
        near, far = a + t * (b - a), c + t * (d - c)
        return np.asarray(spherical[2] - near - s * (far - near))

    def outward(self, points: Floats) -> Floats:
        """Return the (k, 3) gradients of the distance from the centre, along which clearance grows."""
        return np.asarray(unit((points - self.centre) @ self.axes.T) @ self.axes)


def _sloped(image: Floats, slopes: Floats) -> Floats:
    """Raise a square image until it falls by at most the (2,) `slopes` from one pixel to the next."""
    for slope in slopes:
        ramp = slope * np.arange(len(image), dtype=np.float32)[:, None]
        for _ in range(2):
            image = (np.maximum.accumulate(image + ramp) - ramp)[::-1]
        image = image.T
    return image
