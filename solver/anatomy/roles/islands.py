"""Measures all of a head's islands (connected components) at once, since hair can have thousands."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...geometry import mesh
from ...geometry.fields import product
from ...geometry.vectors import in_spatial_order, mask_of
from ...model.arrays import Bools, Floats, Ints
from ..head import Head

_GOLDEN_STEP = 0.6180339887


class Islands:
    """Some of a head's vertices, grouped by island, with a sample of each island's points."""

    def __init__(self, head: Head, vertices: Ints, most_samples: int = 40) -> None:
        self._head, self.vertices = head, vertices
        self.number = np.unique(head.island[vertices], return_inverse=True)[1]
        self.sizes = np.bincount(self.number)
        order = in_spatial_order(head.points[vertices])
        order = order[np.argsort(self.number[order], kind="stable")]
        rank = np.arange(len(order)) - np.repeat(np.cumsum(self.sizes) - self.sizes, self.sizes)
        # Golden-ratio steps do not alias with the rows of a regular mesh.
        chosen = order[rank * _GOLDEN_STEP % 1 * self.sizes[self.number[order]] < most_samples]
        self.sampled, self.owners = vertices[chosen], self.number[chosen]
        self.samples = head.points[self.sampled]
        self._counts = np.bincount(self.owners)
        self._starts = np.cumsum(self._counts) - self._counts

    def mean(self, values: Floats | Bools) -> Floats:
        """Return each island's mean of (samples, ...) `values`."""
        return np.asarray((np.add.reduceat(values.astype(float), self._starts).T / self._counts).T)

    def bounds(self, values: Floats) -> tuple[Floats, Floats]:
        return np.minimum.reduceat(values, self._starts), np.maximum.reduceat(values, self._starts)

    def members(self, island: int) -> Ints:
        return np.asarray(self.vertices[self.number == island])

    def vertices_of(self, chosen: Bools) -> Ints:
        return np.asarray(self.vertices[chosen[self.number]])

    @cached_property
    def triangles(self) -> tuple[Ints, Ints]:
        """The indices of the head's triangles that are on these islands, and each one's island."""
        island = np.full(len(self._head.points), -1)
        island[self.vertices] = self.number
        chosen = np.flatnonzero(mesh.within(island >= 0, self._head.triangles))
        return chosen, island[self._head.triangles[chosen, 0]]

    @cached_property
    def vertex_areas(self) -> Floats:
        """The (n,) area of each of the head's vertices, which is 0 off these islands."""
        return mesh.vertex_areas(self._head.points, self._corners.T)

    @cached_property
    def areas(self) -> Floats:
        return np.asarray(np.bincount(self.number, self.vertex_areas[self.vertices]), float)

    @cached_property
    def objects(self) -> Ints:
        objects = np.zeros(len(self.sizes), int)
        objects[self.number] = self._head.hints.objects[self.vertices]
        return objects

    def hit_by_line(self, place: Floats, axes: Floats) -> Bools:
        """Return which islands a line hits. It goes through the (3,) `place`, at right angles to both (2, 3) `axes`."""
        flat = product(self._head.points - place.astype(np.float32), axes.T).view(np.complex64)[:, 0]
        # Only a triangle with corners on both sides of the line, along both axes, can be hit.
        a, b, c = ((flat.real > 0).view(np.uint8) + 2 * (flat.imag > 0).view(np.uint8)).take(self._corners)
        near = np.flatnonzero((a ^ b) | (b ^ c) == 3)
        is_met = mesh.surround_origin(flat[self._corners[:, near].T])
        return mask_of(self.triangles[1][near[is_met]], len(self.sizes))

    @cached_property
    def _corners(self) -> Ints:
        return np.ascontiguousarray(self._head.triangles.take(self.triangles[0], axis=0).T, np.intp)

    @cached_property
    def nearest_skin(self) -> tuple[Floats, Ints]:
        """Each sample's distance to the nearest vertex of the outer skin, and that vertex."""
        return self._head.skin.nearest_outer(self.samples)
