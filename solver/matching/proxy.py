"""A coarse stand-in for the target's skin, so that the cost of a key does not grow with the mesh.

Its nodes are skin vertices, close together at the lids and lips and far apart on the skull. Where
the mesh is no denser than that, every vertex is a node.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..anatomy.openings import Opening
from ..anatomy.skin import Skin
from ..geometry import mesh
from ..geometry.vectors import cross, dot, length
from ..marks.tracing import MOUTH
from ..model.arrays import Bools, Floats, Ints

# In face sizes. Nodes are this far apart at the lids and at the lips, and farther apart away from them.
_AT_LIDS, _AT_LIPS = 0.014, 0.03
# The spacing grows more slowly on a skin with more vertices, which shows finer faults.
_GROWTH_BY_VERTICES = (15_000, 80_000), (0.26, 0.15)
_CROWDED = 25  # Above this many vertices per node, cells are found by counting edges, which is five times as fast.
_ON_RIMS = 0.6  # The spacing along a rim is this fraction of the spacing beside it.
_GROWTH_IN_MOUTH, _GROWTH_IN_SOCKET = 2, 6  # The spacing there grows faster, by these multiples of the outer skin's.
_SLIVER = 0.12  # A triangle is a sliver if twice its area, over the sum of its squared sides, is less than this.
_LEAST_WEIGHT, _MOST_HALF_COTANGENT = 0.05, 3
_LONG_EDGE = 1.5  # In spacings.
_GRID_CELLS = 4096  # The grid has this many cells along each axis.
# A patch's node is sought this far off its middle, in spacings, mirrored on the right. Any direction would do.
_OFF_MIDDLE = -np.array([0.011, 0.017, 0.007])


@dataclass(frozen=True, eq=False)
class Proxy:
    """Nodes, and the cell of skin around each."""

    skin: Skin
    nodes: Ints  # (nodes,) ascending indices into the skin.
    cell: Ints  # (skin,) the node that each vertex belongs to.
    openings: dict[str, Opening]  # The skin's openings, reduced to the vertices that are nodes.

    @classmethod
    def of(cls, skin: Skin, is_copy: bool = False) -> Proxy:
        """Choose the nodes. A skin that `is_copy` of the source takes its detail from there, so it needs few."""
        spacings = {name: _ON_RIMS * (_AT_LIPS if name == MOUTH else _AT_LIDS) for name in skin.openings}
        openings = {name: opening.thinned(spacings[name]) for name, opening in skin.openings.items()}
        scattered = _grid_nodes(skin, np.interp(0 if is_copy else len(skin.points), *_GROWTH_BY_VERTICES))
        rims = [opening.rim for opening in openings.values()]
        nodes = np.unique(np.concatenate([scattered[skin.depth[scattered] > 0], *rims]))
        if len(skin.points) > _CROWDED * len(nodes):
            # Counts of edges often tie, and then the nodes' places decide.
            nearest = mesh.nearest_by_steps(skin.edges, nodes[np.argsort(skin.points[nodes] @ _OFF_MIDDLE)])
        else:
            nearest = csgraph.dijkstra(skin.graph, indices=nodes, min_only=True, return_predecessors=True)[2]
        return cls(skin, nodes, np.searchsorted(nodes, nearest), openings)

    @cached_property
    def points(self) -> Floats:
        return np.asarray(self.skin.points[self.nodes])

    @cached_property
    def areas(self) -> Floats:
        return np.bincount(self.cell, self.skin.areas) + 1e-9

    @cached_property
    def depth(self) -> Floats:
        return np.asarray(self.skin.depth[self.nodes])

    @cached_property
    def inside(self) -> Bools:
        return np.asarray(self.skin.inside[self.nodes])

    @cached_property
    def triangles(self) -> Ints:
        """The (m, 3) triangles of nodes: one for each triangle of the skin that touches three cells."""
        a, b, c = corners = self.cell[self.skin.triangles.T]
        return np.ascontiguousarray(corners.T[(a != b) & (b != c) & (c != a)])

    @cached_property
    def well_shaped(self) -> Ints:
        """The triangles that can be tested for folds: the skin's own, and any others that are not slivers."""
        a, b, c = self.points[self.triangles.T]
        is_wide = length(cross(b - a, c - a)) > _SLIVER * (dot(b - a, b - a) + dot(c - b, c - b) + dot(a - c, a - c))
        alone = np.bincount(self.cell) == 1
        corners = self.nodes[self.triangles]
        own = np.asarray(self.skin.edges[corners, corners[:, [1, 2, 0]]].todense())
        return np.asarray(self.triangles[is_wide | alone[self.triangles].any(axis=1) | own.all(axis=1)])

    @cached_property
    def weights(self) -> sparse.csr_matrix:
        """Symmetric cotangent weights between touching cells, kept positive and bounded."""
        count = len(self.nodes)
        start, end = mesh.half_edges(self.triangles)
        apex = self.points[self.triangles[:, [2, 0, 1]].ravel()]
        a, b = self.points[start] - apex, self.points[end] - apex
        halves = np.clip(dot(a, b) / (2 * length(cross(a, b)) + 1e-12), -_MOST_HALF_COTANGENT, _MOST_HALF_COTANGENT)
        first, second = (self.cell[ends] for ends in mesh.half_edges(self.skin.triangles))
        touching = first != second
        rows, columns = np.r_[start, first[touching]], np.r_[end, second[touching]]
        values = np.r_[halves, np.zeros(touching.sum())]
        weights = sparse.csr_matrix((np.r_[values, values], (np.r_[rows, columns], np.r_[columns, rows])), (count,) * 2)
        weights.data = np.maximum(weights.data, _LEAST_WEIGHT)
        return weights

    @cached_property
    def island(self) -> Ints:
        return mesh.islands(self.weights)

    @cached_property
    def on_face(self) -> Bools:
        """The (nodes,) mask of the largest island. The others are loose lids, and what the artist marked as skin."""
        return np.asarray(self.island == np.bincount(self.island, self.areas).argmax())

    @cached_property
    def laplacian(self) -> sparse.csr_matrix:
        return mesh.laplacian(self.weights)

    @cached_property
    def neighbour_mean(self) -> sparse.csr_matrix:
        return mesh.row_normalised(self.weights)

    @cached_property
    def graph(self) -> sparse.csr_matrix:
        return mesh.edge_lengths(self.points, self.weights)

    def blurred(self, values: Floats, rounds: int) -> Floats:
        for _ in range(rounds):
            values = (values + self.neighbour_mean @ values) / 2
        return values


