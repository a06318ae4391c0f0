"""A hard surface that other points are kept outside of."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats, Ints
from . import mesh
from .fields import product
from .raster import depth_image
from .vectors import mask_of, unit

_PIXELS, _MARGIN = 48, 4
_STANDS_OUT = 0.03  # in face sizes: a vertex that is farther outside the image is a tip that it lacks


class Obstacle:
    """A surface of any shape, as its distance from a centre behind it in each direction.

    `axes` are rows across, up and out. A shorter row squashes a long surface round. `blunting`
    widens sharp tips by that many pixels, so that they cannot slip between the points tested. What lies more than
    `widest` radians to the side is left out.
    """

    def __init__(
        self, points: Floats, triangles: Ints, centre: Floats, axes: Floats, blunting: int = 0, widest: float = 2.0
    ) -> None:
        self.centre, self.axes = centre.astype(np.float32), axes.astype(np.float32)
        chart = self._chart(points)
        triangles = triangles[mesh.within(np.abs(chart[:2]).max(axis=0) < widest, triangles)]
        used = chart[:2, mask_of(triangles, len(points))] if len(triangles) else np.zeros((2, 1), np.float32)
        self._step = (np.ptp(used, axis=1, keepdims=True) + np.float32(1e-6)) / (_PIXELS - 1 - 2 * _MARGIN)
        self._low = used.min(axis=1, keepdims=True) - _MARGIN * self._step
        chart[:2] = (chart[:2] - self._low) / self._step
        radii = np.maximum(depth_image(chart.T, triangles, _PIXELS), 0).astype(np.float32)
        if blunting:  # the tip of a fang can lie between the pixels' centres
            *place, distance = chart[:, mask_of(triangles, len(points))]
            pixel = tuple(np.rint(place).astype(np.intp))
            np.maximum.at(radii, pixel, distance * (distance > _widened(radii, blunting)[pixel] + _STANDS_OUT))
        self._radii = _widened(radii, blunting).ravel()

    def _chart(self, points: Floats) -> Floats:
        """Rows of azimuth, elevation and distance."""
        x, y, z = product(self.axes, (points - self.centre).T)
        flat = x * x + z * z
        return np.array([np.arctan2(x, z), np.arctan2(y, np.sqrt(flat)), np.sqrt(flat + y * y)])

    def clearance(self, points: Floats) -> Floats:
        """How far outside the surface each point is."""
        chart = self._chart(points)
        place = np.clip((chart[:2] - self._low) / self._step, 0, _PIXELS - 1.001)
        whole = np.floor(place)
        (s, t), pixel = place - whole, (whole[0] * _PIXELS + whole[1]).astype(np.intp)
        a, b, c, d = (self._radii[step:].take(pixel) for step in (0, 1, _PIXELS, _PIXELS + 1))
        near, far = a + t * (b - a), c + t * (d - c)
        return np.asarray(chart[2] - near - s * (far - near))

    def outward(self, points: Floats) -> Floats:
        """The gradient of the distance from the centre, along which clearance grows."""
        return np.asarray(unit((points - self.centre) @ self.axes.T) @ self.axes)


def _widened(radii: Floats, pixels: int) -> Floats:
    for axis in (0, 1) * pixels:
        radii = np.maximum(radii, np.maximum(np.roll(radii, 1, axis), np.roll(radii, -1, axis)))
    return radii
