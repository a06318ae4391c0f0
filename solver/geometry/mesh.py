"""Connectivity and differential operators of a mesh with (n, 3) `vertices` and (m, 3) `triangles`.

`edges` is always a symmetric sparse (n, n) matrix with an entry for each edge, as from `edge_uses`.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from ..model.arrays import Bools, Floats, Ints
from .vectors import cross, dot, length, mask_of, unit


def half_edges(triangles: Ints) -> tuple[Ints, Ints]:
    """Return the start and end vertices of all 3m half-edges. Half-edge `i` belongs to triangle `i // 3`."""
    return triangles.ravel(), triangles[:, [1, 2, 0]].ravel()


def edge_keys(start: Ints, end: Ints) -> Ints:
    """Return one number for each edge, whichever way it runs. Its lower end is in the high 32 bits."""
    return np.asarray(np.minimum(start, end).astype(np.int64) << 32 | np.maximum(start, end))


def hinges(triangles: Ints, across_pinches: bool = False) -> tuple[Ints, Ints]:
    """Return the two half-edges, numbered as by `half_edges`, of each edge that exactly two triangles share.

    A remesher pinches a thin fold, so that four triangles share an edge. `across_pinches` makes two hinges of that.
    """
    start, end = half_edges(triangles)
    edge = edge_keys(start, end)
    order = np.argsort(edge, kind="stable")
    same = np.r_[False, np.diff(edge[order]) == 0, False]
    first = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    if not across_pinches:
        return order[first], order[first + 1]
    runs = np.flatnonzero(~same)
    pinches = order[runs[:-1][np.diff(runs) == 4, None] + np.arange(4)]
    pinches = np.take_along_axis(pinches, np.argsort(start[pinches], kind="stable"), axis=1)
    return np.r_[order[first], pinches[:, :2].ravel()], np.r_[order[first + 1], pinches[:, 2:].ravel()]


def hinge_corners(triangles: Ints, first: Ints, second: Ints) -> Ints:
    """Return (k, 4) vertices for the `hinges`: each edge's start and end, and the tips of its two triangles."""
    (start, end), tip = half_edges(triangles), triangles[:, [2, 0, 1]].ravel()
    return np.stack([start[first], end[first], tip[first], tip[second]], axis=1)


def is_proper(triangles: Ints) -> Bools:
    """Return which triangles have three different corners."""
    a, b, c = triangles.T
    return np.asarray((a != b) & (b != c) & (c != a))


def distinct_triangles(triangles: Ints) -> Ints:
    """Return the indices of the proper triangles. Of those with the same corners, only the first is kept."""
    low, middle, high = np.sort(triangles).astype(np.uint64).T
    proper, count = np.flatnonzero((low != middle) & (middle != high)), high.max(initial=0) + np.uint64(1)
    return proper[np.sort(np.unique(((low * count + middle) * count + high)[proper], return_index=True)[1])]


