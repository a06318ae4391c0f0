"""What goes into the solver."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from .arrays import Floats, Ints
from .evidence import Evidence


@dataclass(frozen=True, eq=False)
class Face:
    """A head and its parts as one list of vertices, in any units and orientation.

    vertices:  (n, 3) rest positions. Seams may be split.
    triangles: (m, 3) vertex indices.
    marks:     mark name (see `names`) to vertex indices in any order.
    keys:      key name to (n, 3) offsets from rest. Only a source's are read.
    protect:   (n,) weights, where 0 moves freely and 1 is held still. Only a target's is read.
    evidence:  names, textures and bones, which help to find its features and tell its parts apart.
    lid_lines: key name to where its lids should meet, from 0 at the lower lid to 1 at the upper. Optional.
    """

    vertices: Floats
    triangles: Ints
    marks: Mapping[str, Ints] = field(default_factory=dict)
    keys: Mapping[str, Floats] = field(default_factory=dict)
    protect: Floats | None = None
    evidence: Evidence = field(default_factory=Evidence)
    lid_lines: Mapping[str, float] = field(default_factory=dict)

    def kinds(self, triangles: Ints) -> Ints:
        """Return (k,) labels of the triangles with these indices, which are equal for one material of one object."""
        evidence, kinds = self.evidence, np.zeros(len(triangles), np.int64)
        if evidence.material_of is not None:
            kinds += evidence.material_of[triangles]
        if evidence.object_of is not None:
            kinds += (kinds.max(initial=0) + 1) * evidence.object_of[self.triangles[triangles, 0]]
        return kinds


def lid_lines(source: Face, names: Iterable[str]) -> Floats:
    """Return each named key's entry in `Face.lid_lines`, or NaN if it has none."""
    return np.array([source.lid_lines.get(name, np.nan) for name in names], np.float32)
