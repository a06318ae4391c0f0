"""Shares out what the examples do and their mixes do not, among the keys (after Li, Weise and Pauly, 2010).

At each point, with W the (examples, keys) weights and r what each example has beyond its mix, the changes d

    minimise    sum_k |d_k|^2 / s_k  +  sum_j |(W d - r)_j|^2 / n_j,        so        d = S W' (W S W' + N)^-1 r.

A key's share s_k is its own squared motion there, so the jaw takes what differs at the chin, and a pucker what differs
at the lips. The noise n_j lets examples disagree without setting keys of small weight against each other.
"""

from __future__ import annotations

import numpy as np

from ..geometry.fields import travel
from ..geometry.vectors import dot, evenly
from ..model.arrays import Floats

# An example may be off by this share of its own variance, and each of its weights by this much: so a sound with a
# twentieth of a jaw in it says next to nothing about the jaw.
_NOISE, _WEIGHT_NOISE = 0.08, 0.1
_LEAST_NOISE = 1e-6  # in face sizes squared: where no key has a share, nothing is learnt
# An artist's key may move more skin than ours: as if ours moved it by this share of its largest motion, up to this many
# face sizes from where it moves by more than the last.
_BEYOND, _REACH, _CORE = 0.2, 0.45, 0.25
_CORE_POINTS = 40
_SATURATION = 3  # how steeply that share levels off towards the core
_CHUNK = 20_000  # points


def shares(keys: Floats, points: Floats, is_soft: Floats) -> Floats:
    """(points, keys) s, which reaches past a key's own motion on what `is_soft`."""
    moved, points = travel(keys), (points / _REACH).astype(np.float32)
    squares = dot(points, points)
    for key in moved.T:
        if largest := key.max():
            core = points[evenly(np.flatnonzero(key > _CORE * largest), _CORE_POINTS)]
            near = np.exp(2 * core @ points.T - squares - dot(core, core)[:, None]).sum(axis=0)
            key += _BEYOND * largest * is_soft * np.tanh(_SATURATION * near / near.max())
    return np.asarray(np.square(moved))


def shared_out(residuals: Floats, weights: Floats, variances: Floats, others: Floats) -> Floats:
    """The field d of the keys, from the field r of the examples, W and s.

    `others` are the weights of keys that are in an example only by the way, and so add to its noise.
    """
    changes = np.empty((len(residuals), 3, weights.shape[1]), np.float32)
    pairs, own = np.einsum("ik,jk->kij", weights, weights), np.arange(len(weights))
    doubts = (_NOISE * np.square(weights) + _WEIGHT_NOISE**2 * (weights > 0) + np.square(others)).T
    for start in range(0, len(residuals), _CHUNK):
        rows = slice(start, start + _CHUNK)
        covariances = np.tensordot(variances[rows], pairs, 1)
        covariances[:, own, own] += variances[rows] @ doubts + _LEAST_NOISE
        pulls = np.linalg.solve(covariances, residuals[rows].transpose(0, 2, 1))
        changes[rows] = variances[rows, None] * (pulls.transpose(0, 2, 1) @ weights)
    return changes
