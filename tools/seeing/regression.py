"""Logistic regression with a ridge, for a few features."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from expression_transfer.solver.model.arrays import Floats

_NEWTON_STEPS = 12


def logistic(features: Floats, targets: Floats, weights: Floats, ridge: float) -> Floats:
    """Return (f + 1, 1) weights, the bias last, for (n, f) features, (n,) targets from 0 to 1 and (n,) row weights."""
    rows, shares = np.c_[features, np.ones(len(features))], weights / weights.sum()
    penalty, fitted = np.diag(np.r_[np.full(features.shape[1], ridge), 0]), np.zeros(rows.shape[1])
    for _ in range(_NEWTON_STEPS):
        chances = expit(rows @ fitted)
        slope = rows.T @ (shares * (chances - targets)) + penalty @ fitted
        fitted -= np.linalg.solve((rows.T * shares * chances * (1 - chances)) @ rows + penalty, slope)
    return fitted[:, None]
