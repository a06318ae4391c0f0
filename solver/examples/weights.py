"""Estimates how an artist mixed each example from the keys.

An example's motion says how much of each transferred key is in it. That leaves open whether the artist's jaw is
smaller than ours, or is opened less. What examples have in common is put down to the key, as its gain, and what sets
one apart to its weight.
"""

from __future__ import annotations

import numpy as np
from scipy.optimize import nnls

from ..geometry.fields import travel
from ..model.arrays import Floats

# Neighbouring vertices tell the same, so a whole example counts as only this many measurements.
_MEASUREMENTS = 40
_DOUBT, _DOUBT_PER_WEIGHT = 0.15, 0.2  # the standard deviation of a weight about its usual value
_GAIN_DOUBT, _LEAST_GAIN, _SAFE_GAIN = 2.0, 0.15, 1.25
_LEAST_KEPT = (0.5, 0.6), (0.7, 0.0)  # at these largest usual weights, these shares of a key
_TAKES_PART = 0.1  # of the usual mix's largest motion


def amounts(keys: Floats, example: Floats, usual: Floats, areas: Floats) -> Floats:
    """How much of each key of the (points, 3, keys) field is in the (points, 3) example, near the `usual` weights."""
    moved = np.sqrt(np.square(travel(keys)) @ np.square(usual))
    counts = areas * (moved > _TAKES_PART * moved.max())
    if not (rows := np.flatnonzero(counts)).size:
        return usual
    scales = np.sqrt(_MEASUREMENTS * counts[rows] / counts.sum())[:, None] / moved.max()
    seen = (keys[rows] * scales[..., None]).reshape(-1, len(usual))
    firmness = _firmness(usual)
    lower = np.linalg.cholesky(seen.T @ seen + np.diag(firmness))
    pull = seen.T @ (example[rows] * scales).ravel() + firmness * usual
    return np.asarray(nnls(lower.T, np.linalg.solve(lower, pull))[0])


def gains(found: Floats, usual: Floats) -> Floats:
    """Per key, the artist's size of it over ours, from the (examples, keys) amounts."""
    weighted, doubt = _firmness(usual) * usual, _GAIN_DOUBT**-2
    fitted = ((weighted * found).sum(axis=0) + doubt) / ((weighted * usual).sum(axis=0) + doubt)
    # An artist's vowel may be as far as the mouth can go, so a key grows much only if an example goes as far.
    return np.asarray(np.clip(fitted, _LEAST_GAIN, (found * (usual > 0)).max(axis=0, initial=_SAFE_GAIN)))


def restored(keys: Floats, changes: Floats, usual: Floats, areas: Floats) -> Floats:
    """Per key, how much of it to add back after the `changes`.

    Emotions with no squint in them do not say that the character cannot squint. So a key that is a minor part of every
    example keeps most of its motion.
    """
    sizes, along = (np.einsum("n,nak,nak->k", areas, keys, field) for field in (keys, changes))
    return np.asarray((np.interp(usual.max(axis=0), *_LEAST_KEPT) - 1 - along / (sizes + 1e-30)).clip(0), np.float32)


def _firmness(usual: Floats) -> Floats:
    return np.asarray((_DOUBT + _DOUBT_PER_WEIGHT * usual) ** -2.0)
