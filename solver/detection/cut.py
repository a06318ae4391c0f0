"""Minimum cuts of a graph, and the loop that a cut through a surface leaves."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry.vectors import length, mask_of
from ..model.arrays import Bools, Floats, Ints

_WHOLE_UNITS = 2**29  # scipy's flow is in 32-bit integers


def minimum_cut(start: Ints, end: Ints, costs: Floats, leaning: Floats) -> Bools:
    """Which nodes are outside, at the least cost.

    A link costs its `costs` if its `start` is outside and its `end` is not. A node costs the size
    of its `leaning` unless it is outside for a positive one, or inside for a negative one. An
    infinite leaning is always followed.
    """
    count, nodes = len(leaning), np.arange(len(leaning))
    source, sink = count, count + 1
    rows, columns = np.r_[start, np.where(leaning > 0, source, nodes)], np.r_[end, np.where(leaning > 0, nodes, sink)]
    capacity = np.r_[costs, np.abs(leaning)]
    total = capacity[np.isfinite(capacity)].sum() + 1e-30
    capacity = np.ceil(np.minimum(capacity / total, 1) * _WHOLE_UNITS).astype(np.int32)
    graph = sparse.csr_matrix((capacity, (rows, columns)), (count + 2, count + 2))
    spare = (graph - csgraph.maximum_flow(graph, source, sink).flow) > 0
    return mask_of(csgraph.breadth_first_order(spare, source, return_predecessors=False), count + 2)[:count]


def longest_cycle(vertices: Floats, start: Ints, end: Ints) -> Ints:
    """The vertices, in order, of the longest simple loop that the directed edges form. Empty if there is none."""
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
    return float(length(points - np.roll(points, 1, 0)).sum())
