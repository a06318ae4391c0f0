"""The surfaces that are added to a head: lids' walls, eyeballs, the mouth's lining and what is in it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from ..model.arrays import Bools, Floats, Ints
from ..model.names import Role
from .paint import Spot
from .patch import Patch

# Plain materials, with their linear colour and roughness. The lining is dark, as few renderers shade a cavity.
MATERIALS = {
    "Mouth Lining": ((0.05, 0.008, 0.009), 0.95),
    "Gums": ((0.36, 0.085, 0.09), 0.55),
    "Teeth": ((0.8, 0.76, 0.66), 0.4),
    "Tongue": ((0.33, 0.07, 0.075), 0.6),
}
LINING, GUMS, TEETH, TONGUE = range(len(MATERIALS))
OWN_PAINT = -1
_AWAY_FROM_RIM = 0.5  # of the way across the skin's triangle at a rim: where a pouch takes its paint from


@dataclass(frozen=True, eq=False)
class Piece:
    """A surface in face space. Two triangles in a row, (a, b, c) and (a, c, d), are a quad.

    triangles: into `points`. A piece that hangs from a rim has the patch's vertex v there as `-1 - v`.
    materials: per triangle, its place in `MATERIALS`, or `OWN_PAINT`.
    corners:   (3m, 3M) for its own paint: each corner as a mix of the face's, with each triangle's `parents`.
    follows:   (k, V) how much each point is a copy of the patch's vertices. For the rest it goes with the skull.
    """

    role: Role
    points: Floats
    triangles: Ints
    materials: Ints
    corners: sparse.csr_matrix | None = None
    parents: Ints | None = None
    follows: sparse.csr_matrix | None = None
    marks: Mapping[str, Ints] = field(default_factory=dict)

    def repainted(self, chosen: Bools, spot: Spot) -> Piece:
        """With the `chosen` triangles in the paint of one spot."""
        assert self.corners is not None and self.parents is not None
        rows = np.where(np.repeat(chosen, 3), self.corners.shape[0], np.arange(self.corners.shape[0]))
        return replace(
            self,
            materials=np.where(chosen, OWN_PAINT, self.materials),
            corners=sparse.vstack([self.corners, spot[0]], "csr")[rows],
            parents=np.where(chosen, spot[1], self.parents),
        )


def tube(rings: int, count: int) -> Ints:
    """(rings - 1, count, 4) quads between rings of `count` vertices."""
    index = np.arange(rings * count).reshape(rings, count)
    after = np.roll(index, -1, axis=1)
    return np.stack([index[:-1], index[1:], after[1:], after[:-1]], axis=-1)


def halved(quads: Floats) -> Floats:
    """Values at the corners of (..., 4) quads, at those of their (m, 3) triangles."""
    return np.asarray(quads[..., [0, 1, 2, 0, 2, 3]].reshape(-1, 3))


def cap(ring: Ints, tip: int) -> Ints:
    """The triangles that close the last ring of a `tube`."""
    return np.asarray(np.c_[np.roll(ring, -1), ring, np.full(len(ring), tip)])


def pouch(patch: Patch, ring: Ints, rings: Floats, held: Floats, materials: Ints) -> Piece:
    """A closed pocket that hangs from a `ring` of the patch's points and runs through (k, len(ring), 3) `rings`.

    Per ring, `held` is how much it goes with the rim, and `materials` is that of the band that leads to it.
    In `OWN_PAINT` it has the colour of the skin beside the rim.
    """
    count = len(ring)
    own, following = patch.corners_along(ring, np.roll(ring, -1))
    vertices = patch.triangles.ravel()
    quads = tube(len(rings) + 1, count) - count
    quads[0, :, 0], quads[0, :, 3] = -1 - vertices[own], -1 - vertices[following]
    points = np.r_[rings.reshape(-1, 3), rings[-1].mean(axis=0, keepdims=True)]
    triangles = np.r_[halved(quads), cap(quads[-1, :, 1], len(points) - 1)]

    # The third corner of the skin's triangle lies away from the eye, and so from its paint.
    beyond = 3 * (own // 3) + 3 - own % 3 - following % 3
    ends = np.broadcast_to(np.c_[own, own, following, following], quads.shape)
    ends = np.r_[halved(ends), np.c_[following, own, own]]
    away = np.r_[halved(np.broadcast_to(beyond[:, None], quads.shape)), np.repeat(beyond[:, None], 3, axis=1)]
    if np.mean((own + 1) % 3 == following % 3) < 0.5:  # wind as the skin does
        triangles, ends = _turned_over(triangles, len(quads) * count), _turned_over(ends, len(quads) * count)
    shares = np.where(triangles < 0, 0, _AWAY_FROM_RIM).ravel()
    corners = (
        sparse.diags(1 - shares) @ patch.corners[ends.ravel()] + sparse.diags(shares) @ patch.corners[away.ravel()]
    )

    copies = (np.repeat(held, count), (np.arange(len(points) - 1), np.tile(vertices[own], len(rings))))
    return Piece(
        Role.SKIN,
        points,
        triangles,
        np.r_[np.repeat(materials, 2 * count), np.full(count, materials[-1])],
        corners,
        patch.parents[ends[:, 0] // 3],
        sparse.csr_matrix(copies, (len(points), len(patch.point_of))),
    )


def _turned_over(triangles: Ints, quads: int) -> Ints:
    """Wound the other way, with the halves of the first `quads` still in a row."""
    halves = triangles[: 2 * quads].reshape(-1, 2, 3)[:, ::-1].reshape(-1, 3)
    return np.asarray(np.r_[halves[:, [0, 2, 1]], triangles[2 * quads :, [1, 0, 2]]])
