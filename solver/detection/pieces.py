"""A face as separate sheets of surface: the skin, and eyeballs, teeth, lashes, hair or clothes."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.vectors import length
from ..model.arrays import Floats, Ints
from ..model.face import Face

_FEWEST_TRIANGLES = 100
_MOST_SKINS = 12
# A round piece is at least this high, per its width. That rules out brows, lashes and locks of hair.
LEAST_ROUNDNESS = 0.4
# How much likelier a piece is to be the skin when it is in the object that was given as the head.
_IN_THE_HEAD = 100


@dataclass(frozen=True, eq=False)
class Pieces:
    """The welded face.

    index:   for each vertex of the face as it came, its vertex here. `sources`: each triangle's number there.
    labels:  each triangle's piece.
    spreads: per piece, (3,) its extents along its own axes, the largest first. A sphere's are its diameter.
    """

    vertices: Floats
    triangles: Ints
    index: Ints
    sources: Ints
    labels: Ints
    centres: Floats
    spreads: Floats
    areas: Floats
    _corners: dict[int, Floats] = field(default_factory=dict)

    @property
    def sizes(self) -> Floats:
        return np.asarray(length(self.spreads) / np.sqrt(3))

    def corners(self, piece: int) -> Floats:
        """(k, 3, 3): the corners of the piece's triangles."""
        if piece not in self._corners:
            self._corners[piece] = self.vertices.take(self.triangles[self.labels == piece], axis=0)
        return self._corners[piece]

    def likely_skins(self, face: Face) -> list[int]:
        """The pieces that are large and detailed enough to be a face, the likeliest first."""
        counts = np.bincount(self.labels)
        merit = self.areas * counts * (counts >= _FEWEST_TRIANGLES)
        if (object_of := face.evidence.object_of) is not None:
            merit[self.labels[object_of[face.triangles[self.sources, 0]] == 0]] *= _IN_THE_HEAD
        return [int(piece) for piece in np.argsort(-merit)[:_MOST_SKINS] if merit[piece] > 0]


def split_pieces(face: Face, chosen: Ints, vertices: Floats, index: Ints) -> Pieces:
    """Pieces end where more than two triangles share an edge, so lashes that grow from the skin are their own."""
    triangles = index[face.triangles[chosen]]
    distinct = mesh.distinct_triangles(triangles)
    triangles, sources = triangles[distinct], chosen[distinct]
    one, other = mesh.hinges(triangles)
    labels = mesh.components(one // 3, other // 3, len(triangles))
    areas = length(mesh.area_normals(vertices, triangles))
    means = mesh.row_normalised(sparse.csr_matrix((areas + 1e-30, (labels, np.arange(len(labels))))))
    centres = means @ mesh.middles(vertices, triangles)
    reach = (vertices.T.take(triangles.T, axis=1) - centres.T.take(labels, axis=1)[:, None]).astype(np.float32)
    moments = (means @ np.einsum("ick,jck->ijk", reach, reach).reshape(9, -1).T).reshape(-1, 3, 3)
    spreads = 2 * np.sqrt(np.linalg.eigvalsh(moments)[:, ::-1].clip(0))
    return Pieces(vertices, triangles, index, sources, labels, centres, spreads, np.bincount(labels, areas))
