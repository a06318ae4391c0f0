"""Minimum cuts of a graph, and the edge loop that such a cut leaves on a surface."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry.vectors import length, mask_of
from ..model.arrays import Bools, Floats, Ints

# Capacities are scaled to sum to about this, because scipy's maximum flow works in 32-bit integers.
_TOTAL_CAPACITY = 2**29


def minimum_cut(start: Ints, end: Ints, costs: Floats, bias: Floats) -> Bools:
    """Label each node as outside (True) or inside, at the least total cost.

    `start`, `end` and `costs` are (links,). A link's cost is paid if its start is outside and its end inside. `bias` is
    (nodes,): positive for outside and negative for inside. A node pays abs(bias) for taking the other label, so an
    infinite bias fixes its label.
    """
    count, nodes = len(bias), np.arange(len(bias))
    source, sink = count, count + 1
    rows, columns = np.r_[start, np.where(bias > 0, source, nodes)], np.r_[end, np.where(bias > 0, nodes, sink)]
    capacity = np.r_[costs, np.abs(bias)]
    total = capacity[np.isfinite(capacity)].sum() + 1e-30
    capacity = np.ceil(np.minimum(capacity / total, 1) * _TOTAL_CAPACITY).astype(np.int32)
    graph = sparse.csr_matrix((capacity, (rows, columns)), (count + 2, count + 2))
    residual = (graph - csgraph.maximum_flow(graph, source, sink).flow) > 0
    return mask_of(csgraph.breadth_first_order(residual, source, return_predecessors=False), count + 2)[:count]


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
