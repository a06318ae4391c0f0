"""The sphere through some points."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats
from .vectors import length


def fit_sphere(points: Floats) -> tuple[Floats, float]:
    """Centre and radius by least squares, fitted again with less heed to points that lie off it."""
    middle = points.mean(axis=0)
    points, weights = points - middle, np.ones(len(points))
    for _ in range(3):
        rows = np.c_[2 * points, np.ones(len(points))] * weights[:, None]
        centre = np.linalg.lstsq(rows, (points**2).sum(axis=1) * weights, rcond=None)[0][:3]
        reach = length(points - centre)
        radius = float(np.median(reach))
        weights = 1 / (np.abs(reach - radius) + 0.01 * radius + 1e-12)
    return middle + centre, radius
