"""One piece of a face, prepared to be searched as the skin."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.camera import standing_axes
from ..geometry.vectors import length, mask_of, scattered
from ..marks.patch import WeldedPatch
from ..model.arrays import Bools, Floats, Ints
from .exposure import exposures
from .pieces import Pieces

# A piece is inside out if its back is this many times as exposed as its front.
_INSIDE_OUT = 1.25
# Averages over the shell use at most this many triangles.
_MOST_SAMPLES = 12_000


@dataclass(frozen=True, eq=False)
class Shell(WeldedPatch):
    """One piece with its triangles facing outwards.

    in_pieces:  (vertices,) each vertex's index among those of all pieces.
    exposure:   (triangles,) one minus ambient occlusion, from 0 to 1.
    sources:    (triangles,) each triangle's index in the original face.
    inside_out: whether the piece faced inwards and had to be flipped.
    is_reduced: whether it stands for a denser mesh, whose quads and shared corners it has lost.
    """

    in_pieces: Ints
    exposure: Floats
    sources: Ints
    inside_out: bool
    is_reduced: bool

    @cached_property
    def area_normals(self) -> Floats:
        return mesh.area_normals(self.vertices, self.triangles)

    @cached_property
    def areas(self) -> Floats:
        return length(self.area_normals)

    @cached_property
    def middles(self) -> Floats:
        return np.asarray(mesh.middles(self.vertices, self.triangles))

    @cached_property
    def hinges(self) -> tuple[Ints, Ints]:
        return mesh.hinges(self.triangles, across_pinches=True)

    @cached_property
    def sample(self) -> Ints:
        """The indices of an evenly spread subset of the triangles."""
        return scattered(np.arange(len(self.triangles)), self.middles, _MOST_SAMPLES)

    @cached_property
    def sample_middles(self) -> Floats:
        return np.asarray(self.middles[self.sample], np.float32)

    @cached_property
    def at_vertices(self) -> sparse.csr_matrix:
        """A (vertices, triangles) matrix in which each row lists the triangles at that vertex."""
        return mesh.corner_sums(self.triangles, len(self.vertices)).tocsr()

    @cached_property
    def vertex_exposure(self) -> Floats:
        """The highest exposure among each vertex's triangles."""
        return np.maximum.reduceat(self.exposure[self.at_vertices.indices], self.at_vertices.indptr[:-1])

    @cached_property
    def border(self) -> Bools:
        """A mask of the vertices on an edge where a sheet ends."""
        return mask_of(self.edges.indices[self.edges.data % 2 == 1], len(self.vertices))


def make_shell(pieces: Pieces, piece: int, up: Floats | None) -> Shell:
    """`up` is the character's, if it is known. The rays go by it, so that a scene and its own file agree."""
    own = pieces.labels == piece
    chosen = mask_of(pieces.triangles[own], len(pieces.vertices))
    renumbered = np.where(chosen, np.cumsum(chosen) - 1, -1)
    vertices, triangles = pieces.vertices[chosen], _consistently_wound(renumbered[pieces.triangles[own]])
    front, back = exposures(vertices if up is None else vertices @ standing_axes(up).T, triangles)
    areas = length(mesh.area_normals(vertices, triangles))
    inside_out = bool(back @ areas > _INSIDE_OUT * (front @ areas))
    if inside_out:
        triangles, front = triangles[:, ::-1].copy(), back
    index, in_pieces = renumbered[pieces.index], np.flatnonzero(chosen)
    return Shell(vertices, triangles, index, in_pieces, front, pieces.sources[own], inside_out, bool(pieces.reduction))


def _consistently_wound(triangles: Ints) -> Ints:
    """Return the (m, 3) triangles with consistent winding, by flipping those that disagree with the majority."""
    one, other = mesh.hinges(triangles)
    clash = triangles.ravel()[one] == triangles.ravel()[other]
    if not clash.any():
        return triangles
    # Node t is triangle t as it is, and node t + count is the same triangle flipped.
    count, one, other = len(triangles), one // 3, other // 3
    labels = mesh.components(np.r_[one, one + count], np.r_[other + count * clash, other + count * ~clash], 2 * count)
    flipped = labels[:count] != np.bincount(labels[:count]).argmax()
    return np.where(flipped[:, None], triangles[:, ::-1], triangles)
