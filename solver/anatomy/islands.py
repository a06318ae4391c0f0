"""Figures per island, for all of a head's islands at once: hair can have thousands."""

from __future__ import annotations

import numpy as np

from ..model.arrays import Floats, Ints
from .head import Head


class Islands:
    """Some of a head's vertices, grouped by island, with a sample of each island's points."""

    def __init__(self, head: Head, vertices: Ints, most_samples: int = 40) -> None:
        self.vertices = vertices
        self.number = np.unique(head.island[vertices], return_inverse=True)[1]
        self.sizes = np.bincount(self.number)
        order = np.argsort(self.number, kind="stable")
        rank = np.arange(len(order)) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        # Steps of the golden ratio do not fall in with the rows of a regular mesh.
        chosen = order[rank * 0.6180339887 % 1 * self.sizes[self.number[order]] < most_samples]
        self.sampled = vertices[chosen]
        self.samples = head.points[self.sampled]
        self._counts = np.bincount(self.number[chosen])
        self._starts = np.cumsum(self._counts) - self._counts

    def mean(self, values: Floats) -> Floats:
        """Per island, the mean of `values`, which go with `samples`."""
        return np.asarray((np.add.reduceat(values.astype(float), self._starts).T / self._counts).T)

    def bounds(self, values: Floats) -> tuple[Floats, Floats]:
        return np.minimum.reduceat(values, self._starts), np.maximum.reduceat(values, self._starts)

    def members(self, island: int) -> Ints:
        return np.asarray(self.vertices[self.number == island])
