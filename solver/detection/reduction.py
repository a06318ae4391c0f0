"""A reduced copy of a dense face, on which the search for rims costs about the same whatever the mesh.

A grid that is finest at the eyes and mouth divides the surface into cells. A cell is connected, so lips that touch stay
apart. Each cell becomes one vertex, and the triangles that touch three cells remain. A chain that is traced on the copy
is then laid along the full mesh's edges.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..geometry import mesh
from ..geometry.curves import resample
from ..geometry.fields import product
from ..geometry.vectors import dot, length, mask_of, unit
from ..model.arrays import Bools, Floats, Ints
from .places import MARKS_OF, Place

# In widths of a feature. Cells are this wide up to this distance from its centre.
_FINEST, _FINE_REACH = 0.03, 0.6
_GROWTH = 0.15  # Beyond that, they widen by this much per unit of distance.
# In spans of the face: the widest cell, and the width that is assumed for a feature that the artist has marked.
_WIDEST, _MARKED_WIDTH = 0.15, 0.45
_GRID_CELLS = 1 << 16  # The grid has this many cells along each axis.
_OFFSET = np.array([[0.37], [0.41], [0.43]], np.float32)  # This is in cells, and keeps the grid off the midplane.
_TO_MIDDLE = 0.02  # A cell's point is drawn to its middle this hard, where its tangent planes together have 1.
# An edge's length counts up to this fraction less on a crease, and half of that at this angle in radians.
_CREASE_DISCOUNT, _CREASE_ANGLE = 0.8, 0.3
_ASTRAY = 100.0  # An edge counts this many times its length on the opposite chain, or far from its own.
_SAMPLES_PER_LINK = 8


class Reduction:
    """The cells of the (m, 3) `triangles` of (n, 3) `vertices`. `index` maps the face's vertices to those.

    cell:   (n,) each vertex's cell. A vertex that the artist has marked is a cell of its own.
    points: (cells, 3) the vertices of the copy.
    rows:   the indices of the triangles that remain.
    """

    def __init__(self, vertices: Floats, triangles: Ints, index: Ints, places: Mapping[str, Place], span: float):
        self._vertices, self._triangles, self._index = vertices, triangles, index
        self._edges = edges = mesh.edge_uses(triangles, len(vertices))
        marked = index[np.concatenate([place.pointed for place in places.values()])]
        # Borders, and lines where sheets meet, have cells of their own, so that they stay where they are.
        on_line = mask_of(edges.indices[edges.data != 2], len(vertices))
        boxes = 2 * _boxes(vertices, [places[name] for name in MARKS_OF if name in places], span) + on_line
        boxes[marked] = -1 - marked
        self.cell = mesh.patches(edges, boxes)
        self._marked = self.cell[marked]
        self.points = _points(vertices, triangles, self.cell, ~on_line)
        corners = self.cell.take(triangles)
        rows = np.flatnonzero(mesh.is_proper(corners))
        self._coarse, self._on_line = corners[rows], mask_of(self.cell[on_line], len(self.points))
        self.rows = rows[_without_blisters(self._coarse, self._on_line)]

    def marks(self, chains: Sequence[Ints]) -> tuple[Ints, ...]:
        """Return the face's vertices on a path of its edges along each chain of cells. Paths share only their ends."""
        band, triangles = mesh.submesh(self._triangles, self._around(np.concatenate(chains)).take(self.cell))
        points, cell, found = self._vertices[band], self.cell[band], []
        spans = mesh.edge_lengths(points, self._edges[band][:, band])
        graph, taken = spans - spans.multiply(_discounts(points, triangles)), np.zeros(len(band), bool)
        for chain in chains:
            first, last = (
                int(np.where(cell == end, length(points - self.points[end]), np.inf).argmin()) for end in chain[[0, -1]]
            )
            is_free = self._around(chain[1:-1])[cell] & ~taken & ~np.isin(cell, np.setdiff1d(self._marked, chain))
            cost = np.where(is_free, 1 + self._off_chain(points, cell, chain) ** 2, _ASTRAY)
            cost[[first, last]] = 1
            costs = graph.copy()
            costs.data *= cost[graph.indices] + cost[mesh.row_indices(graph)]
            path = mesh.path_to(csgraph.dijkstra(costs, indices=first, return_predecessors=True)[1], last)
            taken[path] = True
            found.append(np.flatnonzero(mask_of(band[path], len(self.cell)).take(self._index)))
        return tuple(found)

    def _around(self, cells: Ints) -> Bools:
        """Return a mask of these cells and their neighbours."""
        chosen = mask_of(cells, len(self.points))
        return chosen | mask_of(self._coarse[mesh.touching(chosen, self._coarse)], len(chosen))

    def _off_chain(self, points: Floats, cell: Ints, chain: Ints) -> Floats:
        """Return how many of a chain's links (k, 3) points, in their (k,) cells, are from its smoothed line."""
        line = self.points[chain]
        link = np.median(length(np.diff(line, axis=0))) + 1e-30
        line[1:-1] = (line[:-2] + 2 * line[1:-1] + line[2:]) / 4
        apart = cKDTree(resample(line, _SAMPLES_PER_LINK * len(line))).query(points)[0] / link
        borders = chain[self._on_line[chain]]  # A chain that runs along a border stays on it.
        return np.asarray(np.where(np.isin(cell, borders), 0, apart + bool(len(borders))))


