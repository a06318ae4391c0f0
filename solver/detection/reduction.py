"""A reduced copy of a dense face, on which the search for rims costs about the same whatever the mesh.

A chain that is traced on the copy is then laid along the full mesh's edges.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..geometry import mesh
from ..geometry.cells import Cells, grid_boxes
from ..geometry.curves import resample
from ..geometry.vectors import length, mask_of, unit
from ..model.arrays import Bools, Floats, Ints
from .places import MARKS_OF, Place

_MARKED_WIDTH = 0.45  # A feature that the artist has marked is taken to be this many spans of the face wide.
# An edge's length counts up to this fraction less on a crease, and half of that at this angle in radians.
_CREASE_DISCOUNT, _CREASE_ANGLE = 0.8, 0.3
_ASTRAY = 100.0  # An edge counts this many times its length on the opposite chain, or far from its own.
_SAMPLES_PER_LINK = 8


class Reduction:
    """The `cells` of the (m, 3) `triangles` of (n, 3) `vertices`. `index` maps the face's vertices to those."""

    def __init__(self, vertices: Floats, triangles: Ints, index: Ints, places: Mapping[str, Place], span: float):
        self._vertices, self._triangles, self._index = vertices, triangles, index
        self._edges = mesh.edge_uses(triangles, len(vertices))
        features = [places[name] for name in MARKS_OF if name in places]
        centres = np.array([place.centre for place in features], float)
        boxes = grid_boxes(vertices, centres, [place.width or _MARKED_WIDTH * span for place in features], span)
        marked = index[np.concatenate([place.pointed for place in features])]
        self.cells = Cells.of(vertices, triangles, self._edges, boxes, marked)
        self._marked = self.cells.cell[marked]

    def marks(self, chains: Sequence[Ints]) -> tuple[Ints, ...]:
        """Return the face's vertices on a path of its edges along each chain of cells. Paths share only their ends."""
        band, triangles = mesh.submesh(self._triangles, self._around(np.concatenate(chains)).take(self.cells.cell))
        points, cell, found = self._vertices[band], self.cells.cell[band], []
        spans = mesh.edge_lengths(points, self._edges[band][:, band])
        graph, taken = spans - spans.multiply(_discounts(points, triangles)), np.zeros(len(band), bool)
        for chain in chains:
            first, last = (
                int(np.where(cell == end, length(points - self.cells.points[end]), np.inf).argmin())
                for end in chain[[0, -1]]
            )
            is_free = self._around(chain[1:-1])[cell] & ~taken & ~np.isin(cell, np.setdiff1d(self._marked, chain))
            cost = np.where(is_free, 1 + self._off_chain(points, cell, chain) ** 2, _ASTRAY)
            cost[[first, last]] = 1
            costs = graph.copy()
            costs.data *= cost[graph.indices] + cost[mesh.row_indices(graph)]
            path = mesh.path_to(csgraph.dijkstra(costs, indices=first, return_predecessors=True)[1], last)
            taken[path] = True
            found.append(np.flatnonzero(mask_of(band[path], len(self.cells.cell)).take(self._index)))
        return tuple(found)

    def _around(self, cells: Ints) -> Bools:
        """Return a mask of these cells and their neighbours."""
        chosen = mask_of(cells, len(self.cells.points))
        return chosen | mask_of(self.cells.triangles[mesh.touching(chosen, self.cells.triangles)], len(chosen))

    def _off_chain(self, points: Floats, cell: Ints, chain: Ints) -> Floats:
        """Return how many of a chain's links (k, 3) points, in their (k,) cells, are from its smoothed line."""
        line = self.cells.points[chain]
        link = np.median(length(np.diff(line, axis=0))) + 1e-30
        line[1:-1] = (line[:-2] + 2 * line[1:-1] + line[2:]) / 4
        apart = cKDTree(resample(line, _SAMPLES_PER_LINK * len(line))).query(points)[0] / link
        borders = chain[self.cells.on_line[chain]]  # A chain that runs along a border stays on it.
        return np.asarray(np.where(np.isin(cell, borders), 0, apart + bool(len(borders))))


def _discounts(points: Floats, triangles: Ints) -> sparse.csr_matrix:
    """Return the fraction of each edge's length that a path is spared, which grows with how sharply it is bent."""
    (one, other), (start, end) = mesh.hinges(triangles), mesh.half_edges(triangles)
    normals = unit(mesh.area_normals(points, triangles))
    angles = length(normals[one // 3] - normals[other // 3])
    shares = _CREASE_DISCOUNT * angles / (angles + _CREASE_ANGLE)
    one_way = sparse.csr_matrix((shares, (start[one], end[one])), (len(points), len(points)))
    return one_way + one_way.T
