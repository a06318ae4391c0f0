"""Welds the seams that glTF, VRM and FBX files split. *Twins* are the coincident vertices on either side of one."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..model.arrays import Floats, Ints
from . import mesh
from .vectors import cross, dot, farthest_pair, length, mask_of, unit

# These are in median edge lengths, and far below any modelled detail. The first is above a transform's rounding error.
# The second is above the crack that a finely compressed glTF leaves, since it rounds each material to its own grid.
_COLLAPSED, _TWIN_DISTANCE = 2e-3, 6e-3
# A coarsely compressed one leaves a crack up to this wide, and up to this fraction of the length of an edge beside it.
_WIDEST_CRACK, _CRACK_PER_LENGTH = 0.15, 0.3
_LAYERED = 0.95  # two triangles at one edge lie on top of each other if the cosine between them exceeds this
_DOUBLED = 0.2  # an island is double-sided on purpose if at least this fraction of its triangles have a copy
_MOST_SHEETS = 8  # border edges that are compared at one place


def weld(
    vertices: Floats,
    triangles: Ints,
    apart: Iterable[tuple[Ints, Ints]] = (),
    twins: Ints | None = None,
    kinds: Ints | None = None,
) -> tuple[Floats, Ints, Ints]:
    """Return the welded vertices and triangles, and the welded index of each of the (n, 3) input vertices.

    `apart` lists (upper, lower) marks, which may touch without being a seam. `twins` are the (k, 2) pairs to join, by
    default those of `find_twins` with the `kinds`. Vertices keep their order.
    """
    count = len(vertices)
    if twins is None:
        twins = find_twins(vertices, triangles, mesh.edge_uses(triangles, count), kinds)
    index = np.arange(count, dtype=np.int32)
    if len(twins):
        group = mesh.components(twins[:, 0], twins[:, 1], count)
        for upper, lower in apart:
            group = _part_touching(group, upper, lower, vertices, triangles)
        first = np.empty(group.max() + 1, np.int32)
        first[group[::-1]] = index[::-1]
        kept = first[group] == index
        index = (np.cumsum(kept, dtype=np.int32) - 1)[first[group]]
        vertices, triangles = vertices.compress(kept, axis=0), index.take(triangles)
    proper = mesh.is_proper(triangles)
    return vertices, triangles if proper.all() else triangles.compress(proper, axis=0), index


def find_twins(vertices: Floats, triangles: Ints, edges: sparse.csr_matrix, kinds: Ints | None = None) -> Ints:
    """Return the (k, 2) vertices that a seam has split, or that an edge of no length joins.

    At a seam, one sheet continues another. Sheets that only touch, such as lips, an eyeball or a second level of
    detail, stay apart. `edges` must be from `edge_uses`. The triangles' (m,) `kinds`, as from `Face.kinds`, tell sheets
    apart where several are split along one line, as all are in a flat-shaded export.
    """
    kinds = np.zeros(len(triangles), int) if kinds is None else kinds
    if len(doubles := _doubled_faces(vertices, triangles, kinds)):
        same = np.arange(len(vertices))
        same[doubles[:, 1]] = doubles[:, 0]
        distinct = mesh.distinct_triangles(same[triangles])
        triangles, kinds = same[triangles[distinct]], kinds[distinct]
        edges = mesh.edge_uses(triangles, len(vertices))
    return np.asarray(np.r_[doubles, split_at_seams(vertices, triangles, edges, kinds)])


def _doubled_faces(vertices: Floats, triangles: Ints, kinds: Ints) -> Ints:
    """Return (k, 2) pairs of a corner and its copy, on the islands that repeat their faces to be double-sided."""
    place = vertices @ np.array([1, np.pi, np.e])
    _, number, copies = np.unique(place, return_inverse=True, return_counts=True)
    repeated = np.flatnonzero(mesh.within(copies[number] > 1, triangles))
    every, triangles = triangles, triangles[repeated]
    corners = place.take(triangles)
    key = np.sort(corners) @ np.array([1, np.sqrt(2), np.sqrt(3)])
    order = np.argsort(key, kind="stable")
    first = np.flatnonzero(np.diff(key[order]) == 0)
    if not len(first):
        return np.empty((0, 2), int)
    # Here an island is what touches and is of one kind, since the mesh's own islands may be single polygons.
    pairs, is_doubled = repeated[order[[first, first + 1]]], np.zeros((2, len(first)), bool)
    for kind in np.unique(kinds[pairs]):
        spots, is_own = number.take(every.compress(kinds == kind, axis=0)), kinds[pairs] == kind
        island = mesh.components(spots[:, [0, 0]].ravel(), spots[:, 1:].ravel(), len(copies))
        owners = island[number[every[pairs[is_own], 0]]]
        is_doubled[is_own] = np.bincount(owners)[owners] > _DOUBLED * np.bincount(island.take(spots[:, 0]))[owners]
    first = first[is_doubled.all(axis=0)]
    one, other = (
        np.take_along_axis(triangles[each], corners[each].argsort(), 1).ravel()
        for each in (order[first], order[first + 1])
    )
    return np.unique(np.sort(np.c_[one, other][(place[one] == place[other]) & (one != other)]), axis=0)


def split_at_seams(vertices: Floats, triangles: Ints, edges: sparse.csr_matrix, kinds: Ints | None = None) -> Ints:
    """Return the (k, 2) twins of `find_twins`, without those of faces that are doubled."""
    spans = mesh.edge_lengths(vertices, edges).data
    if not len(spans):
        return np.empty((0, 2), int)
    median = np.median(spans[:: len(spans) // 5000 + 1])
    short = np.flatnonzero(spans <= _COLLAPSED * median)
    collapsed = np.c_[np.searchsorted(edges.indptr, short, "right") - 1, edges.indices[short]]
    is_loose = mesh.border_vertices(edges)
    if not len(loose := np.flatnonzero(is_loose)):
        return np.asarray(collapsed)
    tree = cKDTree(vertices[loose], balanced_tree=False)
    near = loose[tree.query_pairs(_TWIN_DISTANCE * median, output_type="ndarray")]

    # Each border edge is a row of its two ends, the opposite corner and its kind.
    sides = np.c_[triangles, 0 * triangles[:, 0] if kinds is None else kinds][mesh.touching(is_loose, triangles)]
    sides = sides[:, [0, 1, 2, 3, 1, 2, 0, 3, 2, 0, 1, 3]].reshape(-1, 4)
    sides = sides[is_loose[sides[:, :2]].all(axis=1)]
    sides = sides[np.asarray(edges[sides[:, 0], sides[:, 1]]).ravel() == 1]
    a, b, apex = vertices.take(sides.T[:3], axis=0)
    along = unit(b - a)
    inward = unit(apex - a - along * dot(apex - a, along)[:, None])
    place = mesh.components(near[:, 0], near[:, 1], len(vertices))
    one, other = _seams(sides, place, inward, cross(along, inward))
    ends = np.where((place[sides[one, 0]] == place[sides[other, 0]])[:, None], sides[other, :2], sides[other, 1::-1])

    # Sheets that are tessellated differently share no edges, only some vertices.
    left = ~mask_of(np.r_[one, other], len(sides))
    seams = np.c_[sides[one, :2].ravel(), ends.ravel()]
    joined = mesh.components(seams[:, 0], seams[:, 1], len(vertices))
    heading = np.zeros(vertices.shape, np.float32)
    np.add.at(heading, joined[sides[left, :2]], inward[left, None])
    meeting = near[dot(*unit(heading[joined[near.T]])) < 0]
    cracks = _across_cracks(vertices, sides[left], inward[left], _WIDEST_CRACK * median)
    return np.asarray(np.r_[collapsed, meeting, seams, cracks])


def _across_cracks(vertices: Floats, sides: Ints, inward: Floats, widest: float) -> Ints:
    """Return the (k, 2) vertices that face each other across a crack between two kinds.

    `sides` are the border edges that no seam has closed. Two make a crack if they run opposite ways, each is the
    other's nearest, and their triangles continue each other, unlike those of an outline shell and its skin.
    """
    start, end = vertices[sides[:, :2].T]
    apart, facing = cKDTree(np.c_[end, start], balanced_tree=False).query(
        np.c_[start, end], distance_upper_bound=widest
    )
    facing = np.where(np.isfinite(apart), facing, np.arange(len(sides)))
    is_crack = (apart < _CRACK_PER_LENGTH * length(end - start)) & (facing[facing] == np.arange(len(sides)))
    is_crack &= (sides[:, 3] != sides[facing, 3]) & (dot(inward, inward[facing]) < _LAYERED)
    return np.asarray(np.c_[sides[:, 0], sides[facing, 1]][is_crack])


def _seams(sides: Ints, place: Ints, inward: Floats, normals: Floats) -> tuple[Ints, Ints]:
    """Return pairs of coincident border edges that continue each other. Where more meet, each takes its best match."""
    first, second = place[sides[:, :2].T]
    key = mesh.edge_keys(first, second)
    order = np.argsort(key, kind="stable")
    steps = [np.flatnonzero(key[order[step:]] == key[order[:-step]]) for step in range(1, min(_MOST_SHEETS, len(key)))]
    one = order[np.concatenate([order[:0], *steps])]
    other = order[np.concatenate([order[:0], *(found + step for step, found in enumerate(steps, 1))])]
    is_crowded = (np.bincount(np.r_[one, other], minlength=len(sides)) > 1)[one]
    runs_back = first[one] != first[other]
    # The two faces of a thin blade also lie on top of each other, but their shared edge runs in opposite directions.
    fits = (first[one] != second[one]) & ((dot(inward[one], inward[other]) < _LAYERED) | (runs_back & ~is_crowded))
    # A sheet that goes on in its own kind is not continued by one that ends here, such as a lash on a lid.
    is_alike = sides[one, 3] == sides[other, 3]
    goes_on = mask_of(np.c_[one, other][fits & is_alike & runs_back], len(sides))
    fits &= is_alike | (goes_on[one] == goes_on[other])
    one, other, runs_back, is_alike = one[fits], other[fits], runs_back[fits], is_alike[fits]
    shares_end = (sides[one, :2, None] == sides[other, None, :2]).any(axis=(1, 2))
    is_convex = dot(normals[one], inward[other]) < -0.5
    straightness = (1 - dot(inward[one], inward[other])) / 3
    score = 8 * runs_back + 4 * shares_end + 2 * is_convex + is_alike + straightness
    best = np.zeros(len(sides))
    np.maximum.at(best, np.r_[one, other], np.r_[score, score])
    chosen = (score == best[one]) | (score == best[other])
    return one[chosen], other[chosen]


def _part_touching(group: Ints, upper: Ints, lower: Ints, vertices: Floats, triangles: Ints) -> Ints:
    """Split the groups of twins where two marks touch. Each twin goes to the side that its triangles are on."""
    touching = np.intersect1d(group[upper], group[lower])
    if len(touching) <= 2:
        return group
    place = np.empty((group.max() + 1, 3))
    place[group] = vertices
    touching = np.delete(touching, farthest_pair(place[touching]))  # the two corners stay welded
    members = np.isin(group, touching)
    around = triangles[mesh.touching(members, triangles)]
    corners = vertices[around]
    pull: Floats = np.zeros(vertices.shape)
    np.add.at(pull, around, corners.mean(axis=1, keepdims=True) - corners)
    pull = unit(pull)
    above, below = (np.setdiff1d(a[members[a]], b) for a, b in ((upper, lower), (lower, upper)))
    if not len(above) or not len(below):
        return group
    goes_below = members & (dot(pull, pull[above].mean(axis=0) - pull[below].mean(axis=0)) < 0)
    goes_below[above], goes_below[below] = False, True
    return np.where(goes_below, group + group.max() + 1, group)
