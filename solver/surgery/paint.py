"""Looks up the surface colour of a face, and of triangles that were cut from it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..geometry.vectors import cross, length
from ..model.arrays import Floats, Ints
from ..model.evidence import Evidence

# A spot is one surface point to take colour from: a (1, 3M) row of weights on the face's corners, and its triangle.
Spot = tuple[sparse.csr_matrix, int]


@dataclass(frozen=True, eq=False)
class Paint:
    """The colours of m triangles that were cut from a face of M triangles.

    parents: (m,) the face's triangle that each was cut from.
    corners: (3m, 3M) interpolates their corners from the face's. It is None if the triangles are uncut.
    """

    evidence: Evidence
    parents: Ints
    corners: sparse.csr_matrix | None = None

    @cached_property
    def materials(self) -> Ints:
        known = self.evidence.material_of
        return np.zeros(len(self.parents), int) if known is None else known[self.parents]

    @cached_property
    def uvs(self) -> Floats:
        known = self.evidence.uvs
        return np.zeros((len(self.parents), 3, 2)) if known is None else self._interpolated(known)

    def at(self, triangles: Ints, weights: Floats) -> Floats:
        """Return (k, 3) sRGB from 0 to 1, at (k, 3) barycentric `weights` in (k,) `triangles`."""
        return self._evidence_of_cut.paint_at(triangles, weights)

    @cached_property
    def _evidence_of_cut(self) -> Evidence:
        evidence = self.evidence
        return replace(
            evidence,
            material_of=None if evidence.material_of is None else self.materials,
            uvs=None if evidence.uvs is None else self.uvs,
            tints=None if evidence.tints is None else self._interpolated(evidence.tints),
        )

    def spot(self, triangle: int, weights: Floats) -> Spot:
        """Return the point of one triangle at (3,) barycentric `weights`."""
        assert self.corners is not None
        return sparse.csr_matrix(weights[None]) @ self.corners[3 * triangle + np.arange(3)], self.parents[triangle]

    def texel(self, corners: Floats, triangles: Ints) -> float:
        """Return the mean size of a texel on the triangles, in the units of their (k, 3, 3) `corners`, or 0 if none."""
        pixels = np.array(
            [0 if each.image is None else each.image.size // 4 - 1 for each in self.evidence.materials] or [0]
        )
        first, second = np.moveaxis(self.uvs[triangles, 1:] - self.uvs[triangles, :1], 1, 0)
        counts = np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) * pixels[self.materials[triangles]]
        areas = length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        return float(np.sqrt(areas[counts > 0].sum() / counts.sum())) if counts.any() else 0.0

    def _interpolated(self, values: Floats) -> Floats:
        if self.corners is None:
            return np.asarray(values[self.parents])
        return np.asarray(self.corners @ values.reshape(-1, values.shape[-1])).reshape(-1, 3, values.shape[-1])
