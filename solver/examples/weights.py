"""Estimates how an artist mixed each example from the keys.

An example's motion says how much of each transferred key it holds. That leaves open whether the artist's jaw key is
smaller than ours, or has a lower weight. What the examples have in common becomes the key's gain, and what sets one
example apart becomes its weight.
"""

from __future__ import annotations

import numpy as np
import scipy

from ..geometry.fields import travel
from ..model.arrays import Floats

# Neighbouring vertices are correlated, so a whole example counts as only this many measurements.
_MEASUREMENTS = 40
_SIGMA, _SIGMA_PER_WEIGHT = 0.15, 0.2  # A weight's standard deviation is the first, plus the second per unit of it.
_GAIN_SIGMA, _LEAST_GAIN, _SAFE_GAIN = 2.0, 0.15, 1.25
_LEAST_KEPT = (0.5, 0.6), (0.7, 0.0)  # At these largest usual weights, a key keeps these fractions of its motion.
_TAKES_PART = 0.1  # Only points that move by this fraction of the usual mix's largest motion are fitted.


def amounts(keys: Floats, example: Floats, usual: Floats, areas: Floats) -> Floats:
    """Fit the (keys,) weights of (points, 3, keys) motion to a (points, 3) example, with `usual` as the prior."""
    moved = np.sqrt(np.square(travel(keys)) @ np.square(usual))
    counts = areas * (moved > _TAKES_PART * moved.max())
    if not (rows := np.flatnonzero(counts)).size:
        return usual
    scales = np.sqrt(_MEASUREMENTS * counts[rows] / counts.sum())[:, None] / moved.max()
    seen = (keys[rows] * scales[..., None]).reshape(-1, len(usual))
    precision = _precision(usual)
    lower = np.linalg.cholesky(seen.T @ seen + np.diag(precision))
    rhs = seen.T @ (example[rows] * scales).ravel() + precision * usual
    return np.asarray(scipy.optimize.nnls(lower.T, np.linalg.solve(lower, rhs))[0])


def gains(found: Floats, usual: Floats) -> Floats:
    """Return the (keys,) ratios of the artist's keys to ours, given the (examples, keys) `amounts`."""
    weighted, prior = _precision(usual) * usual, _GAIN_SIGMA**-2
    fitted = ((weighted * found).sum(axis=0) + prior) / ((weighted * usual).sum(axis=0) + prior)
    # An artist's vowel may be as far as the mouth can go, so a key grows much only if an example goes as far.
    return np.asarray(np.clip(fitted, _LEAST_GAIN, (found * (usual > 0)).max(axis=0, initial=_SAFE_GAIN)))


def restored(keys: Floats, changes: Floats, usual: Floats, areas: Floats) -> Floats:
    """Return the (keys,) fraction of each key to add back after the (points, 3, keys) `changes`.

    Emotions without a squint do not show that the character cannot squint. So a key that is a minor part of every
    example keeps most of its motion.
    """
    sizes, along = (np.einsum("n,nak,nak->k", areas, keys, field) for field in (keys, changes))
    return np.asarray((np.interp(usual.max(axis=0), *_LEAST_KEPT) - 1 - along / (sizes + 1e-30)).clip(0), np.float32)


def _precision(usual: Floats) -> Floats:
    return np.asarray((_SIGMA + _SIGMA_PER_WEIGHT * usual) ** -2.0)
