"""Fits a perceptron with one hidden layer, by Adam with weight decay and dropout."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from expression_transfer.solver.geometry.fields import product
from expression_transfer.solver.model.arrays import Bools, Floats

_BATCH = 512
_RATE, _DECAY, _MOMENTA = 3e-3, 0.1, (0.9, 0.99)
_KEPT_FEATURES = 0.5  # Each step sees this share of the features, so that no output relies on a few of them.


@dataclass(frozen=True, eq=False)
class Examples:
    """(n, f) `features`, (n, t) `targets`, and the (n, t) `weights` of the targets' errors.

    An output that `is_chance` (t,) is a logit, and is fitted by cross-entropy. The others are fitted by least squares.
    """

    features: Floats
    targets: Floats
    weights: Floats
    is_chance: Bools


def fit(examples: Examples, chances: Floats, units: int, steps: int) -> tuple[Floats, Floats]:
    """Return the (f + 1, units) and (units + 1, t) layers, biases last. Rows are drawn by (n,) `chances`."""
    random, count = np.random.default_rng(0), examples.features.shape[1]
    batches = random.choice(len(chances), (steps, _BATCH), p=chances / chances.sum())
    some = batches[:20].ravel()
    mean, spread = (measure(examples.features[some].astype(np.float32), axis=0) for measure in (np.mean, np.std))
    prior = np.average(examples.targets[some], axis=0, weights=examples.weights[some].astype(float) + 1e-9)
    prior[examples.is_chance] = np.log(prior[examples.is_chance])
    shapes = (count, units), (units, len(prior))
    first, second = (random.normal(0, 0.3 / np.sqrt(shape[0]), shape).astype(np.float32) for shape in shapes)
    parameters = [first, first_bias := np.zeros(units, np.float32), second, second_bias := prior.astype(np.float32)]
    moments = [np.zeros((2, *each.shape), np.float32) for each in parameters]
    for step, batch in enumerate(batches, 1):
        gains = (random.random(count) < _KEPT_FEATURES) / (_KEPT_FEATURES * spread)
        inputs = examples.features[batch].astype(np.float32)
        inputs -= mean
        gains = gains.astype(np.float32)[:, None]
        hidden = np.maximum(product(inputs, first * gains) + first_bias, 0)
        outputs = product(hidden, second) + second_bias
        errors = np.where(examples.is_chance, expit(outputs), outputs) - examples.targets[batch]
        errors *= examples.weights[batch]
        behind = product(errors, second.T) * (hidden > 0)
        slopes = product(inputs.T, behind) * gains, behind.sum(axis=0), product(hidden.T, errors), errors.sum(axis=0)
        rate = np.float32(_RATE * min(step / 50, 1 - step / steps))
        for values, slope, (average, square) in zip(parameters, slopes, moments, strict=True):
            average += (1 - _MOMENTA[0]) * (slope - average)
            square += (1 - _MOMENTA[1]) * (slope * slope - square)
            values -= rate * (average / (np.sqrt(square) + 1e-8) + _DECAY * (values.ndim - 1) * values)
    first = first / spread[:, None]
    return np.vstack([first, first_bias - mean @ first]), np.vstack([second, second_bias])
