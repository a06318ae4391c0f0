"""Reads a picture: a small perceptron says from each patch's features what it shows. `tools/seeing` fits it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy.special import expit

from ..geometry.fields import product
from ..geometry.vectors import length
from ..model.arrays import Floats
from .drawing import Picture
from .network import PATCH, describe

FILE = Path(__file__).with_name("readout.npz")
# By name, (inputs + 1, outputs) matrices whose last row is the bias. "confidence" reads the clues of an `Arrangement`.
# A hidden layer reads the features, and each kind of picture has its own. The others read that, and are of two kinds.
# A map has an output for each cell of the patch: the logit of its lying on that point of the face.
# A measure is about the head or feature that the patch is on: a direction in view space, or a length's logarithm.
Readout = Mapping[str, Floats]
WIDE_LAYER, EYE_LAYER, MOUTH_LAYER = "hidden", "hidden for an eye", "hidden for a mouth"
EYE_POINTS = ("inner corner", "top", "outer corner", "bottom")  # The maps for a close-up of a left eye.
MOUTH_POINTS = ("right corner", "lips", "left corner")  # The maps for a close-up of the mouth.
_PEAK_RADIUS = 1.1  # A peak's place is the weighted mean of the cells within this many patches.
_NEIGHBOURS = 0.75  # A peak is the highest of the cells within this many patches.
_CELLS_PER_PEAK = 40  # Each further peak is looked for among this many more of the highest cells.


@cache
def fitted_readout() -> Readout:
    with np.load(FILE) as stored:
        return {name: stored[name].astype(np.float32) for name in stored}


@dataclass(frozen=True, eq=False)
class Peak:
    """`place` is (2,) in view space, and `height` from 0 to 1. `weights` (k,) are the patches' shares in it."""

    place: Floats
    height: float
    weights: Floats


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network sees in the k patches of a picture.

    features: (k, f). cells: (k, c, 2) the places of their cells. patch: a patch's side, in the units of those.
    """

    features: Floats
    cells: Floats
    patch: float
    readout: Readout
    layer: str = WIDE_LAYER

    @classmethod
    def of_each(cls, pictures: Sequence[Picture], readout: Readout, layers: Sequence[str]) -> list[Reading]:
        described = describe([(picture.image, picture.shown) for picture in pictures])
        return [
            cls(features, picture.cells, PATCH * picture.camera.pixel, readout, layer)
            for features, picture, layer in zip(described, pictures, layers, strict=True)
        ]

    @cached_property
    def _hidden(self) -> Floats:
        return np.maximum(_applied(self.readout[self.layer], self.features), 0)

    def outputs(self, name: str) -> Floats:
        return _applied(self.readout[name], self._hidden)

    def peaks(self, name: str, count: int = 1, apart: float = 0.0) -> list[Peak]:
        """Return a map's highest peaks, which are at least `apart` from each other. There may be fewer than `count`."""
        chances = expit(self.outputs(name))
        highest = np.argsort(-chances.ravel())[: _CELLS_PER_PEAK * (count - 1) + 1]
        gaps = length(self.cells.reshape(-1, 1, 2)[highest] - self.cells.reshape(-1, 2)) / self.patch
        is_top = chances.flat[highest] >= np.where(gaps < _NEIGHBOURS, chances.ravel(), 0).max(axis=1)
        found: list[Peak] = []
        for top, gap in zip(highest[is_top], gaps[is_top], strict=True):
            weights = chances**2 * (gap < _PEAK_RADIUS).reshape(chances.shape) + 1e-30
            weights /= weights.sum()
            place = np.einsum("kc,kci->i", weights, self.cells)
            if all(length(place - other.place) > apart for other in found):
                found.append(Peak(place, float(chances.flat[top]), weights.sum(axis=1)))
            if len(found) == count:
                break
        return found

    def measure(self, name: str, weights: Floats) -> Floats:
        """Return the mean of a measure under (k,) weights."""
        return np.asarray(weights @ self.outputs(name) / weights.sum())

    def span(self, name: str, weights: Floats) -> float:
        """Return a measure that is a length, in the units of the cells."""
        return float(self.patch * np.exp(self.measure(name, weights)[0]))


def _applied(matrix: Floats, inputs: Floats) -> Floats:
    return np.asarray(product(inputs, matrix[:-1]) + matrix[-1])