def _grid_nodes(skin: Skin, growth: float) -> Ints:
    """Return the middle vertex of each connected patch of skin in a grid that coarsens away from the rims."""
    at_lips = skin.nearest_to(MOUTH)
    at_rim = _AT_LIDS + (_AT_LIPS - _AT_LIDS) * at_lips * skin.side**2  # The mouth's corners are as fine as lids.
    spacing = at_rim + growth * skin.depth * (1 + skin.inside * np.where(at_lips, _GROWTH_IN_MOUTH, _GROWTH_IN_SOCKET))
    level = np.rint(2 * np.log2(spacing / _AT_LIDS)).astype(np.int64)
    x, y, z = np.floor(skin.points / (_AT_LIDS * 2 ** (level / 2))[:, None] + 0.5).astype(np.int64).T
    box = ((level * _GRID_CELLS + x) * _GRID_CELLS + y) * _GRID_CELLS + z
    # A vertex on a long edge stays a node. The edge is straight, so a curved motion would fold its thin triangles.
    longest = np.maximum.reduceat(skin.graph.data, skin.graph.indptr[:-1])
    box = np.where(longest > _LONG_EDGE * spacing, ~np.arange(len(box)), box)
    edges = skin.edges.copy()
    edges.data = edges.data * (box[mesh.row_indices(edges)] == box[edges.indices])
    edges.eliminate_zeros()
    patch = mesh.islands(edges)
    middles = np.stack([np.bincount(patch, axis) for axis in skin.points.T], axis=1) / np.bincount(patch)[:, None]
    # Both vertices of a patch of two are equally near its middle, and neither rounding nor their order may decide.
    aim = middles[patch] + spacing[:, None] * _OFF_MIDDLE * np.where(x[:, None] < 0, (-1, 1, 1), 1)
    order = np.argsort(-length(skin.points - aim))
    chosen = np.empty(len(middles), int)
    chosen[patch[order]] = order
    return chosen