def components(one: Ints, other: Ints, count: int) -> Ints:
    """Return the connected component of each of `count` nodes, where `one[i]` is linked to `other[i]`."""
    links = sparse.csr_matrix((np.ones(len(one)), (one, other)), (count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def sheets(triangles: Ints) -> Ints:
    """Return the (m,) number of each triangle's sheet. Unlike an island, a sheet is joined along edges only."""
    edge = edge_keys(*half_edges(triangles))
    order = np.argsort(edge)
    same = np.flatnonzero(np.diff(edge[order]) == 0)
    return components(order[same] // 3, order[same + 1] // 3, len(triangles))


def edge_uses(triangles: Ints, count: int) -> sparse.csr_matrix:
    """Return how many triangles use each edge, as a symmetric (count, count) matrix. A border edge has 1."""
    start, end = half_edges(triangles)
    one_way = sparse.csr_matrix((np.ones(len(start), np.float32), (start, end)), (count, count))
    return one_way + one_way.T


def row_indices(matrix: sparse.csr_matrix) -> Ints:
    """Return the row of each stored entry, to go with `matrix.indices`."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def edge_lengths(vertices: Floats, edges: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return `edges` with lengths as entries. None is zero, which a sparse graph would take for no edge."""
    spans = length(np.repeat(vertices, np.diff(edges.indptr), axis=0) - vertices.take(edges.indices, axis=0))
    return sparse.csr_matrix((np.add(spans, 1e-30, dtype=float), edges.indices, edges.indptr), edges.shape)


def without_vertices(edges: sparse.csr_matrix, gone: Bools) -> sparse.csr_matrix:
    """Return `edges` without those that end at a vertex in the (n,) mask `gone`."""
    cut = edges.copy()
    cut.data[np.repeat(gone, np.diff(cut.indptr)) | gone.take(cut.indices)] = 0
    cut.eliminate_zeros()
    return cut


def islands(edges: sparse.csr_matrix) -> Ints:
    """Return the (n,) number of each vertex's connected component."""
    # On a symmetric graph, strong components are the same as weak ones, and need no transposed copy.
    return np.asarray(csgraph.connected_components(edges, connection="strong")[1])


def patches(edges: sparse.csr_matrix, labels: Ints) -> Ints:
    """Return the (n,) number of each vertex's patch, which is a connected set of vertices with one of the `labels`."""
    is_inner = np.repeat(labels, np.diff(edges.indptr)) == labels.take(edges.indices)
    # An edge between two labels is turned into a loop, which is quicker than removing it.
    ends = np.where(is_inner, edges.indices, row_indices(edges))
    return islands(sparse.csr_matrix((np.ones(len(ends)), ends, edges.indptr), edges.shape))


def path_to(predecessors: Ints, end: int) -> Ints:
    """Return the vertices of a shortest path from its start to `end`, or only `end` if no path leads there."""
    path = [end]
    while predecessors[path[-1]] >= 0:
        path.append(predecessors[path[-1]])
    return np.array(path[::-1])


def area_normals(vertices: Floats, triangles: Ints) -> Floats:
    """Return (m, 3) triangle normals, each as long as its triangle's area."""
    a, b, c = vertices.take(triangles.T, axis=0)
    return cross(b - a, c - a) / 2


def surround_origin(corners: NDArray[np.complexfloating[Any, Any]]) -> Bools:
    """Return which 2D triangles, given as (m, 3) complex corners, contain the origin."""
    a, b, c = (corners.conj() * np.roll(corners, 1, 1)).imag.T
    return np.asarray((a * b > 0) & (b * c > 0))


def touching(chosen: Bools, triangles: Ints) -> Bools:
    """Return which triangles have a corner in the (n,) mask. This is several times as quick as `any(axis=1)`."""
    a, b, c = chosen.take(triangles).T
    return np.asarray(a | b | c)


def within(chosen: Bools, triangles: Ints) -> Bools:
    """Return which triangles have all their corners in the (n,) mask."""
    a, b, c = chosen.take(triangles).T
    return np.asarray(a & b & c)


def middles(vertices: Floats, triangles: Ints) -> Floats:
    a, b, c = triangles.T
    return np.asarray((vertices.take(a, axis=0) + vertices.take(b, axis=0) + vertices.take(c, axis=0)) / 3)


def corner_sums(triangles: Ints, count: int) -> sparse.csc_matrix:
    """Return the (count, m) matrix that sums a value of each triangle into its three vertices."""
    starts = np.arange(0, triangles.size + 1, 3)
    ones = np.ones(triangles.size, np.float32)
    return sparse.csc_matrix((ones, triangles.ravel(), starts), (count, len(triangles)))


def vertex_normals(vertices: Floats, triangles: Ints) -> Floats:
    """Return (n, 3) unit normals, weighted by area."""
    return unit(corner_sums(triangles, len(vertices)) @ area_normals(vertices, triangles))


def vertex_areas(vertices: Floats, triangles: Ints) -> Floats:
    """Return (n,) areas: each vertex has a third of each triangle round it."""
    return np.asarray(corner_sums(triangles, len(vertices)) @ length(area_normals(vertices, triangles)) / 3)


def submesh(triangles: Ints, chosen: Bools) -> tuple[Ints, Ints]:
    """Return the indices of the vertices in the (n,) mask, and the triangles among them, renumbered."""
    if chosen.all():
        return np.arange(len(chosen)), triangles
    own = triangles.compress(chosen.take(triangles[:, 0]), axis=0)  # a cheap first cull
    own = own.compress(within(chosen, own), axis=0)
    return np.flatnonzero(chosen), (np.cumsum(chosen, dtype=np.int32) - 1).take(own)


def weighted_rows(columns: Ints, weights: Floats, count: int) -> sparse.csr_matrix:
    """Return the sparse (k, count) matrix that has the (k, j) `weights` at the (k, j) `columns`."""
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    return sparse.csr_matrix((weights.ravel(), columns.ravel(), starts), (len(columns), count))


def row_normalised(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return `matrix` with each row scaled to add up to one, so that it takes weighted means."""
    totals = np.maximum(matrix @ np.ones(matrix.shape[1]), 1e-30)
    return sparse.csr_matrix((matrix.data / totals[row_indices(matrix)], matrix.indices, matrix.indptr), matrix.shape)


def border_vertices(edges: sparse.csr_matrix) -> Bools:
    """Return which vertices are on an edge that only one triangle uses. `edges` must be from `edge_uses`."""
    return mask_of(edges.indices[edges.data == 1], edges.shape[0])


def laplacian(weights: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return the graph Laplacian L, for which `u' L u` is the sum of `weights[i, j] (u_i - u_j)^2` over the edges."""
    return sparse.csr_matrix(sparse.diags(weights @ np.ones(weights.shape[0])) - weights)


def bending(weights: sparse.csr_matrix) -> sparse.csr_matrix:
    """Return the umbrella operator, which subtracts from each vertex's value the weighted mean of its neighbours'."""
    return sparse.csr_matrix(sparse.identity(weights.shape[0]) - row_normalised(weights), dtype=np.float32)


def kinks(vertices: Floats, corners: Ints, shortest: float) -> sparse.csr_matrix:
    """Return the (k, n) operator that gives the jump in a field's slope across each of k edges, times `shortest`.

    `corners` are from `hinge_corners`. A row is scaled down so that no entry exceeds 1, as it would on a triangle that
    is lower than `shortest`. Unlike `bending`, this is zero for a linear field on any flat mesh.
    """
    points = vertices.take(corners.T, axis=0)
    edge, tips = points[1] - points[0], points[2:] - points[0]
    along = dot(tips, edge) / (dot(edge, edge) + 1e-30)
    levers = shortest / (length(tips - along[..., None] * edge) + 1e-9)
    rows = np.c_[((along - 1) * levers).sum(axis=0), -(along * levers).sum(axis=0), levers.T]
    rows /= np.abs(rows).max(axis=1, keepdims=True, initial=1)
    return weighted_rows(corners.copy(), rows.astype(np.float32), len(vertices))


def nearest_by_steps(edges: sparse.csr_matrix, seeds: Ints) -> Ints:
    """Return for each vertex the earliest of the seeds that are the fewest edges away. Each island must have one."""
    count = edges.shape[0]
    rows = np.r_[edges.indptr, edges.nnz + len(seeds)]  # an extra root vertex, linked to all the seeds
    graph = sparse.csr_matrix((np.ones(rows[-1]), np.r_[edges.indices, seeds], rows), (count + 1, count + 1))
    nearest = csgraph.breadth_first_order(graph, count)[1][:count]
    nearest[seeds] = seeds
    while not np.array_equal(further := nearest[nearest], nearest):
        nearest = further
    return np.asarray(nearest)
