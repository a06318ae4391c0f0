"""Welding of the seams that glTF, VRM and FBX files split, so that twins move as one."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..model.arrays import Floats, Ints
from . import mesh
from .vectors import dot, farthest_pair, length, mask_of, unit

# Of the typical edge: far below any modelled detail, above the rounding of a transform.
_TWIN_DISTANCE = 2e-3


def weld(
    vertices: Floats, triangles: Ints, apart: Iterable[tuple[Ints, Ints]] = (), twins: Ints | None = None
) -> tuple[Floats, Ints, Ints]:
    """Welded vertices, welded triangles, and each input vertex's welded index.

    `apart` lists (upper, lower) marks, which may touch without being a seam. `twins` are the
    pairs to join, by default those of `find_twins`. Vertices keep their order.
    """
    count = len(vertices)
    if twins is None:
        twins = find_twins(vertices, mesh.edge_uses(triangles, count))
    index = np.arange(count, dtype=np.int32)
    if len(twins):
        links = sparse.coo_matrix((np.ones(len(twins), bool), (twins[:, 0], twins[:, 1])), (count, count))
        group = csgraph.connected_components(links, directed=False)[1]
        for upper, lower in apart:
            group = _part_touching(group, upper, lower, vertices, triangles)
        first = np.empty(group.max() + 1, np.int32)
        first[group[::-1]] = index[::-1]
        kept = first[group] == index
        index = (np.cumsum(kept, dtype=np.int32) - 1)[first[group]]
        vertices, triangles = vertices[kept], index[triangles]
    a, b, c = triangles.T
    proper = (a != b) & (b != c) & (c != a)
    return vertices, triangles if proper.all() else triangles[proper], index


def find_twins(vertices: Floats, edges: sparse.csr_matrix) -> Ints:
    """(k, 2) vertices in one place that both lie on a border, or on an edge of no length. See `edge_uses`."""
    start, end = mesh.row_indices(edges), edges.indices
    spans = length(vertices.take(start, axis=0) - vertices.take(end, axis=0))
    if not len(spans):
        return np.empty((0, 2), int)
    tolerance = _TWIN_DISTANCE * np.median(spans[:: len(spans) // 5000 + 1])
    loose = np.flatnonzero(mask_of(start[(edges.data == 1) | (spans <= tolerance)], len(vertices)))
    tree = cKDTree(vertices[loose], balanced_tree=False)
    return np.asarray(loose[tree.query_pairs(tolerance, output_type="ndarray")])


def _part_touching(group: Ints, upper: Ints, lower: Ints, vertices: Floats, triangles: Ints) -> Ints:
    """Split the groups of twins where two marks touch, by the side that each twin's faces are on."""
    touching = np.intersect1d(group[upper], group[lower])
    if len(touching) <= 2:
        return group
    place = np.empty((group.max() + 1, 3))
    place[group] = vertices
    touching = np.delete(touching, farthest_pair(place[touching]))  # the corners do join
    members = np.isin(group, touching)
    around = triangles[members[triangles].any(axis=1)]
    corners = vertices[around]
    pull = np.zeros(vertices.shape)
    np.add.at(pull, around, corners.mean(axis=1, keepdims=True) - corners)
    pull = unit(pull)
    above, below = (np.setdiff1d(a[members[a]], b) for a, b in ((upper, lower), (lower, upper)))
    if not len(above) or not len(below):
        return group
    goes_below = members & (dot(pull, pull[above].mean(axis=0) - pull[below].mean(axis=0)) < 0)
    goes_below[above], goes_below[below] = False, True
    return np.where(goes_below, group + group.max() + 1, group)
