"""Reads a picture: linear functions of each patch's features say what it shows. `tools/seeing` fits them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy.special import expit

from ..geometry.fields import product
from ..geometry.vectors import length
from ..model.arrays import Floats
from .drawing import Picture
from .network import PATCH, describe

FILE = Path(__file__).with_name("readout.npz")
# For each quantity's name, a (features + 1, outputs) matrix whose last row is the bias. There are two kinds.
# A map has an output for each cell of the patch: the logit of its lying on that point of the face.
# A measure is about the head or feature that the patch is on: a direction in view space, or a length's logarithm.
Readout = Mapping[str, Floats]
EYE_POINTS = ("inner corner", "top", "outer corner", "bottom")  # The maps for a close-up of a left eye.
MOUTH_POINTS = ("right corner", "lips", "left corner")  # The maps for a close-up of the mouth.
_PEAK_RADIUS = 1.1  # A peak's place is the weighted mean of the cells within this many patches.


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

    @classmethod
    def of(cls, picture: Picture, readout: Readout) -> Reading:
        return cls(describe(picture.image, picture.shown), picture.cells, PATCH * picture.camera.pixel, readout)

    def outputs(self, name: str) -> Floats:
        matrix = self.readout[name]
        return np.asarray(product(self.features, matrix[:-1]) + matrix[-1])

    def peaks(self, name: str, count: int = 1, apart: float = 0.0) -> list[Peak]:
        """Return a map's highest peaks, which are at least `apart` from each other. There may be fewer than `count`."""
        chances = expit(self.outputs(name))
        gaps = length(self.cells.reshape(-1, 1, 2) - self.cells.reshape(-1, 2)) / self.patch
        is_top = chances.ravel() >= np.where(gaps < 0.75, chances.ravel(), 0).max(axis=1)
        found: list[Peak] = []
        for top in sorted(np.flatnonzero(is_top), key=lambda cell: -chances.flat[cell]):
            weights = chances**2 * (gaps[top] < _PEAK_RADIUS).reshape(chances.shape) + 1e-30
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
