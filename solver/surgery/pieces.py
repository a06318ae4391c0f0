"""The surfaces that are added to a head: the lids' inner walls, eyeballs, the mouth's lining, teeth and tongue."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..model.arrays import Bools, Floats, Ints, Scalar
from ..model.names import Role
from .paint import Spot
from .patch import Patch

# Each plain paint has a linear colour and a roughness. The lining is dark, since few renderers shade a cavity.
MATERIALS = {
    "Mouth Lining": ((0.05, 0.008, 0.009), 0.95),
    "Gums": ((0.36, 0.085, 0.09), 0.55),
    "Teeth": ((0.8, 0.76, 0.66), 0.4),
    "Tongue": ((0.33, 0.07, 0.075), 0.6),
    "Blink Line": ((0.012, 0.008, 0.006), 0.9),
}
LINING, GUMS, TEETH, TONGUE, BLINK_LINE = range(len(MATERIALS))
# A file gets one material for them all, since each costs a draw call. Its texture is a row of swatches.
PALETTE_NAME, PALETTE_ROUGHNESS = "Face Parts", 0.55
_PALETTE_PIXELS = 4, 64  # These are powers of two, which some engines need.
_GAMMA = 2.2  # This converts linear colour to sRGB.
# This material index means that a triangle uses the head's own material.
OWN_PAINT = -1
# A glossy piece gets a copy of the head's material, with this suffix to its name and this roughness.
GLOSSY_SUFFIX, GLOSSY_ROUGHNESS = " Eyes", 0.12
# A pouch takes its colour from this fraction of the way across the skin's triangle at the rim.
_AWAY_FROM_RIM = 0.5


@dataclass(frozen=True, eq=False)
class NewPiece:
    """A new surface in face space. Two triangles in a row, (a, b, c) and (a, c, d), form a quad.

    triangles: (m, 3) indices into `points`. A piece attached to a rim refers to the patch's vertex v as `-1 - v`.
    materials: (m,) an index into `MATERIALS`, or `OWN_PAINT`.
    corners:   (3m, 3M) interpolates `OWN_PAINT` corners from the face's. `parents` are their source triangles.
    follows:   (points, patch vertices) where skin weights and keys are inherited from. The rest is the skull's.
    """

    role: Role
    points: Floats
    triangles: Ints
    materials: Ints
    corners: sparse.csr_matrix | None = None
    parents: Ints | None = None
    follows: sparse.csr_matrix | None = None
    marks: Mapping[str, Ints] = field(default_factory=dict)
    is_glossy: bool = False
    keeps_shading: bool = False  # It is cut from the face, whose normals it keeps. Other pieces are smooth.

    def repainted(self, chosen: Bools, spot: Spot) -> NewPiece:
        """Return a copy whose `chosen` triangles have the flat colour of `spot`."""
        assert self.corners is not None and self.parents is not None
        rows = np.where(np.repeat(chosen, 3), self.corners.shape[0], np.arange(self.corners.shape[0]))
        return replace(
            self,
            materials=np.where(chosen, OWN_PAINT, self.materials),
            corners=sparse.vstack([self.corners, spot[0]], "csr")[rows],
            parents=np.where(chosen, spot[1], self.parents),
        )


def swatches() -> Ints:
    """Return the colours of the `MATERIALS` as (k, 4) sRGB bytes."""
    return np.array(np.rint(255 * np.array([(*rgb, 1) for rgb, _ in MATERIALS.values()]) ** (1 / _GAMMA)), np.uint8)


def palette() -> Ints:
    """Return the (rows, columns, 4) sRGB bytes of the texture that has a swatch for each of the `MATERIALS`."""
    rows, columns = _PALETTE_PIXELS
    return np.tile(swatches()[np.arange(columns) * len(MATERIALS) // columns], (rows, 1, 1))


def palette_uvs(materials: Ints) -> Floats:
    """Return the (k, 2) middles of the swatches for (k,) indices into `MATERIALS`."""
    return np.asarray(np.c_[(materials + 0.5) / len(MATERIALS), np.full(len(materials), 0.5)])


def tube(rings: int, count: int) -> Ints:
    """Return the (rings - 1, count, 4) quads that join rings of `count` vertices."""
    index = np.arange(rings * count).reshape(rings, count)
    after = np.roll(index, -1, axis=1)
    return np.stack([index[:-1], index[1:], after[1:], after[:-1]], axis=-1)


def halved(quads: NDArray[Scalar]) -> NDArray[Scalar]:
    """Split (..., 4) values at quad corners into (m, 3) values at triangle corners."""
    return quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3)


def cap(ring: Ints, tip: int) -> Ints:
    """Return the triangle fan that closes the last ring of a `tube`."""
    return np.asarray(np.c_[np.roll(ring, -1), ring, np.full(len(ring), tip)])


def pouch(patch: Patch, ring: Ints, rings: Floats, rim_weights: Floats, materials: Ints) -> NewPiece:
    """Return a closed pocket that starts at a `ring` of the patch's points and runs through (k, len(ring), 3) `rings`.

    For each ring, `rim_weights` is how much it follows the rim, and `materials` is the material of the band before it.
    An `OWN_PAINT` band has the colour of the skin beside the rim.
    """
    count = len(ring)
    own, following = patch.corners_along(ring, np.roll(ring, -1))
    vertices = patch.triangles.ravel()
    quads = tube(len(rings) + 1, count) - count
    quads[0, :, 0], quads[0, :, 3] = -1 - vertices[own], -1 - vertices[following]
    points = np.r_[rings.reshape(-1, 3), rings[-1].mean(axis=0, keepdims=True)]
    triangles = np.r_[halved(quads), cap(quads[-1, :, 1], len(points) - 1)]

    # The third corner of the skin's triangle lies away from the eye, and so has the skin's colour.
    beyond = 3 * (own // 3) + 3 - own % 3 - following % 3
    ends = np.broadcast_to(np.c_[own, own, following, following], quads.shape)
    ends = np.r_[halved(ends), np.c_[following, own, own]]
    away = np.r_[halved(np.broadcast_to(beyond[:, None], quads.shape)), np.repeat(beyond[:, None], 3, axis=1)]
    if np.mean((own + 1) % 3 == following % 3) < 0.5:  # Match the skin's winding.
        triangles, ends = _flipped(triangles, len(quads) * count), _flipped(ends, len(quads) * count)
    blend = np.where(triangles < 0, 0, _AWAY_FROM_RIM).ravel()
    corners = sparse.diags(1 - blend) @ patch.corners[ends.ravel()] + sparse.diags(blend) @ patch.corners[away.ravel()]

    copies = (np.repeat(rim_weights, count), (np.arange(len(points) - 1), np.tile(vertices[own], len(rings))))
    return NewPiece(
        Role.SKIN,
        points,
        triangles,
        np.r_[np.repeat(materials, 2 * count), np.full(count, materials[-1])],
        corners,
        patch.parents[ends[:, 0] // 3],
        sparse.csr_matrix(copies, (len(points), len(patch.point_of))),
    )


def _flipped(triangles: Ints, quads: int) -> Ints:
    """Reverse the winding, keeping the two halves of each of the first `quads` quads in their required order."""
    halves = triangles[: 2 * quads].reshape(-1, 2, 3)[:, ::-1].reshape(-1, 3)
    return np.asarray(np.r_[halves[:, [0, 2, 1]], triangles[2 * quads :, [1, 0, 2]]])
