"""Connectivity and differential operators of a triangle mesh."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from .arrays import Floats, Ints, length, unit


def half_edges(triangles: Ints) -> tuple[Ints, Ints]:
    """Start and end vertices of all 3m sides. Side `i` belongs to triangle `i // 3`."""
    return triangles.ravel(), triangles[:, [1, 2, 0]].ravel()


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
    spans = length(vertices[row_indices(edges)] - vertices[edges.indices]).astype(float) + 1e-30
    return sparse.csr_matrix((spans, edges.indices, edges.indptr), edges.shape)


def islands(edges: sparse.csr_matrix) -> Ints:
    """Per vertex, the number of the connected piece that it is in. `edges` is symmetric."""
    # Strong components of a symmetric graph are the same, and spare a transposed copy.
    return np.asarray(csgraph.connected_components(edges, connection="strong")[1])


def area_normals(vertices: Floats, triangles: Ints) -> Floats:
    """(m, 3) triangle normals, each as long as its triangle's area."""
    first = vertices[triangles[:, 0]]
    return np.cross(vertices[triangles[:, 1]] - first, vertices[triangles[:, 2]] - first) / 2


def corner_sums(triangles: Ints, count: int) -> sparse.csc_matrix:
    """(count, m): adds up a value per triangle at each of its corners."""
    starts = np.arange(0, triangles.size + 1, 3)
    ones = np.ones(triangles.size, np.float32)
    return sparse.csc_matrix((ones, triangles.ravel(), starts), (count, len(triangles)))


def vertex_normals(vertices: Floats, triangles: Ints) -> Floats:
    """(n, 3) unit normals, weighted by area."""
    return unit(corner_sums(triangles, len(vertices)) @ area_normals(vertices, triangles))
