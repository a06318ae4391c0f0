"""Minimum cuts of a graph, and the edge loop that such a cut leaves on a surface."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import dot, length, mask_of, unit
from ..model.arrays import Bools, Floats, Ints

# Capacities are scaled to sum to about this, because scipy's maximum flow works in 32-bit integers.
_TOTAL_CAPACITY = 2**29
# The time of a maximum flow grows much faster than its graph, so one with more nodes is cut from coarse to fine.
_MOST_NODES = 12_000
_LEAST_SHRINKING = 0.8  # A coarser graph must have at most this fraction of the nodes.
_BAND_LINKS = 3  # The finer cut may move this many links away from the coarser one.
# A cut costs e times less for each such angle in radians of a bend, down to the first value.
_BEND_COST, _BEND_ANGLE = 0.2, 0.6


def minimum_cut(start: Ints, end: Ints, costs: Floats, bias: Floats) -> Bools:
    """Label each node as outside (True) or inside, at the least total cost.

    `start`, `end` and `costs` are (links,). A link's cost is paid if its start is outside and its end inside. `bias` is
    (nodes,): positive for outside and negative for inside. A node pays abs(bias) for taking the other label, so an
    infinite bias fixes its label. On a large graph the cost is only the least near the cut of a coarser one.
    """
    if len(bias) <= _MOST_NODES:
        return _by_maximum_flow(start, end, costs, bias)
    cluster = _clusters(start, end, costs, bias)
    if cluster.max() > _LEAST_SHRINKING * len(bias):
        return _by_maximum_flow(start, end, costs, bias)
    is_outside = minimum_cut(*_contracted(start, end, costs, bias, cluster))[cluster]
    in_band = mask_of(start[is_outside[start] != is_outside[end]], len(bias))
    for _ in range(_BAND_LINKS):
        in_band[end[in_band[start]]] = True
    # All other nodes become two, whose labels are fixed.
    node = np.where(in_band, np.cumsum(in_band) + 1, is_outside)
    start, end, costs, bias = _contracted(start, end, costs, np.where(in_band, bias, 0), node, least=2)
    bias[:2] = -np.inf, np.inf
    return _by_maximum_flow(start, end, costs, bias).take(node)


def _clusters(start: Ints, end: Ints, costs: Floats, bias: Floats) -> Ints:
    """Join each node to the neighbour from which it is dearest to cut, unless a label is fixed for only one of them."""
    fixed = np.where(np.isinf(bias), np.sign(bias), 0)
    costs, dearest = np.where(fixed[start] == fixed[end], costs, -1), np.zeros(len(bias))
    np.maximum.at(dearest, start, costs)
    chosen = np.flatnonzero(costs == dearest[start])
    partner = np.arange(len(bias))
    partner[start[chosen]] = end[chosen]
    return mesh.components(np.arange(len(bias)), partner, len(bias))


def _contracted(
    start: Ints, end: Ints, costs: Floats, bias: Floats, node: Ints, least: int = 0
) -> tuple[Ints, Ints, Floats, Floats]:
    """Return the graph in which those with the same (nodes,) `node` are one. It has at `least` that many nodes."""
    bias, start, end = np.bincount(node, bias, least).astype(float), node[start], node[end]
    apart = np.flatnonzero(start != end)
    links = sparse.csr_matrix((costs[apart], (start[apart], end[apart])), (len(bias), len(bias)))
    return mesh.row_indices(links), links.indices, links.data, bias


def _by_maximum_flow(start: Ints, end: Ints, costs: Floats, bias: Floats) -> Bools:
    count, nodes = len(bias), np.arange(len(bias))
    source, sink = count, count + 1
    rows, columns = np.r_[start, np.where(bias > 0, source, nodes)], np.r_[end, np.where(bias > 0, nodes, sink)]
    capacity = np.r_[costs, np.abs(bias)]
    total = capacity[np.isfinite(capacity)].sum() + 1e-30
    capacity = np.ceil(np.minimum(capacity / total, 1) * _TOTAL_CAPACITY).astype(np.int32)
    graph = sparse.csr_matrix((capacity, (rows, columns)), (count + 2, count + 2))
    residual = (graph - csgraph.maximum_flow(graph, source, sink).flow) > 0
    return mask_of(csgraph.breadth_first_order(residual, source, return_predecessors=False), count + 2)[:count]


def links_by_bend(points: Floats, triangles: Ints, prefers_ridges: bool) -> tuple[Ints, Ints, Floats]:
    """Return the half-edges between (m, 3) triangles, the triangle beyond each, and the cost of cutting there.

    The cost is about the edge's length on flat skin. It is less on a ridge, or else in a crease.
    """
    normals, middles = unit(mesh.area_normals(points, triangles)), mesh.middles(points, triangles)
    (start, end), hinges = mesh.half_edges(triangles), mesh.hinges(triangles, across_pinches=True)
    sides = np.concatenate(hinges)
    here, beyond = sides // 3, np.concatenate(hinges[::-1]) // 3
    is_convex = dot(middles[beyond] - middles[here], normals[here]) < 0
    bend = (is_convex == prefers_ridges) * np.arccos(dot(normals[here], normals[beyond]).clip(-1, 1))
    return sides, beyond, length(points[start] - points[end])[sides] * (_BEND_COST + np.exp(-bend / _BEND_ANGLE))


def longest_cycle(vertices: Floats, start: Ints, end: Ints) -> Ints:
    """Return the ordered vertices of the longest simple loop of the directed edges, or none if there is no loop."""
    leaving: dict[int, list[int]] = {}
    for a, b in zip(start.tolist(), end.tolist(), strict=True):
        leaving.setdefault(a, []).append(b)
    cycles = [start[:0]]
    for first in leaving:
        path = [first]
        while leaving.get(path[-1]):
            step = leaving[path[-1]].pop()
            if step in path:
                cycles.append(np.array(path[path.index(step) :]))
                del path[path.index(step) :]
            path.append(step)
    return max(cycles, key=lambda loop: perimeter(vertices[loop]))


def perimeter(points: Floats) -> float:
    """Return the length of the closed polyline through the (n, 3) points."""
    return float(length(points - np.roll(points, 1, 0)).sum())
