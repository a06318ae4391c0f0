"""One piece of a face, looked at as if it were the skin."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry import mesh
from ..geometry.vectors import length, mask_of
from ..marks.patch import Patch
from ..model.arrays import Bools, Floats, Ints
from .exposure import exposures
from .pieces import Pieces

# How much more of its back than of its front a shell must show to count as inside out.
_INSIDE_OUT = 1.25
_SAMPLE = 40_000


@dataclass(frozen=True, eq=False)
class Shell(Patch):
    """One piece with its triangles facing outwards, and how much of the sky each vertex sees, from 0 to 1."""

    exposure: Floats
    inside_out: bool = False  # as it came

    @cached_property
    def area_normals(self) -> Floats:
        return mesh.area_normals(self.vertices, self.triangles)

    @cached_property
    def areas(self) -> Floats:
        """Each vertex's share of the surface."""
        return np.asarray(mesh.corner_sums(self.triangles, len(self.vertices)) @ length(self.area_normals) / 3)

    @cached_property
    def normals(self) -> Floats:
        return mesh.vertex_normals(self.vertices, self.triangles)

    @cached_property
    def sample(self) -> Ints:
        """Enough of the vertices to average over."""
        return np.arange(0, len(self.vertices), len(self.vertices) // _SAMPLE + 1)

    @cached_property
    def border(self) -> Bools:
        return mask_of(self.edges.indices[self.edges.data == 1], len(self.vertices))


def make_shell(pieces: Pieces, piece: int) -> Shell:
    triangles = pieces.triangles[pieces.labels == piece]
    chosen = mask_of(triangles, len(pieces.vertices))
    renumbered = np.where(chosen, np.cumsum(chosen) - 1, -1)
    vertices, triangles = pieces.vertices[chosen], _wound_alike(renumbered[triangles])
    front, back = exposures(vertices, triangles)
    shell = Shell(vertices, triangles, renumbered[pieces.index], front)
    if back @ shell.areas > _INSIDE_OUT * (front @ shell.areas):
        return Shell(vertices, triangles[:, ::-1].copy(), shell.index, back, inside_out=True)
    return shell


def _wound_alike(triangles: Ints) -> Ints:
    """`triangles`, with those flipped that face the other way than most."""
    one, other = mesh.hinges(triangles)
    clash = triangles.ravel()[one] == triangles.ravel()[other]
    if not clash.any():
        return triangles
    # Node t is triangle t as it is, and node t + count is the same triangle flipped.
    count, one, other = len(triangles), one // 3, other // 3
    labels = mesh.components(np.r_[one, one + count], np.r_[other + count * clash, other + count * ~clash], 2 * count)
    flipped = labels[:count] != np.bincount(labels[:count]).argmax()
    return np.where(flipped[:, None], triangles[:, ::-1], triangles)