def _boxes(vertices: Floats, places: Sequence[Place], span: float) -> Ints:
    """Return the number of the grid's box that each of the (n, 3) vertices is in."""
    centres = np.array([place.centre for place in places], float)
    # The grid turns with the face, so the cells do not depend on how the character stands.
    origin, across = centres.mean(axis=0), unit(centres[0] - centres[1])
    up = unit(np.cross(across, vertices.mean(axis=0) - origin))
    axes = np.array([across, up, np.cross(across, up)])
    local, sides = product(axes, ((vertices - origin) / span).T), np.full(len(vertices), _WIDEST, np.float32)
    for place, centre in zip(places, product((centres - origin) / span, axes.T), strict=True):
        width = float(place.width / span) or _MARKED_WIDTH
        beyond = (length(local.T - centre) - _FINE_REACH * width).clip(0)
        np.minimum(sides, _FINEST * width + _GROWTH * beyond, out=sides)
    level = np.rint(2 * np.log2(sides / sides.min()))
    x, y, z = np.floor(local / (sides.min() * np.exp2(level / 2)) + _OFFSET).astype(np.int64) % _GRID_CELLS
    return np.asarray(((level.astype(np.int64) * _GRID_CELLS + x) * _GRID_CELLS + y) * _GRID_CELLS + z)


def _points(vertices: Floats, triangles: Ints, cell: Ints, has_plane: Bools) -> Floats:
    """Return the (cells, 3) points nearest to the tangent planes of their vertices, which keeps creases sharp.

    This is the quadric error of Lindstrom, "Out-of-core simplification of large polygonal models".
    """
    members = sparse.csc_matrix((np.ones(len(cell), np.float32), cell, np.arange(len(cell) + 1)))
    counts = np.bincount(cell)[:, None]
    middles = members @ vertices / counts
    normals = mesh.vertex_normals((vertices / np.ptp(middles)).astype(np.float32), triangles) * has_plane[:, None]
    heights = dot(normals, (vertices - middles.take(cell, axis=0)).astype(np.float32))
    quadrics = np.stack([members @ (normals * axis[:, None]) for axis in normals.T], axis=1)
    pulls = members @ (normals * heights[:, None])
    shifts = np.linalg.solve(quadrics + _TO_MIDDLE * counts[..., None] * np.eye(3), pulls[..., None])
    return np.asarray(middles + shifts[..., 0])


def _without_blisters(triangles: Ints, on_line: Bools) -> Bools:
    """Return which of the (m, 3) triangles of cells to keep. `on_line` tells the cells where sheets meet or end.

    Two cells that touch twice enclose a blister, which hangs on their edge and would tear the surface there.
    """
    one, other = mesh.hinges(triangles)
    piece = mesh.components(one // 3, other // 3, len(triangles))
    start, end = mesh.half_edges(triangles.astype(np.int64))
    crowded = np.flatnonzero(~mask_of(np.r_[one, other], len(start)) & ~(on_line[start] & on_line[end]))
    edge = np.unique((np.minimum(start, end) << 32 | np.maximum(start, end))[crowded], return_inverse=True)[1]
    sizes, largest = np.bincount(piece)[piece[crowded // 3]], np.zeros(len(crowded), int)
    np.maximum.at(largest, edge, sizes)
    return ~np.isin(piece, piece[crowded[sizes < largest[edge]] // 3])


def _discounts(points: Floats, triangles: Ints) -> sparse.csr_matrix:
    """Return the fraction of each edge's length that a path is spared, which grows with how sharply it is bent."""
    (one, other), (start, end) = mesh.hinges(triangles), mesh.half_edges(triangles)
    normals = unit(mesh.area_normals(points, triangles))
    angles = length(normals[one // 3] - normals[other // 3])
    shares = _CREASE_DISCOUNT * angles / (angles + _CREASE_ANGLE)
    one_way = sparse.csr_matrix((shares, (start[one], end[one])), (len(points), len(points)))
    return one_way + one_way.T
