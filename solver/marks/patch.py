"""The welded piece of surface around a selection, so that marking costs the same on any size of mesh."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.vectors import length
from ..geometry.welding import weld
from ..model.arrays import Bools, Floats, Ints
from ..model.face import Face

# The patch's radius, in radii of the selection. Three clicks may span only half of their loop, so it is generous. On a
# dense mesh it shrinks towards the first value, to save time.
_LEAST_REACH, _REACH = 1.35, 2.5
DENSE = 10_000  # vertices


@dataclass(frozen=True, eq=False)
class WeldedPatch:
    """A welded piece of a face. `index` (n,) is each of the face's vertices' index here, or -1 if it is outside."""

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
        """Return all the face's vertices that were welded into `vertices`."""
        return np.flatnonzero(np.isin(self.index, vertices))


def triangles_at(face: Face, vertices: Bools) -> Ints:
    """Return the triangles that have a corner in the (n,) mask."""
    return face.triangles[mesh.touching(vertices, face.triangles)]


def cut_patch(face: Face, around: Ints) -> WeldedPatch:
    """Return the triangles near the vertices `around`, welded at their seams."""
    points = face.vertices[around]
    centre = (points.min(0) + points.max(0)) / 2
    distances, radius = length(face.vertices - centre), length(points - centre).max()
    affordable = np.partition(distances, DENSE)[DENSE] if len(distances) > DENSE else np.inf
    near = distances <= np.clip(affordable, _LEAST_REACH * radius, _REACH * radius)
    chosen = np.flatnonzero(mesh.touching(near, face.triangles))
    triangles = face.triangles[chosen]
    near[triangles] = True
    kept = np.flatnonzero(near)
    renumbered = np.cumsum(near) - 1
    vertices, triangles, welded = weld(face.vertices[kept], renumbered[triangles], kinds=face.kinds(chosen))
    index = np.full(len(near), -1)
    index[kept] = welded
    return WeldedPatch(vertices.astype(float), triangles, index)
