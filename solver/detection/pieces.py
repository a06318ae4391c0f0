"""A face as separate sheets of surface: the skin, and eyeballs, teeth, lashes, hair or clothes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry import mesh
from ..geometry.vectors import length
from ..model.arrays import Floats, Ints

_FEWEST_TRIANGLES = 100
_MOST_SKINS = 12


@dataclass(frozen=True, eq=False)
class Pieces:
    """`labels` numbers each triangle's piece. `index` gives each vertex of the face as it came its vertex here."""

    vertices: Floats
    triangles: Ints
    index: Ints
    labels: Ints
    centres: Floats
    sizes: Floats
    areas: Floats

    def corners(self, piece: int) -> Floats:
        """(k, 3, 3): the corners of the piece's triangles."""
        return np.asarray(self.vertices[self.triangles[self.labels == piece]])

    def likely_skins(self) -> list[int]:
        """The pieces that are large and detailed enough to be a face, the likeliest first."""
        counts = np.bincount(self.labels)
        merit = self.areas * counts * (counts >= _FEWEST_TRIANGLES)
        return [int(piece) for piece in np.argsort(-merit)[:_MOST_SKINS] if merit[piece] > 0]


def split_pieces(vertices: Floats, triangles: Ints, index: Ints) -> Pieces:
    """Pieces end where more than two triangles share an edge, so lashes that grow from the skin are their own."""
    one, other = mesh.hinges(triangles)
    if len(one) < len(triangles) / 2:  # as when every face is there twice, to show from both sides
        triangles = triangles[np.sort(np.unique(np.sort(triangles), axis=0, return_index=True)[1])]
        one, other = mesh.hinges(triangles)
    labels = mesh.components(one // 3, other // 3, len(triangles))
    areas = length(mesh.area_normals(vertices, triangles))
    totals = np.bincount(labels, areas)
    middles = vertices[triangles].mean(1)
    centres = np.stack([np.bincount(labels, areas * axis) for axis in middles.T], 1) / (totals[:, None] + 1e-30)
    spread = ((vertices[triangles] - centres[labels, None]) ** 2).sum(2).mean(1)
    sizes = 2 * np.sqrt(np.bincount(labels, areas * spread) / (totals + 1e-30))  # a sphere's diameter
    return Pieces(vertices, triangles, index, labels, centres, sizes, totals)
