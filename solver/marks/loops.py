"""Completes a selection to one closed loop. The selection may be the whole loop, pieces of it, or a few clicks."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, pairwise, permutations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import length, mask_of
from ..model.arrays import Floats, Ints
from .flow import Flow, edge_flow
from .patch import DENSE, WeldedPatch

_MAX_PIECES = 24
_FEW_CLICKS = 7
_SHORTEST_LOOP = 6


class LoopError(ValueError):
    """A selection that gives no loop. `vertices` are the patch's vertices that are at fault."""

    def __init__(self, message: str, vertices: Ints | None = None) -> None:
        super().__init__(message)
        self.vertices = np.zeros(0, int) if vertices is None else vertices


def trace_loop(patch: WeldedPatch, picked: Ints) -> Ints:
    """Return the patch's vertices in order round the loop through `picked`.

    Where `picked` holds a closed loop already, stray vertices beside it are left out.
    """
    if len(picked) < 3:
        raise LoopError("select the whole loop, or three or four vertices on it")
    chosen = mask_of(picked, len(patch.vertices))
    if chosen[patch.triangles].all(1).sum() > max(4, len(picked) / 2):
        raise LoopError("the selection covers faces. Select a single loop of vertices")
    runs, closed = _runs(patch, picked)
    if len(closed) > 1:
        raise LoopError("the selection holds more than one loop. Mark one at a time", np.concatenate(closed[1:]))
    if closed:
        return closed[0]
    if len(runs) > _MAX_PIECES:
        raise LoopError(f"the selection is in {len(runs)} separate pieces. Select one loop, or four vertices on it")
    island = mesh.islands(patch.edges)
    main = np.bincount(island[picked]).argmax()
    alone = np.diff(patch.edges.indptr) == 0
    if len(astray := picked[(island[picked] != main) | alone[picked]]):
        raise LoopError("the vertices now selected are on another piece of the mesh than the rest", astray)

    width = float(length(np.ptp(patch.vertices[picked], axis=0)))
    loops = _join(edge_flow(patch, width), _in_order(patch, runs))
    loop = next((loop for loop in loops if len(np.unique(loop)) == len(loop) >= _SHORTEST_LOOP), None)
    if loop is None:
        raise LoopError("the selection does not lead round an opening. Select both corners and a vertex on each side")
    return loop


def _runs(patch: WeldedPatch, picked: Ints) -> tuple[list[Ints], list[Ints]]:
    """Split `picked` into runs of adjacent vertices. Return them longest first, and those that close into loops."""
    links = sparse.triu(patch.spans[picked][:, picked]).tocoo()
    degree = np.bincount(np.r_[links.row, links.col], minlength=len(picked))
    # Triangulation adds chords where the loop turns. Linking low-degree vertices first leaves no ends free for those.
    low, high = np.sort([degree[links.row], degree[links.col]], axis=0)
    order = np.lexsort((links.data, high, np.maximum(low, 2)))
    run_of = {vertex: [vertex] for vertex in range(len(picked))}  # by end vertex
    for a, b in zip(links.row[order].tolist(), links.col[order].tolist(), strict=True):
        if a in run_of and b in run_of and run_of[a] is not run_of[b]:
            before, after = run_of.pop(a), run_of.pop(b)
            run = (before if before[-1] == a else before[::-1]) + (after if after[0] == b else after[::-1])
            run_of[run[0]] = run_of[run[-1]] = run
    runs = sorted((picked[run] for end, run in run_of.items() if run[0] == end), key=len, reverse=True)
    return runs, [run for run in runs if len(run) >= _SHORTEST_LOOP and patch.edges[run[0], run[-1]]]


