"""Keeps the mouth's soft lining inside the head. Only the lining is moved, since it is hidden."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry.fields import product
from ...geometry.vectors import dot
from ...model.arrays import Floats, Ints
from ..active_set import TOLERANCE, Violations

# In face sizes.
_WALL = 0.02  # The lining stays this far under the skin, or half as far as at rest if that is less.
_NEAR = 0.05  # Lining that is deeper than this in a pose is not tested.
_SOFTNESS = 2e-3  # This is softer than the contact with the teeth, because it uses the normals at rest.


class Lining:
    """The `inner` nodes, and the `outer` ones that enclose them. `points` and `normals` are (nodes, 3)."""

    def __init__(self, points: Floats, inner: Ints, outer: Ints, normals: Floats) -> None:
        self.points, self.inner, self.outer, self.normals = points.astype(np.float32), inner, outer, normals[outer]
        self.rows = sparse.identity(len(points), np.float32, "csr")[inner]
        # Only skin that faces away from a node can enclose it. The wall of a nostril faces the palate.
        encloses = dot(points[outer], self.normals) > points[inner] @ self.normals.T
        self._penalty = np.where(encloses, 0, np.inf).astype(np.float32)
        self.at_rest = self.depths(np.zeros((len(points), 3, 1), np.float32))[0]

    def depths(self, posed: Floats) -> tuple[Floats, Ints]:
        """Return the (inner, poses) depths under the nearest enclosing node, and those nodes' places in `outer`."""
        places = (self.points[..., None] + posed).transpose(2, 0, 1)
        inner, outer = places[:, self.inner], places[:, self.outer]
        if not len(self.outer):
            return np.full(inner.shape[1::-1], np.inf), np.zeros(inner.shape[1::-1], int)
        # The nearest has the largest `inner . outer - |outer|^2 / 2`.
        ours = np.dstack([inner, np.ones(inner.shape[:2], np.float32)])
        theirs = np.dstack([outer, -dot(outer, outer) / 2])
        scores = (product(a, b.T) - self._penalty for a, b in zip(ours, theirs, strict=True))
        nearest = np.array([score.argmax(axis=1) for score in scores])
        to_skin = np.take_along_axis(outer, nearest[..., None], axis=1) - inner
        return dot(to_skin, self.normals[nearest]).T, nearest.T


class Contained:
    """Constrains each node of the lining against the skin that is nearest to it in the (nodes, 3, poses) `free`."""

    def __init__(self, lining: Lining, free: Floats) -> None:
        self.rows, self.softness = lining.rows, _SOFTNESS
        self.patches: Ints = np.arange(len(lining.inner))
        depth, nearest = lining.depths(free)
        least = np.minimum(lining.at_rest / 2, _WALL)
        self._rows, self._poses = np.nonzero((depth < _NEAR) & (lining.at_rest > 0))
        nearest = nearest[self._rows, self._poses]
        self._inner, self._outer = lining.inner[self._rows], lining.outer[nearest]
        self._normals = lining.normals[nearest]
        self._needed = least[self._rows, 0] - depth[self._rows, self._poses] + self._deeper(free)

    def _deeper(self, posed: Floats) -> Floats:
        return dot(posed[self._outer, :, self._poses] - posed[self._inner, :, self._poses], self._normals)

    def violations(self, posed: Floats) -> Violations:
        shortfall = self._needed - self._deeper(posed)
        short = shortfall > TOLERANCE
        return Violations(self._rows[short], self._poses[short], shortfall[short], -self._normals[short])
