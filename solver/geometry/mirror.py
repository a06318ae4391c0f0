"""Reflection in a plane, and the plane in which a mesh is most nearly symmetric."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ..model.arrays import Floats
from .vectors import dot, unit

if TYPE_CHECKING:
    from scipy.spatial import cKDTree

_INLIERS = 0.8  # The plane is fitted to this fraction of the pairs, the closest first.
_MIDPOINT_WEIGHT = 4  # The pairs' midpoints count this many times as much as their directions.


@dataclass(frozen=True, eq=False)
class Mirror:
    """The plane `x . normal = offset`. A (k, 3) `normal` gives each of k vectors a plane of its own."""

    normal: Floats
    offset: float = 0.0

    @classmethod
    def between(cls, one: Floats, other: Floats) -> Mirror:
        """Return the plane that exchanges two (3,) points."""
        normal = unit(one - other)
        return cls(normal, float(normal @ (one + other) / 2))

    def distance(self, points: Floats) -> Floats:
        """Return the signed distances of (..., 3) points from the plane."""
        return dot(points, self.normal) - self.offset

    def points(self, points: Floats) -> Floats:
        """Reflect (..., 3) positions."""
        return np.asarray(points - 2 * self.distance(points)[..., None] * self.normal)

    def vectors(self, vectors: Floats) -> Floats:
        """Reflect (..., 3) directions or offsets."""
        return Mirror(self.normal).points(vectors)

    def refined(self, sample: Floats, tree: cKDTree, rounds: int, slack: float = 0.0) -> tuple[Mirror, float]:
        """Fit the plane by iterated closest points, so that it reflects the (k, 3) `sample` onto the tree's points.

        It also returns the mean distance that is left. A search may miss the nearest point by the fraction `slack`.
        """
        mirror = self
        for _ in range(rounds):
            errors, nearest = tree.query(mirror.points(sample), eps=slack)
            close = errors <= np.quantile(errors, _INLIERS)
            ours, theirs = sample[close], tree.data[nearest[close]]
            # Each pair should lie along the normal, and its midpoint in the plane.
            across, midpoints = ours - theirs, (ours + theirs) / 2
            spread = across.T @ across / len(across) - _MIDPOINT_WEIGHT * np.cov(midpoints.T)
            normal = np.linalg.eigh(spread)[1][:, -1]
            normal *= np.copysign(1, normal @ self.normal)
            mirror = Mirror(normal, float(np.mean(midpoints @ normal)))
        return mirror, float(errors.mean())
