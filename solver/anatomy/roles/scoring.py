"""Multinomial logistic regression on named features. `python -m tools.roles` fits the weights in `weights.json`."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import softmax

from ...model.arrays import Bools, Floats, Ints

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
BIAS = "bias"
_NARROW_MARGIN = 0.3  # the best class is in doubt if its probability leads the next by less than this

Features = Mapping[str, Floats]  # each feature's (candidates,) values


@dataclass(frozen=True, eq=False)
class Scores:
    """`probabilities` are (candidates, classes)."""

    probabilities: Floats

    @classmethod
    def of(cls, features: Features, weights: Mapping[str, list[float]]) -> Scores:
        """`weights` has one number for each class, under each feature's name and under `BIAS`."""
        logits = sum(np.outer(values, weights[name]) for name, values in features.items()) + np.array(weights[BIAS])
        return cls(softmax(logits, axis=1))

    @property
    def best(self) -> Ints:
        return np.asarray(self.probabilities.argmax(axis=1))

    @property
    def in_doubt(self) -> Bools:
        second, first = np.sort(self.probabilities, axis=1)[:, -2:].T
        return np.asarray(first - second < _NARROW_MARGIN)


@cache
def fitted_weights(model: str) -> dict[str, list[float]]:
    return dict(json.loads(WEIGHTS_FILE.read_text("utf-8"))[model])
