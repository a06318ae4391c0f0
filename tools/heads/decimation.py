"""New triangles for a head's skin, by collapsing edges. Marks stay chains of edges."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import sparse

from expression_transfer.solver.geometry.mesh import area_normals, corner_sums, edge_uses, row_indices
from expression_transfer.solver.geometry.vectors import dot, length, mask_of, unit
from expression_transfer.solver.model.arrays import Bools, Floats, Ints
from expression_transfer.solver.model.names import Role

from .head import Head, joined
from .topology import shuffled, subdivided

FEWEST_IN_A_MARK = 7


def _roundness(corners: Floats) -> Floats:
    """1 for an equilateral triangle of (m, 3, 3) corners, 0 for a line."""
    sides = corners - corners[:, [1, 2, 0]]
    return np.asarray(12**0.5 * length(np.cross(sides[:, 0], sides[:, 1])) / (dot(sides, sides).sum(axis=1) + 1e-30))


def _candidates(edges: sparse.csr_matrix, chains: list[Ints]) -> tuple[Ints, Ints]:
    """Vertices, each with a neighbour that it can merge into while the mesh stays manifold and marked."""
    count = edges.shape[0]
    linked = (edges > 0).astype(np.int8)
    two_shared = linked.multiply(linked @ linked == 2).tocsr()
    gone, kept = row_indices(two_shared), two_shared.indices
    free = ~mask_of(row_indices(edges)[edges.data != 2], count)[gone]
    for chain in chains:
        place = np.full(count, -9)
        place[chain] = np.arange(len(chain))
        along = (np.abs(place[gone] - place[kept]) == 1) & (place[gone] > 0) & (place[gone] < len(chain) - 1)
        free &= (place[gone] < 0) | (along & (len(chain) > FEWEST_IN_A_MARK))
    return gone[free], kept[free]


def _harmless(points: Floats, triangles: Ints, gone: Ints, kept: Ints) -> Bools:
    """Whether each collapse leaves no triangle turned over or much thinner."""
    around = corner_sums(triangles, len(points)).tocsr()[gone]
    collapse, before = row_indices(around), triangles[around.indices]
    stays = ~(before == kept[collapse, None]).any(axis=1)
    collapse, before = collapse[stays], before[stays]
    after = np.where(before == gone[collapse, None], kept[collapse, None], before)
    bad = dot(unit(area_normals(points, before)), unit(area_normals(points, after))) < 0.7
    bad |= _roundness(points[after]) < np.minimum(0.3, 0.8 * _roundness(points[before]))
    return ~mask_of(collapse[bad], len(gone))


def _apart(edges: sparse.csr_matrix, gone: Ints, kept: Ints) -> Bools:
    """Greedily, in order, collapses that do not touch each other's triangles."""
    busy, chosen = np.zeros(edges.shape[0], bool), np.zeros(len(gone), bool)
    for index, (first, second) in enumerate(zip(gone, kept, strict=True)):
        if not (busy[first] or busy[second]):
            chosen[index] = busy[first] = True
            busy[edges.indices[edges.indptr[first] : edges.indptr[first + 1]]] = True
    return chosen


def _collapsed(skin: Head, count: int, seed: int, evenness: float) -> Head:
    """Collapse the edges that least change the shape; with more `evenness`, the shortest."""
    random = np.random.default_rng(seed)
    points, triangles, marks = skin.vertices, skin.triangles, skin.marks
    normals = unit(area_normals(points, triangles))
    planes = np.c_[normals, -dot(normals, points[triangles[:, 0]])]
    quadrics = corner_sums(triangles, len(points)) @ np.einsum("mi,mj->mij", planes, planes).reshape(-1, 16)
    squares = np.einsum("ni,nj->nij", *[np.c_[points, np.ones(len(points))]] * 2).reshape(-1, 16)
    excess, share = len(points) - count, 0.25
    while excess > 0 and share <= 1:
        edges = edge_uses(triangles, len(points))
        gone, kept = _candidates(edges, list(marks.values()))
        cost = np.abs(dot(quadrics[gone], squares[kept])) + evenness * length(points[gone] - points[kept]) ** 2
        order = np.argsort(cost * random.uniform(0.5, 2, len(cost)))[: int(share * len(cost))]
        order = order[_harmless(points, triangles, gone[order], kept[order])]
        order = order[_apart(edges, gone[order], kept[order])][:excess]
        gone, kept = gone[order], kept[order]
        if len(gone) < min(excess, 20):  # the cheap edges are used up
            share += 0.15
        quadrics[kept] += quadrics[gone]
        merged = np.arange(len(points))
        merged[gone] = kept
        triangles = merged[triangles]
        triangles = triangles[(triangles != triangles[:, [1, 2, 0]]).all(axis=1)]
        marks = {name: chain[merged[chain] == chain] for name, chain in marks.items()}
        excess -= len(gone)
    return replace(skin, marks=marks).with_triangles(triangles)


def decimated(head: Head, count: int = 1500, seed: int = 0) -> Head:
    """The skin reduced to `count` of its vertices, or as near as it allows. The parts stay as they are."""
    skin = head.having(Role.SKIN)
    return joined(_collapsed(head.only(skin), count, seed, 0.02), head.only(~skin))


def remeshed(head: Head, count: int = 5000, seed: int = 0) -> Head:
    """Skin of `count` vertices in irregular triangles, with none of its former edges, order or symmetry."""
    is_skin = head.having(Role.SKIN)
    skin = subdivided(head.only(is_skin))
    while len(skin.vertices) < 2 * count:
        skin = subdivided(skin)
    return joined(shuffled(_collapsed(skin, count, seed, 0.5), seed), head.only(~is_skin))
