"""Welding of the seams that glTF, VRM and FBX files split, so that twins move as one."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..model.arrays import Floats, Ints
from . import mesh
from .vectors import dot, farthest_pair, length, mask_of, unit

# Of the typical edge: far below any modelled detail, above the rounding of a transform.
_TWIN_DISTANCE = 2e-3
_PAIRINGS = np.array([[(0, 1), (2, 3)], [(0, 2), (1, 3)], [(0, 3), (1, 2)]])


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
        group = mesh.components(twins[:, 0], twins[:, 1], count)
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
    """(k, 2) vertices that a seam has split, or that an edge of no length joins. `edges` is from `edge_uses`.

    A seam is a pair of border edges in one place. Two seams that touch, as on lips or an eyeball, stay apart.
    """
    start, end = mesh.row_indices(edges), edges.indices
    spans = length(vertices.take(start, axis=0) - vertices.take(end, axis=0))
    if not len(spans):
        return np.empty((0, 2), int)
    tolerance = _TWIN_DISTANCE * np.median(spans[:: len(spans) // 5000 + 1])
    collapsed = np.c_[start, end][(spans <= tolerance) & (start < end)]
    borders = np.c_[start, end][(edges.data == 1) & (spans > tolerance) & (start < end)]
    loose = np.flatnonzero(mask_of(borders, len(vertices)))
    near = loose[cKDTree(vertices[loose], balanced_tree=False).query_pairs(tolerance, output_type="ndarray")]
    if not len(near):
        return np.asarray(collapsed)
    place = mesh.components(near[:, 0], near[:, 1], len(vertices)).astype(np.int64)
    borders = np.where((place[borders[:, 0]] < place[borders[:, 1]])[:, None], borders, borders[:, ::-1])
    key = place[borders[:, 0]] << 32 | place[borders[:, 1]]
    order = np.argsort(key, kind="stable")
    borders, first = borders[order], np.flatnonzero(np.diff(key[order], prepend=-1))
    counts = np.diff(first, append=len(order))
    later = np.flatnonzero((np.diff(key[order], prepend=-1) == 0) & np.repeat(counts != 4, counts))
    # Sides that are cut differently share no edges, only some of their vertices.
    unmatched = near[mask_of(borders[first[counts == 1]], len(vertices))[near].all(axis=1)]
    twins = np.r_[collapsed, unmatched, np.c_[borders[later - 1].ravel(), borders[later].ravel()]]
    twins = np.r_[twins, _crossing_seams(borders[first[counts == 4, None] + np.arange(4)], twins, len(vertices))]
    return np.asarray(twins[twins[:, 0] != twins[:, 1]])


def _crossing_seams(borders: Ints, twins: Ints, count: int) -> Ints:
    """The twins along (k, 4, 2) border edges that lie in one place by fours, as where both lips have a seam.

    Two of the four that are already joined at one end belong together. Where nothing tells, all are joined.
    """
    found = [np.empty((0, 2), int)]
    if not len(borders):
        return found[0]
    joined = np.unique(mesh.components(twins[:, 0], twins[:, 1], count)[borders], return_inverse=True)[1].reshape(
        -1, 4, 2
    )
    while len(borders):
        # Per edge, way of making two pairs, pair and end.
        meet = joined[:, _PAIRINGS[..., 0]] == joined[:, _PAIRINGS[..., 1]]
        votes = meet.sum(axis=(2, 3))
        is_clear = (votes == votes.max(axis=1, keepdims=True)).sum(axis=1) == 1
        if not is_clear.any():
            return np.concatenate([*found, np.c_[borders[:, :-1].ravel(), borders[:, 1:].ravel()]])
        rows, pairs = np.flatnonzero(is_clear)[:, None], _PAIRINGS[votes[is_clear].argmax(axis=1)]
        found.append(np.c_[borders[rows, pairs[..., 0]].ravel(), borders[rows, pairs[..., 1]].ravel()])
        merged = mesh.components(
            joined[rows, pairs[..., 0]].ravel(), joined[rows, pairs[..., 1]].ravel(), joined.max() + 1
        )
        borders, joined = borders[~is_clear], merged[joined[~is_clear]]
    return np.concatenate(found)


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