def _in_order(patch: WeldedPatch, runs: list[Ints]) -> list[Ints]:
    """Order and orient the runs by 2-opt, so that the gaps between them are short and even."""
    ends = np.array([run[[0, -1]] for run in runs]).ravel()
    # The gaps are squared, so that the tour goes round lids that touch and does not hop across them.
    gaps = csgraph.dijkstra(patch.spans, indices=ends)[:, ends] ** 2
    tour = np.arange(len(ends))
    improved = True
    while improved:
        improved = False
        for i, j in combinations(range(2, len(ends) + 1, 2), 2):
            a, b, c, d = tour[[i - 1, i, j - 1, j % len(ends)]]
            if gaps[a, c] + gaps[b, d] < (gaps[a, b] + gaps[c, d]) * (1 - 1e-9):
                tour[i:j] = tour[i:j][::-1].copy()
                improved = True
    return [runs[end // 2][:: -1 if end % 2 else 1] for end in tour[::2]]


def _join(flow: Flow, runs: list[Ints]) -> Iterator[Ints]:
    """Yield closed walks through all the runs, cheapest first. A walk pays for turning where it meets a run."""

    def arrivals(vertex: int, origin: int | None = None) -> Ints:
        edges = np.flatnonzero(flow.end == vertex)
        return edges if origin is None else edges[flow.start[edges] == origin]

    # A walk enters a run by its first edge and leaves by its last. A lone vertex may be passed by any edge.
    exits = [arrivals(run[-1], run[-2] if len(run) > 1 else None) for run in runs]
    entries = [arrivals(run[1], run[0]) if len(run) > 1 else arrivals(run[0]) for run in runs]
    inside = mask_of(np.concatenate([run[1:-1] for run in runs]), int(flow.end.max()) + 1)
    blocked = inside[flow.end] & ~mask_of(np.concatenate(entries), len(flow.end))
    steps = flow.steps @ sparse.diags((~blocked).astype(float))
    steps.eliminate_zeros()

    # On a dense mesh, trying every direction through every click is too slow, so each keeps its cheapest arrival.
    is_greedy = len(inside) > DENSE / 2 and len(runs) > 1
    if is_greedy:
        cost, _, origins = csgraph.dijkstra(steps, indices=exits[0], return_predecessors=True, min_only=True)
        if len(runs[0]) == 1 and np.isfinite(cost[entries[1]].min()):
            exits[0] = entries[0] = origins[entries[1][[cost[entries[1]].argmin()]]]
    walks = []
    for after in range(1, len(runs) + 1):
        walks.append(csgraph.dijkstra(steps, indices=exits[after - 1], return_predecessors=True))
        if is_greedy and after < len(runs) and len(runs[after]) == 1:
            exits[after] = entries[after] = entries[after][[walks[-1][0][:, entries[after]].min(0).argmin()]]

    # Distance alone can misorder clicks on lips that touch, so a few clicks are tried in every order.
    others = range(1, len(runs))
    is_few = not is_greedy and len(runs) <= _FEW_CLICKS and all(len(run) == 1 for run in runs)
    orders = [order for order in permutations(others) if order[0] < order[-1]] if is_few else [tuple(others)]
    cycles = []
    for order in orders:
        legs = list(pairwise((0, *order, 0)))
        cycles.append((*_cheapest_cycle([walks[a][0][:, entries[b]] for a, b in legs]), legs))
    for cost, rows, legs in sorted(cycles):
        loop: list[int] = []
        for (a, b), (leave, enter) in zip(legs, pairwise(rows), strict=True):
            gap, edge = [], entries[b][enter]
            while (edge := walks[a][1][leave, edge]) != exits[a][leave] and edge >= 0:
                gap.append(int(flow.end[edge]))
            loop += [*runs[a].tolist(), *gap[::-1][: -1 if len(runs[b]) > 1 else None]]
        if np.isfinite(cost):
            yield np.array(loop)


def _cheapest_cycle(costs: list[Floats]) -> tuple[float, list[int]]:
    """Choose a row r[k] of each matrix to minimise the cyclic sum of `costs[k][r[k], r[k + 1]]`. Return sum and r."""
    totals = [costs[0]]
    for cost in costs[1:]:
        totals.append((totals[-1][:, :, None] + cost).min(1))
    first = int(np.diagonal(totals[-1]).argmin())
    rows = [first]
    for total, cost in zip(totals[-2::-1], costs[:0:-1], strict=True):
        rows.append(int((total[first] + cost[:, rows[-1]]).argmin()))
    return float(totals[-1][first, first]), [first, *rows[::-1]]
