"""The colour of a face's surface, and of triangles that are cut from it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..geometry.vectors import cross, length
from ..model.arrays import Floats, Ints
from ..model.evidence import Evidence

CLAY = 0.75  # the grey of whatever has no known colour


# One place on a face, to take paint from: its mix of the face's corners, and its triangle.
Spot = tuple[sparse.csr_matrix, int]


@dataclass(frozen=True, eq=False)
class Paint:
    """For triangles that are pieces of a face's `parents`, and whose `corners` are mixes of the face's.

    tints: (M, 3, 3) the face's vertex colours in sRGB, which tint a material that has no texture.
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
        return np.zeros((len(self.parents), 3, 2)) if known is None else self._carried(known)

    def at(self, triangles: Ints, weights: Floats) -> Floats:
        """(k, 3) sRGB from 0 to 1."""
        evidence = self.evidence
        if evidence.material_of is not None:
            evidence = replace(evidence, material_of=self.materials, uvs=None if evidence.uvs is None else self.uvs)
        colours = np.nan_to_num(evidence.colours_at(triangles, weights)[:, :3], nan=CLAY)
        if self.tints is not None:
            is_plain = np.array([each.image is None or each.image.size <= 4 for each in evidence.materials] or [True])
            plain = is_plain[self.materials[triangles]]
            colours[plain] *= np.einsum("kc,kci->ki", weights[plain], self._carried(self.tints)[triangles[plain]])
        return np.asarray(colours)

    def texel(self, corners: Floats, triangles: Ints) -> float:
        """The usual size of a pixel of the texture on some triangles, whose `corners` are (k, 3, 3). 0 without one."""
        pixels = np.array(
            [0 if each.image is None else each.image.size // 4 - 1 for each in self.evidence.materials] or [0]
        )
        first, second = np.moveaxis(self.uvs[triangles, 1:] - self.uvs[triangles, :1], 1, 0)
        counts = np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) * pixels[self.materials[triangles]]
        areas = length(cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
        return float(np.sqrt(areas[counts > 0].sum() / counts.sum())) if counts.any() else 0.0

    def _carried(self, values: Floats) -> Floats:
        if self.corners is None:
            return np.asarray(values[self.parents])
        return np.asarray(self.corners @ values.reshape(-1, values.shape[-1])).reshape(-1, 3, values.shape[-1])
