"""Figures per island, for all of a head's islands at once: hair can have thousands."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..geometry import mesh
from ..geometry.vectors import length
from ..model.arrays import Bools, Floats, Ints
from .head import Head


class Islands:
    """Some of a head's vertices, grouped by island, with a sample of each island's points."""

    def __init__(self, head: Head, vertices: Ints, most_samples: int = 40) -> None:
        self._head, self.vertices = head, vertices
        self.number = np.unique(head.island[vertices], return_inverse=True)[1]
        self.sizes = np.bincount(self.number)
        order = np.argsort(self.number, kind="stable")
        rank = np.arange(len(order)) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        # Steps of the golden ratio do not fall in with the rows of a regular mesh.
        chosen = order[rank * 0.6180339887 % 1 * self.sizes[self.number[order]] < most_samples]
        self.sampled, self.owners = vertices[chosen], self.number[chosen]
        self.samples = head.points[self.sampled]
        self._counts = np.bincount(self.owners)
        self._starts = np.cumsum(self._counts) - self._counts

    def mean(self, values: Floats) -> Floats:
        """Per island, the mean of `values`, which go with `samples`."""
        return np.asarray((np.add.reduceat(values.astype(float), self._starts).T / self._counts).T)

    def bounds(self, values: Floats) -> tuple[Floats, Floats]:
        return np.minimum.reduceat(values, self._starts), np.maximum.reduceat(values, self._starts)

    def members(self, island: int) -> Ints:
        return np.asarray(self.vertices[self.number == island])

    def vertices_of(self, chosen: Bools) -> Ints:
        return np.asarray(self.vertices[chosen[self.number]])

    @cached_property
    def triangles(self) -> tuple[Ints, Ints]:
        """Those of the head's triangles that are on these islands, and each one's island."""
        island = np.full(len(self._head.points), -1)
        island[self.vertices] = self.number
        a, b, c = island[self._head.triangles.T]
        chosen = np.flatnonzero((a >= 0) & (b >= 0) & (c >= 0))
        return chosen, a[chosen]

    @cached_property
    def areas(self) -> Floats:
        triangles, island = self.triangles
        areas = length(mesh.area_normals(self._head.points, self._head.triangles[triangles]))
        return np.bincount(island, areas, len(self.sizes))

    @cached_property
    def objects(self) -> Ints:
        objects = np.zeros(len(self.sizes), int)
        objects[self.number] = self._head.hints.objects[self.vertices]
        return objects

    def cover(self, place: Floats, axes: Floats) -> Bools:
        """The islands that a line through the place meets. The line is at right angles to both `axes`."""
        triangles, island = self.triangles
        flat = (self._head.points - place) @ axes.T @ np.array([1, 1j])
        return np.bincount(island, mesh.surround_origin(flat[self._head.triangles[triangles]]), len(self.sizes)) > 0
