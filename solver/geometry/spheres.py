"""Fits a sphere or an ellipsoid to (n, 3) points."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats
from .vectors import length

_FLATTEST = 6  # the largest ratio of an ellipsoid's longest axis to its shortest. A flatter shape is a card
_OFF_ELLIPSOID = 0.2  # the largest median residual of the ellipsoid's equation


def fit_sphere(points: Floats) -> tuple[Floats, float]:
    """Return the centre and the radius. The least squares are reweighted, so that outliers count for little."""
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
    """Return the centre c and the matrix Q of `(p - c)' Q (p - c) = 1`, or None if no ellipsoid fits."""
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
