"""The welded piece of surface around a selection, so that marking costs the same on any size of mesh."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from .. import mesh
from ..arrays import Floats, Ints, length
from ..cleaning import weld
from ..face import Face

# In the selection's radius. Three clicks may cover only half of their loop.
_REACH = 2.5


@dataclass(frozen=True, eq=False)
class Patch:
    """`index` gives each of the face's vertices its welded one, or -1 outside the patch."""

    vertices: Floats
    triangles: Ints
    index: Ints

    @cached_property
    def edges(self) -> sparse.csr_matrix:
        return mesh.edge_uses(self.triangles, len(self.vertices))

    @cached_property
    def spans(self) -> sparse.csr_matrix:
        return mesh.edge_lengths(self.vertices, self.edges)

    def originals(self, vertices: Ints) -> Ints:
        """The face's vertices, with all twins, that were welded into `vertices`."""
        return np.flatnonzero(np.isin(self.index, vertices))


def cut_patch(face: Face, around: Ints) -> Patch:
    """The triangles near the vertices `around`, welded at their seams."""
    points = face.vertices[around]
    centre = (points.min(0) + points.max(0)) / 2
    near = length(face.vertices - centre) <= _REACH * length(points - centre).max()
    triangles = face.triangles[near[face.triangles].any(1)]
    near[triangles] = True
    kept = np.flatnonzero(near)
    renumbered = np.cumsum(near) - 1
    vertices, triangles, welded = weld(face.vertices[kept], renumbered[triangles])
    index = np.full(len(near), -1)
    index[kept] = welded
    return Patch(vertices.astype(float), triangles, index)
