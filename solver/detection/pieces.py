"""Splits a face into its connected pieces: the skin, eyeballs, teeth, lashes, hair and clothes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.closest import closest_weights
from ..geometry.vectors import length
from ..model.arrays import Floats, Ints
from ..model.face import Face
from .reduction import Reduction

_MOST_SKINS = 4
# A round piece's height is at least this fraction of its width. That rules out brows, lashes and locks of hair.
LEAST_ROUNDNESS = 0.4
# A piece's score as the skin is multiplied by this if it is in the object that was given as the head.
_HEAD_OBJECT_BONUS = 100


@dataclass(frozen=True, eq=False)
class Pieces:
    """The face's mesh, usually welded, with its triangles labelled by piece.

    index:   (face vertices,) the index in `vertices` of each vertex of the original face.
    sources: (triangles,) each triangle's index in the original face.
    labels:  (triangles,) each triangle's piece.
    spreads: (pieces, 3) the extents along each piece's principal axes, largest first. A sphere's are about its
    diameter.
    reduction: what `vertices` stand for if the mesh is dense. `index` then gives the cell of each vertex.
    """

    vertices: Floats
    triangles: Ints
    index: Ints
    sources: Ints
    labels: Ints
    centres: Floats
    spreads: Floats
    areas: Floats
    reduction: Reduction | None = None
    _corners: dict[int, Floats] = field(default_factory=dict)

    @property
    def sizes(self) -> Floats:
        return np.asarray(length(self.spreads) / np.sqrt(3))

    def corners(self, piece: int) -> Floats:
        """Return the (k, 3, 3) corners of the piece's triangles."""
        if piece not in self._corners:
            self._corners[piece] = self.vertices.take(self.triangles[self.labels == piece], axis=0)
        return self._corners[piece]

    def marks(self, chains: Sequence[Ints]) -> tuple[Ints, ...]:
        """Return the face's vertices along each of an opening's chains of `vertices`."""
        if self.reduction:
            return self.reduction.marks(chains)
        return tuple(np.flatnonzero(np.isin(self.index, chain)) for chain in chains)

    def distances(self, points: Floats) -> Floats:
        """Return the (k, pieces) distances from (k, 3) points to the pieces."""
        corners, found = self.vertices.take(self.triangles, axis=0), np.full((len(points), len(self.areas)), np.inf)
        middles = mesh.middles(self.vertices, self.triangles)
        radii = length(corners - middles[:, None]).max(axis=1)
        for point, row in zip(points, found, strict=True):
            apart = length(middles - point)
            np.minimum.at(row, self.labels, apart)
            # Only these triangles can be closer than the nearest middle of their piece.
            near = np.flatnonzero(apart - radii < row[self.labels])
            weights = closest_weights(corners[near], point)
            np.minimum.at(row, self.labels[near], length(np.einsum("kc,kci->ki", weights, corners[near]) - point))
        return found

    def likely_skins(self, face: Face, reached: Ints) -> list[int]:
        """Return the pieces that may be the skin, the likeliest first. `reached` counts each one's features."""
        score = self.areas * np.bincount(self.labels) * (reached == reached.max())
        if (object_of := face.evidence.object_of) is not None:
            score[self.labels[object_of[face.triangles[self.sources, 0]] == 0]] *= _HEAD_OBJECT_BONUS
        return [int(piece) for piece in np.argsort(-score)[:_MOST_SKINS] if score[piece] > 0]


def split_pieces(face: Face, chosen: Ints, vertices: Floats, index: Ints) -> Pieces:
    """Split the `chosen` triangles into pieces. `index` maps the face's vertices to the (n, 3) `vertices`.

    Pieces also end at non-manifold edges, so lashes that grow out of the skin are pieces of their own.
    """
    triangles = index[face.triangles[chosen]]
    distinct = mesh.distinct_triangles(triangles)
    triangles, sources = triangles[distinct], chosen[distinct]
    one, other = mesh.hinges(triangles)
    labels = mesh.components(one // 3, other // 3, len(triangles))
    areas = length(mesh.area_normals(vertices, triangles))
    means = mesh.row_normalised(sparse.csr_matrix((areas + 1e-30, (labels, np.arange(len(labels))))))
    centres = means @ mesh.middles(vertices, triangles)
    offsets = (vertices.T.take(triangles.T, axis=1) - centres.T.take(labels, axis=1)[:, None]).astype(np.float32)
    moments = (means @ np.einsum("ick,jck->ijk", offsets, offsets).reshape(9, -1).T).reshape(-1, 3, 3)
    spreads = 2 * np.sqrt(np.linalg.eigvalsh(moments)[:, ::-1].clip(0))
    return Pieces(
        vertices, triangles, index, sources, labels, centres, spreads, np.bincount(labels, areas).astype(float)
    )
