"""The sphere or the ellipsoid through some points."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats
from .vectors import length

_FLATTEST = 6  # an ellipsoid's longest axis per its shortest: a flatter one is a card
_OFF_ELLIPSOID = 0.2  # the median error in a point's squared radius, as a share of it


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


def fit_ellipsoid(points: Floats) -> tuple[Floats, Floats] | None:
    """Its centre c and the matrix Q of `(p - c)' Q (p - c) = 1`, or None if the points lie on no ellipsoid."""
    middle = points.mean(axis=0)
    local = points - middle
    rows = np.c_[(local[:, :, None] * local[:, None]).reshape(-1, 9), -2 * local]
    fit = np.linalg.lstsq(rows, np.ones(len(rows)), rcond=None)[0]
    form = fit[:9].reshape(3, 3)
    least, _, most = np.linalg.eigvalsh(form)
    if least * _FLATTEST**2 <= abs(most) or np.median(np.abs(rows @ fit - 1)) > _OFF_ELLIPSOID:
        return None
    centre = np.linalg.solve(form, fit[9:])
    return middle + centre, form / (1 + centre @ fit[9:])
