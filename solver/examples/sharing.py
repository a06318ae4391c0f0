"""Distributes the difference between the examples and their mixes over the keys (after Li, Weise and Pauly, 2010).

At each point, with W the (examples, keys) weights and r each example's residual over its mix, the changes d

    minimise    sum_k |d_k|^2 / s_k  +  sum_j |(W d - r)_j|^2 / n_j,        so        d = S W' (W S W' + N)^-1 r.

A key's variance s_k is its own squared motion there, so the jaw takes what differs at the chin, and a pucker what
differs at the lips. The noise n_j lets examples disagree without setting keys of small weight against each other.
"""

from __future__ import annotations

import numpy as np

from ..geometry.fields import travel
from ..geometry.vectors import dot, scattered
from ..model.arrays import Bools, Floats

# An example's noise is this fraction of its variance, and each of its weights has this standard deviation.
_NOISE, _WEIGHT_NOISE = 0.08, 0.1
_LEAST_NOISE = 1e-6  # In face sizes squared. Nothing is learnt where no key has any variance.
# An artist's key may move more skin than ours. So a key's variance gains the first fraction of its largest motion, up
# to the second value, in face sizes, from its core. The core is where it moves by more than the last fraction.
_BEYOND, _REACH, _CORE = 0.2, 0.45, 0.25
_CORE_POINTS = 40
_SATURATION = 3  # This sets how quickly that gain levels off towards the core.
_CHUNK = 20_000  # This many points are solved at a time.


def key_variances(keys: Floats, points: Floats, is_soft: Bools) -> Floats:
    """Return the (points, keys) s of (points, 3, keys) motion. Where `is_soft`, it extends beyond the motion."""
    moved, points = travel(keys), (points / _REACH).astype(np.float32)
    squares = dot(points, points)
    for key in moved.T:
        if largest := key.max():
            core = points[scattered(np.flatnonzero(key > _CORE * largest), points, _CORE_POINTS)]
            near = np.exp(2 * core @ points.T - squares - dot(core, core)[:, None]).sum(axis=0)
            key += _BEYOND * largest * is_soft * np.tanh(_SATURATION * near / near.max())
    return np.asarray(np.square(moved))


def distributed(residuals: Floats, weights: Floats, variances: Floats, others: Floats) -> Floats:
    """Return the (points, 3, keys) d, given the (points, 3, examples) r, W and s.

    `others` has the (examples, keys) weights of keys that are in an example by accident, and so add to its noise.
    """
    changes = np.empty((len(residuals), 3, weights.shape[1]), np.float32)
    pairs, own = np.einsum("ik,jk->kij", weights, weights), np.arange(len(weights))
    noise = (_NOISE * np.square(weights) + _WEIGHT_NOISE**2 * (weights > 0) + np.square(others)).T
    for start in range(0, len(residuals), _CHUNK):
        rows = slice(start, start + _CHUNK)
        covariances = np.tensordot(variances[rows], pairs, 1)
        covariances[:, own, own] += variances[rows] @ noise + _LEAST_NOISE
        solved = np.linalg.solve(covariances, residuals[rows].transpose(0, 2, 1))
        changes[rows] = variances[rows, None] * (solved.transpose(0, 2, 1) @ weights)
    return changes
