"""Rigid motions of (n, 3) points, and the least-squares fit of one."""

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
        """Apply the inverse motion to the points."""
        return np.asarray((points - self.shift - self.pivot) @ self.rotation + self.pivot)

    @property
    def affine(self) -> Floats:
        """The (4, 3) matrix that takes homogeneous points to their offsets."""
        return np.vstack([self.rotation.T - np.eye(3), self.offsets(np.zeros(3))])

    @classmethod
    def fit(cls, points: Floats, offsets: Floats, weights: Floats | None = None) -> Rigid:
        """Fit a motion to the (n, 3) `offsets` of the points by Kabsch's method, with optional (n,) `weights`."""
        weights = np.full(len(points), 1 / len(points)) if weights is None else weights / weights.sum()
        pivot, shift = weights @ points, weights @ offsets
        before = points - pivot
        u, _, vt = np.linalg.svd((before + offsets - shift).T @ (before * weights[:, None]))
        u[:, 2] *= np.linalg.det(u @ vt)
        return cls(u @ vt, pivot, shift)

    def unexplained(self, points: Floats, offsets: Floats) -> float:
        """Return the norm of what this motion leaves of the (n, 3) `offsets`, relative to their own."""
        return float(np.linalg.norm(offsets - self.offsets(points)) / (np.linalg.norm(offsets) + 1e-30))
