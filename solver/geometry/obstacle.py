"""A hard surface that other points are kept outside of."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats, Ints
from .raster import depth_image
from .vectors import unit

_PIXELS = 48


class Obstacle:
    """A surface of any shape, as its distance from a centre behind it in each direction.

    `axes` are rows across, up and out. A shorter row squashes a long surface round. `blunting`
    widens sharp tips by that many pixels, so that they cannot slip between the points tested. What lies more than
    `widest` radians to the side is left out.
    """

    def __init__(
        self, points: Floats, triangles: Ints, centre: Floats, axes: Floats, blunting: int = 0, widest: float = 2.0
    ) -> None:
        self.centre, self.axes = centre, axes
        chart = self._chart(points)
        triangles = triangles[(np.abs(chart[:, :2]).max(axis=1) < widest)[triangles].all(axis=1)]
        used = chart[triangles.ravel(), :2] if len(triangles) else np.zeros((1, 2))
        self._step = (np.ptp(used, axis=0) + 1e-6) / (_PIXELS - 9)
        self._low = used.min(axis=0) - 4 * self._step
        chart[:, :2] = (chart[:, :2] - self._low) / self._step
        radii = np.maximum(depth_image(chart, triangles, _PIXELS), 0)
        for axis in (0, 1) * blunting:
            radii = np.maximum(radii, np.maximum(np.roll(radii, 1, axis), np.roll(radii, -1, axis)))
        self._radii = radii.ravel()

    def _chart(self, points: Floats) -> Floats:
        """Azimuth, elevation and distance."""
        x, y, z = (self.axes @ (points - self.centre).T).astype(np.float32)
        flat = x * x + z * z
        return np.array([np.arctan2(x, z), np.arctan2(y, np.sqrt(flat)), np.sqrt(flat + y * y)]).T

    def clearance(self, points: Floats) -> Floats:
        """How far outside the surface each point is."""
        chart = self._chart(points)
        place = np.clip((chart[:, :2] - self._low) / self._step, 0, _PIXELS - 1.001)
        whole = place.astype(int)
        (s, t), pixel, radii = (place - whole).T, whole[:, 0] * _PIXELS + whole[:, 1], self._radii
        near = radii[pixel] * (1 - t) + radii[pixel + 1] * t
        far = radii[pixel + _PIXELS] * (1 - t) + radii[pixel + _PIXELS + 1] * t
        return np.asarray(chart[:, 2] - near * (1 - s) - far * s)

    def outward(self, points: Floats) -> Floats:
        """The gradient of the distance from the centre, along which clearance grows."""
        return np.asarray(unit((points - self.centre) @ self.axes.T) @ self.axes)
