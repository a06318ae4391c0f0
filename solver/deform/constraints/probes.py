"""The points of a surface at which contact is tested."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.vectors import length
from ...model.arrays import Bools, Floats, Ints

_PATCH = 2.0  # Probes in one grid cell of this many spacings form a patch.
# An edge or a triangle that is longer than the given number of spacings gets probes at these barycentric weights.
_ON_EDGES = {1: [(2, 2, 0)], 3: [(3, 1, 0), (1, 3, 0)]}
_IN_TRIANGLES = {2.5: [(1, 1, 1)], 4: [(4, 1, 1), (1, 4, 1), (1, 1, 4), (1, 2, 2), (2, 1, 2), (2, 2, 1)]}


class Probes:
    """The `chosen` points, and more on large `triangles`, since a coarse surface cuts a ball between its vertices."""

    def __init__(self, points: Floats, triangles: Ints, chosen: Bools, spacing: float) -> None:
        triangles = triangles[mesh.within(chosen, triangles)]
        edges = sparse.triu(mesh.edge_uses(triangles, len(points)), 1).tocoo()
        nodes, weights = [np.tile(np.flatnonzero(chosen)[:, None], 3)], [np.tile((1, 0, 0), (chosen.sum(), 1))]
        for corners, patterns in ((np.c_[edges.row, edges.col, edges.col], _ON_EDGES), (triangles, _IN_TRIANGLES)):
            longest = length(points[corners] - points[corners[:, [1, 2, 0]]]).max(axis=1, initial=0) / spacing
            for least, pattern in patterns.items():
                nodes.append(np.repeat(corners[longest > least], len(pattern), axis=0))
                weights.append(np.tile(pattern, ((longest > least).sum(), 1)))
        self.nodes, barycentric = np.concatenate(nodes), np.concatenate(weights).astype(np.float32)
        barycentric /= barycentric.sum(axis=1, keepdims=True)
        self.rows = mesh.weighted_rows(self.nodes.copy(), barycentric, len(points))
        self.rows.eliminate_zeros()
        self.points = (self.rows @ points).astype(np.float32)
        cells = np.floor(self.points / (_PATCH * spacing)) @ (1, 1e3, 1e6)
        self.patches: Ints = np.unique(cells, return_inverse=True)[1]
