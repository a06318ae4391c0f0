"""Connectivity and differential operators of a triangle mesh."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..model.arrays import Bools, Floats, Ints
from .vectors import cross, length, mask_of, unit


def half_edges(triangles: Ints) -> tuple[Ints, Ints]:
    """Start and end vertices of all 3m sides. Side `i` belongs to triangle `i // 3`."""
    return triangles.ravel(), triangles[:, [1, 2, 0]].ravel()


def hinges(triangles: Ints) -> tuple[Ints, Ints]:
    """Pairs of triangle sides, numbered as by `half_edges`, that have an edge to themselves."""
    start, end = half_edges(triangles.astype(np.int64))
    edge = np.minimum(start, end) << 32 | np.maximum(start, end)
    order = np.argsort(edge, kind="stable")
    same = np.r_[False, np.diff(edge[order]) == 0, False]
    first = np.flatnonzero(same[1:-1] & ~same[:-2] & ~same[2:])
    return order[first], order[first + 1]


def is_proper(triangles: Ints) -> Bools:
    """Which have three different corners."""
    a, b, c = triangles.T
    return np.asarray((a != b) & (b != c) & (c != a))


def distinct_triangles(triangles: Ints) -> Ints:
    """Those with three different corners, and of any that are there twice to show from both sides, the first."""
    low, middle, high = np.sort(triangles).astype(np.uint64).T
    proper, count = np.flatnonzero((low != middle) & (middle != high)), high.max(initial=0) + np.uint64(1)
    return proper[np.sort(np.unique(((low * count + middle) * count + high)[proper], return_index=True)[1])]


def components(one: Ints, other: Ints, count: int) -> Ints:
    """The number of each of `count` nodes' component, where `one` and `other` are linked pair by pair."""
    links = sparse.csr_matrix((np.ones(len(one)), (one, other)), (count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1])


def edge_uses(triangles: Ints, count: int) -> sparse.csr_matrix:
    """Symmetric (count, count): how many triangles use each edge. A border has 1."""
    start, end = half_edges(triangles)
    one_way = sparse.csr_matrix((np.ones(len(start), np.float32), (start, end)), (count, count))
    return one_way + one_way.T


def row_indices(matrix: sparse.csr_matrix) -> Ints:
    """The row of each stored entry, to go with `matrix.indices`."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def edge_lengths(vertices: Floats, edges: sparse.csr_matrix) -> sparse.csr_matrix:
    """`edges` with each entry replaced by its length, never zero, for shortest paths."""
    spans = length(np.repeat(vertices, np.diff(edges.indptr), axis=0) - vertices.take(edges.indices, axis=0))
    return sparse.csr_matrix((np.add(spans, 1e-30, dtype=float), edges.indices, edges.indptr), edges.shape)


def without_vertices(edges: sparse.csr_matrix, gone: Bools) -> sparse.csr_matrix:
    """`edges` less all that end at those."""
    cut = edges.copy()
    cut.data[np.repeat(gone, np.diff(cut.indptr)) | gone.take(cut.indices)] = 0
    cut.eliminate_zeros()
    return cut


def islands(edges: sparse.csr_matrix) -> Ints:
    """Per vertex, the number of the connected piece that it is in. `edges` is symmetric."""
    # Strong components of a symmetric graph are the same, and spare a transposed copy.
    return np.asarray(csgraph.connected_components(edges, connection="strong")[1])


def path_to(predecessors: Ints, end: int) -> Ints:
    """The vertices from the start of a shortest path to its `end`, or only that if nothing leads there."""
    path = [end]
    while predecessors[path[-1]] >= 0:
        path.append(predecessors[path[-1]])
    return np.array(path[::-1])


def area_normals(vertices: Floats, triangles: Ints) -> Floats:
    """(m, 3) triangle normals, each as long as its triangle's area."""
    a, b, c = vertices.take(triangles.T, axis=0)
    return cross(b - a, c - a) / 2


def surround_origin(corners: Floats) -> Bools:
    """Which flat triangles, given as (m, 3) complex corners, have zero in them."""
    a, b, c = (corners.conj() * np.roll(corners, 1, 1)).imag.T
    return np.asarray((a * b > 0) & (b * c > 0))


