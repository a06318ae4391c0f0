"""Looks up the surface colour of a face, and of triangles that were cut from it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..geometry.vectors import cross, length
from ..model.arrays import Floats, Ints
from ..model.evidence import Evidence

CLAY = 0.75  # This grey stands in for an unknown colour.


# A spot is one surface point to take colour from: a (1, 3M) row of weights on the face's corners, and its triangle.
Spot = tuple[sparse.csr_matrix, int]


@dataclass(frozen=True, eq=False)
class Paint:
    """The colours of m triangles that were cut from a face of M triangles.

    tints:   (M, 3, 3) the face's vertex colours in sRGB, which multiply a material that has no texture.
    parents: (m,) the face's triangle that each was cut from.
    corners: (3m, 3M) interpolates their corners from the face's. It is None if the triangles are uncut.
    """

    evidence: Evidence
    tints: Floats | None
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
        evidence = self.evidence
        if evidence.material_of is not None:
            evidence = replace(evidence, material_of=self.materials, uvs=None if evidence.uvs is None else self.uvs)
        colours = np.nan_to_num(evidence.colours_at(triangles, weights)[:, :3], nan=CLAY)
        if self.tints is not None:
            is_plain = np.array([each.image is None or each.image.size <= 4 for each in evidence.materials] or [True])
            plain = is_plain[self.materials[triangles]]
            colours[plain] *= np.einsum("kc,kci->ki", weights[plain], self._interpolated(self.tints)[triangles[plain]])
        return np.asarray(colours)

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
