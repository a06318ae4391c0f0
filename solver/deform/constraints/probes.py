"""The points of a surface at which contact is tested."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.vectors import length
from ...model.arrays import Floats, Ints

_LONG_EDGE = 3  # in spacings: an edge longer than this is tested at its quarters as well
_PATCH = 2.0  # in spacings


class Probes:
    """The `chosen` points, and more on those of their `edges` that are longer than `spacing`.

    A coarse surface cuts through a ball between its vertices.
    """

    def __init__(self, points: Floats, edges: sparse.csr_matrix, chosen: Ints, spacing: float) -> None:
        links = sparse.triu(edges[chosen][:, chosen], 1).tocoo()
        ends = np.c_[chosen[links.row], chosen[links.col]]
        spans = length(points[ends[:, 0]] - points[ends[:, 1]]) / spacing
        steps = [(np.c_[chosen, chosen], 0.0), (ends[spans > 1], 0.5)]
        steps += [(ends[spans > _LONG_EDGE], share) for share in (0.25, 0.75)]
        self.nodes = np.concatenate([pairs for pairs, _ in steps])
        weights = np.concatenate([np.tile(np.array([1 - t, t], np.float32), (len(pairs), 1)) for pairs, t in steps])
        self.rows = mesh.weighted_rows(self.nodes, weights, len(points))
        self.points = (self.rows @ points).astype(np.float32)
        self.patches = np.unique(np.floor(self.points / (_PATCH * spacing)) @ (1, 1e3, 1e6), return_inverse=True)[1]