def touching(chosen: Bools, triangles: Ints) -> Bools:
    """The triangles that have a chosen corner. As with `dot`, numpy's own reduction takes several times as long."""
    a, b, c = chosen[triangles].T
    return np.asarray(a | b | c)


def within(chosen: Bools, triangles: Ints) -> Bools:
    """The triangles that have only chosen corners."""
    a, b, c = chosen[triangles].T
    return np.asarray(a & b & c)


def middles(vertices: Floats, triangles: Ints) -> Floats:
    a, b, c = vertices.take(triangles.T, axis=0)
    return np.asarray((a + b + c) / 3)


def corner_sums(triangles: Ints, count: int) -> sparse.csc_matrix:
    """(count, m): adds up a value per triangle at each of its corners."""
    starts = np.arange(0, triangles.size + 1, 3)
    ones = np.ones(triangles.size, np.float32)
    return sparse.csc_matrix((ones, triangles.ravel(), starts), (count, len(triangles)))


def vertex_normals(vertices: Floats, triangles: Ints) -> Floats:
    """(n, 3) unit normals, weighted by area."""
    return unit(corner_sums(triangles, len(vertices)) @ area_normals(vertices, triangles))


def vertex_areas(vertices: Floats, triangles: Ints) -> Floats:
    """A third of the area of each triangle at a vertex."""
    return np.asarray(corner_sums(triangles, len(vertices)) @ length(area_normals(vertices, triangles)) / 3)


def submesh(triangles: Ints, chosen: Bools) -> tuple[Ints, Ints]:
    """The chosen vertices' indices, and the triangles that have no others, renumbered."""
    if chosen.all():
        return np.arange(len(chosen)), triangles
    own = triangles.compress(chosen.take(triangles[:, 0]), axis=0)  # which for a small part leaves few to test
    own = own.compress(within(chosen, own), axis=0)
    return np.flatnonzero(chosen), (np.cumsum(chosen, dtype=np.int32) - 1).take(own)


def weighted_rows(columns: Ints, weights: Floats, count: int) -> sparse.csr_matrix:
    """(len(columns), count): each row has the `weights` of its row at its `columns`."""
    starts = np.arange(0, columns.size + 1, columns.shape[1])
    return sparse.csr_matrix((weights.ravel(), columns.ravel(), starts), (len(columns), count))


def row_normalised(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    """`matrix` with rows that add up to one, so that it takes means."""
    totals = np.maximum(matrix @ np.ones(matrix.shape[1]), 1e-30)
    return sparse.csr_matrix((matrix.data / totals[row_indices(matrix)], matrix.indices, matrix.indptr), matrix.shape)


def border_vertices(edges: sparse.csr_matrix) -> Bools:
    """The vertices on an edge that only one triangle uses. `edges` is from `edge_uses`."""
    return mask_of(edges.indices[edges.data == 1], edges.shape[0])


def laplacian(weights: sparse.csr_matrix) -> sparse.csr_matrix:
    """The Hessian of the sum of `weights[i, j] |u_i - u_j|^2` over the edges, halved."""
    return sparse.csr_matrix(sparse.diags(weights @ np.ones(weights.shape[0])) - weights)


def bending(weights: sparse.csr_matrix) -> sparse.csr_matrix:
    """Takes values on the vertices to each one's less the weighted mean of its neighbours'."""
    return sparse.csr_matrix(sparse.identity(weights.shape[0]) - row_normalised(weights), dtype=np.float32)


def nearest_by_steps(edges: sparse.csr_matrix, seeds: Ints) -> Ints:
    """Per vertex, the seed that is the fewest edges away. Each island must have one."""
    count = edges.shape[0]
    rows = np.r_[edges.indptr, edges.nnz + len(seeds)]  # one more vertex, which leads to the seeds
    graph = sparse.csr_matrix((np.ones(rows[-1]), np.r_[edges.indices, seeds], rows), (count + 1, count + 1))
    nearest = csgraph.breadth_first_order(graph, count)[1][:count]
    nearest[seeds] = seeds
    while not np.array_equal(further := nearest[nearest], nearest):
        nearest = further
    return np.asarray(nearest)
