"""Linear and logistic regression with a ridge, for several subsets of the rows at once."""

from __future__ import annotations

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit

from expression_transfer.solver.geometry.fields import product
from expression_transfer.solver.model.arrays import Floats

_ITERATIONS = 40


def _standardised(features: Floats) -> tuple[Floats, Floats]:
    """Return the (n, f + 1) standardised features with a column of ones, and the matrix that takes weights back."""
    count = features.shape[1]
    mean, spread = features[::7].mean(axis=0, dtype=np.float32), features[::7].astype(np.float32).std(axis=0)
    rows = np.ones((len(features), count + 1), np.float32)
    rows[:, :-1] = features
    rows[:, :-1] -= mean
    rows[:, :-1] /= spread
    back = np.diag(np.r_[1 / spread, 1])
    back[-1, :-1] = -mean / spread
    return rows, back


def _penalties(count: int, ridge: float) -> Floats:
    return np.r_[np.full(count - 1, ridge), 1e-9]


def linear(features: Floats, targets: Floats, weights: Floats, ridge: float) -> Floats:
    """Return (s, f + 1, t) for (n, f) features, (n, t) targets, and (n, s) weights of the rows in each of s fits."""
    rows, back = _standardised(features)
    fits = []
    for shares in (weights / weights.sum(axis=0)).T:
        weighted = rows * shares[:, None].astype(np.float32)
        gram = product(weighted.T, rows) + np.diag(_penalties(len(back), ridge))
        fits.append(back @ linalg.solve(gram, product(weighted.T, targets), assume_a="sym"))
    return np.array(fits)


def logistic(features: Floats, targets: Floats, weights: Floats, ridge: float) -> Floats:
    """The same for targets from 0 to 1, by L-BFGS in coordinates in which the features are uncorrelated."""
    rows, back = _standardised(features)
    shape = (len(back), weights.shape[1], targets.shape[1])
    shares = (weights / weights.sum(axis=0)).astype(np.float32)[:, :, None]
    targets, penalties = targets.astype(np.float32)[:, None], _penalties(len(back), ridge)[:, None]
    prior = (shares * targets).sum(axis=0)
    some = rows[:: len(rows) // 20_000 + 1]
    curvature = product(some.T, some) * prior.mean() / 2 / len(some) + np.diag(penalties[:, 0])
    whitening = linalg.inv(linalg.cholesky(curvature)).astype(np.float32)
    start = np.zeros(shape, np.float32).reshape(len(back), -1)
    start[-1] = np.log(prior / (1 - prior)).ravel()

    def matrix_at(step: Floats) -> Floats:
        return np.asarray(start + product(whitening, step.reshape(len(back), -1)))

    def loss(step: Floats) -> tuple[float, Floats]:
        matrix = matrix_at(step)
        logits = product(rows, matrix).reshape(-1, *shape[1:])
        chances = expit(logits)
        softplus = np.maximum(logits, 0) - np.log(np.maximum(chances, 1 - chances))
        value = (shares * (softplus - targets * logits)).sum(dtype=float) + (penalties * matrix**2).sum() / 2
        slope = product(rows.T, (shares * (chances - targets)).reshape(len(rows), -1)) + penalties * matrix
        return float(value), product(whitening.T, slope).ravel().astype(float)

    best = optimize.minimize(loss, np.zeros(start.size), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    return np.asarray((back @ matrix_at(best.x)).reshape(shape).swapaxes(0, 1))
