"""Rigid motions, and the one that best explains some offsets."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats


@dataclass(frozen=True, eq=False)
class Rigid:
    """A rotation about `pivot`, then a `shift`."""

    rotation: Floats
    pivot: Floats
    shift: Floats

    def offsets(self, points: Floats) -> Floats:
        return np.asarray((points - self.pivot) @ (self.rotation.T - np.eye(3)) + self.shift)

    def undo(self, points: Floats) -> Floats:
        """Where the points that end up at `points` come from."""
        return np.asarray((points - self.shift - self.pivot) @ self.rotation + self.pivot)

    def mirrored(self) -> Rigid:
        """Its mirror image in the plane where the first coordinate is zero."""
        flip = np.array([-1, 1, 1])
        return Rigid(self.rotation * np.outer(flip, flip), self.pivot * flip, self.shift * flip)

    def symmetric(self) -> Rigid:
        """The nearest motion that is its own mirror image."""
        points = np.vstack([np.eye(3), -np.eye(3)])
        return Rigid.fit(points, (self.offsets(points) + self.mirrored().offsets(points)) / 2)

    @classmethod
    def fit(cls, points: Floats, offsets: Floats, weights: Floats | None = None) -> Rigid:
        """Least squares, by Kabsch's method."""
        weights = np.full(len(points), 1 / len(points)) if weights is None else weights / weights.sum()
        pivot, shift = weights @ points, weights @ offsets
        before = points - pivot
        u, _, vt = np.linalg.svd((before + offsets - shift).T @ (before * weights[:, None]))
        u[:, 2] *= np.linalg.det(u @ vt)
        return cls(u @ vt, pivot, shift)

    def unexplained(self, points: Floats, offsets: Floats) -> float:
        """The share of `offsets` that is not this motion."""
        return float(np.linalg.norm(offsets - self.offsets(points)) / (np.linalg.norm(offsets) + 1e-30))
