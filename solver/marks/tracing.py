"""Orders the vertices of marks into closed loops of edges. It bridges gaps and leaves out stray vertices."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..geometry import mesh
from ..geometry.vectors import farthest_pair, length, mask_of
from ..model.arrays import Floats, Ints
from ..model.errors import MarkError
from ..model.names import ENOUGH_LIP_PAIRS, LIP_PAIR_PREFIX, LIPS, SIDES, lids, mark_words

MOUTH = "mouth"
GAPING = 0.22  # In mouth widths. A mouth stands open if its lips are farther apart than this.
_MOST_MARKED = 5000
# A path's cost per unit of length on its own mark and on the opposite one. Elsewhere it is 1.
_ON_MARK, _ON_OPPOSITE = 0.1, 20.0
_OFF_LEVEL = 5  # the extra cost for leaving the level of the lip pairs, per width of the pairs
_DETOUR = 3  # the first search along a mark goes this many times the distance between its ends
# Fractions of a mark's vertices: at least the first must lie on its traced chain, and at most the second may stray.
_LEAST_ON_CHAIN, _MOST_STRAYS = 0.2, 0.3
# A mark's length is estimated as this multiple of this quantile of its vertices' distances from its middle.
_SPAN_PER_SPREAD, _SPREAD_QUANTILE = 2.7, 0.75
_STRAY = 0.9  # a vertex strays if it is this far from the opposite mark, in lengths of that mark
_CORNERS_APART = 0.5  # the least distance between corners, in diagonals of both marks' bounding box
_AROUND_MARKS, _AROUND_PAIRS = 1.4, 4.0  # the search radius for paths, in radii of what is marked


@dataclass(frozen=True, eq=False)
class Loop:
    """Two chains of edges between the same two corners, and the artist's (k, 2) pairs across them.

    Lids that are on different pieces each have corners of their own.
    """

    upper: Ints
    lower: Ints
    pairs: Ints

    def reversed(self) -> Loop:
        return Loop(self.upper[::-1], self.lower[::-1], self.pairs)

    def swapped(self) -> Loop:
        return Loop(self.lower, self.upper, self.pairs[:, ::-1])


def mark_names(opening: str) -> tuple[str, str]:
    """The upper and lower marks of `MOUTH`, or of the eye on a side."""
    return LIPS if opening == MOUTH else lids(opening)


def lip_pair_names(marks: Mapping[str, Ints]) -> list[str]:
    return sorted(name for name in marks if name.startswith(LIP_PAIR_PREFIX))


def marked_openings(marks: Mapping[str, Ints]) -> list[str]:
    """Return `MOUTH` and the marked sides. Raises `MarkError` unless the lips and an eye have both their marks."""
    openings = []
    for opening in (MOUTH, *SIDES):
        present = [name in marks for name in mark_names(opening)]
        if all(present) or (opening == MOUTH and len(lip_pair_names(marks)) >= ENOUGH_LIP_PAIRS):
            openings.append(opening)
        elif any(present):
            missing = mark_names(opening)[present.index(False)]
            raise MarkError(f"Could not find {mark_words(missing)}: mark the whole loop", missing)
    if MOUTH not in openings:
        raise MarkError("The lips are not marked: mark the lip loop, or three lip pairs", LIPS[0])
    if len(openings) == 1:
        raise MarkError("No eyelids are marked: mark the loop of at least one eye", lids(SIDES[0])[0])
    return openings


class LoopTracer:
    """Traces the loops of one welded mesh of (n, 3) points. `notes` tell the user what it had to repair."""

    def __init__(self, points: Floats, edges: sparse.csr_matrix, island: Ints, marks: Mapping[str, Ints]) -> None:
        self._points, self._edges, self._island, self._marks = points, edges, island, marks
        self.notes: list[str] = []

    def trace(self, opening: str, up: Floats) -> Loop:
        """Return the loop of an opening. The (3,) `up` need only be roughly right."""
        names = mark_names(opening)
        pairs = self._pairs() if opening == MOUTH else np.empty((0, 2), int)
        if not all(name in self._marks for name in names):
            return self._through_pairs(pairs, up)
        upper, lower = self._without_strays(*names), self._without_strays(*names[::-1])
        paths = _Paths(self._points, self._edges, self._island, np.r_[upper, lower], names[0])
        own, opposite = np.setdiff1d(upper, lower), np.setdiff1d(lower, upper)
        if not len(own) or not len(opposite):
            message = f"{mark_words(names[0]).capitalize()} and the lower one must hold opposite halves of the loop"
            raise MarkError(message, names[0], upper)
        if opening != MOUTH and self._island[upper[0]] != self._island[lower[0]]:
            tops, bottoms = self._ends(upper, lower, paths)
        else:
            tops = bottoms = self._corners(upper, lower, paths)
        top = paths.along(tops[0], tops[1], upper, opposite)
        bottom = paths.along(bottoms[0], bottoms[1], lower, np.setdiff1d(top, lower))
        for name, mark, chain in zip(names, (upper, lower), (top, bottom), strict=True):
            if np.isin(mark, chain).sum() < _LEAST_ON_CHAIN * len(mark) or len(chain) < 3:
                message = f"{mark_words(name).capitalize()} is not one line of vertices from corner to corner"
                raise MarkError(message, name, np.setdiff1d(mark, chain))
            if bridged := len(np.setdiff1d(chain[1:-1], np.r_[upper, lower])):
                self.notes.append(f"Bridged a gap in {mark_words(name)} with {bridged} more of the mesh's vertices")
        on_top = cdist(self._points[pairs.ravel()], self._points[top]).min(axis=1).reshape(-1, 2)
        return Loop(top, bottom, np.where((on_top[:, 0] > on_top[:, 1])[:, None], pairs[:, ::-1], pairs))

    def _pairs(self) -> Ints:
        names = lip_pair_names(self._marks)
        for name in names:
            if len(self._marks[name]) != 2:
                message = f"{mark_words(name).capitalize()} must hold one vertex of the upper lip and one of the lower"
                raise MarkError(message, name, self._marks[name])
        return np.array([self._marks[name] for name in names], int).reshape(-1, 2)

    def _without_strays(self, name: str, opposite: str) -> Ints:
        """Return the mark without any pieces that are on another island, or far from the opposite mark."""
        mark, others = self._marks[name], self._points[self._marks[opposite]]
        if len(mark) > _MOST_MARKED:
            raise MarkError(
                f"{mark_words(name).capitalize()} holds {len(mark):,} vertices, not one line of them", name, mark
            )
        island = self._island[mark]
        kept = mark[island == np.bincount(island).argmax()]
        span = _SPAN_PER_SPREAD * np.quantile(length(others - np.median(others, axis=0)), _SPREAD_QUANTILE)
        is_near = cdist(self._points[kept], others).min(axis=1) <= _STRAY * span
        if is_near.any() and not is_near.all():
            piece = mesh.islands(self._edges[kept][:, kept])
            kept = kept[np.isin(piece, piece[is_near])]
        strays = np.setdiff1d(mark, kept)
        if len(strays) > _MOST_STRAYS * len(mark):
            raise MarkError(
                f"{mark_words(name).capitalize()} holds vertices in places far apart: remove one lot", name, strays
            )
        if len(strays):
            self.notes.append(f"Left out {len(strays)} stray of the vertices in {mark_words(name)}")
        return np.asarray(kept)

    def _corners(self, upper: Ints, lower: Ints, paths: _Paths) -> Ints:
        """Return the two corners: the vertices that both marks share at their ends, or else where their ends join."""
        shared = np.intersect1d(upper, lower)
        both = self._points[np.r_[upper, lower]]
        if len(shared) >= 2:
            first, last = shared[list(farthest_pair(self._points[shared]))]
            # The corners of a tall eye are close together, but each is where both marks end.
            are_ends = all((self._edges[[first, last]][:, mark].getnnz(axis=1) == 1).all() for mark in (upper, lower))
            apart = length(self._points[first] - self._points[last])
            if (are_ends and len(shared) == 2) or apart > _CORNERS_APART * length(np.ptp(both, axis=0)):
                return np.array([first, last])
        tops, bottoms = self._ends(upper, lower, paths)
        outward = self._points[tops[1]] - self._points[tops[0]]
        return np.array([paths.turn(tops[0], bottoms[0], -outward), paths.turn(tops[1], bottoms[1], outward)])

    def _ends(self, upper: Ints, lower: Ints, paths: _Paths) -> tuple[Ints, Ints]:
        """Return the two ends of each mark, in the same order."""
        tops, bottoms = (mark[list(paths.ends(mark))] for mark in (upper, lower))
        apart = cdist(self._points[tops], self._points[bottoms])
        return tops, bottoms if apart.trace() <= apart[::-1].trace() else bottoms[::-1]

    def _through_pairs(self, pairs: Ints, up: Floats) -> Loop:
        """Trace a lip loop from (k, 2) pairs alone. The shortest path from one lip to the other passes a corner."""
        middles = self._points[pairs].mean(axis=1)
        first, last = farthest_pair(middles)
        across = middles[last] - middles[first]
        pairs, name = pairs[np.argsort(middles @ across)], lip_pair_names(self._marks)[0]
        paths = _Paths(self._points, self._edges, self._island, pairs.ravel(), name, _AROUND_PAIRS)
        for i in range(1, len(pairs)):
            apart = paths.distances(pairs[i - 1], pairs[i])
            if apart.trace() > apart[::-1].trace():
                pairs[i] = pairs[i, ::-1].copy()
        paths.keep_near(middles, up)
        corners = paths.turn(pairs[0, 0], pairs[0, 1], -across), paths.turn(pairs[-1, 0], pairs[-1, 1], across)
        top = paths.through([corners[0], *pairs[:, 0], corners[1]], pairs[:, 1])
        bottom = paths.through([corners[0], *pairs[:, 1], corners[1]], top[1:-1])
        return Loop(top, bottom, pairs)


class _Paths:
    """Shortest paths along the edges around some marked vertices."""

    def __init__(
        self,
        points: Floats,
        edges: sparse.csr_matrix,
        island: Ints,
        marked: Ints,
        name: str,
        reach: float = _AROUND_MARKS,
    ) -> None:
        centre = (points[marked].min(axis=0) + points[marked].max(axis=0)) / 2
        joined = np.flatnonzero(mask_of(island[marked], len(points)).take(island))
        radius = reach * length(points[marked] - centre).max()
        self._near = joined[length(points.take(joined, axis=0) - centre) <= radius]
        self._points = points[self._near]
        self._graph = mesh.edge_lengths(self._points, edges[self._near][:, self._near])
        self._name = name

    def _local(self, vertices: Ints | int) -> Ints:
        return np.asarray(np.searchsorted(self._near, vertices))

    def distances(self, starts: Ints, ends: Ints) -> Floats:
        return np.asarray(csgraph.dijkstra(self._graph, indices=self._local(starts))[:, self._local(ends)])

    def ends(self, mark: Ints) -> tuple[int, int]:
        """Return the indices into `mark` of the two ends of its line."""
        first = int(self.distances(mark[:1], mark).argmax())
        last = int(self.distances(mark[[first]], mark).argmax())
        return int(self.distances(mark[[last]], mark).argmax()), last

    def keep_near(self, middles: Floats, up: Floats) -> None:
        """Make paths prefer the level of the line through `middles`, where lips meet."""
        nearest = cKDTree(middles).query(self._points)[1]
        off_level = np.abs((self._points - middles[nearest]) @ up) / length(np.ptp(middles, axis=0))
        self._graph.data *= 1 + _OFF_LEVEL * off_level[self._graph.indices]

    def along(self, start: int, end: int, prefer: Ints, avoid: Ints) -> Ints:
        cost = np.ones(len(self._near))
        cost[self._local(prefer)], cost[self._local(avoid)] = _ON_MARK, _ON_OPPOSITE
        graph = self._graph.copy()
        rates = np.maximum(cost[graph.indices], np.repeat(cost, np.diff(graph.indptr)))
        graph.data *= rates
        marked = rates == _ON_MARK
        if marked.any():  # long edges cost more, so that no diagonal skips a marked vertex
            graph.data[marked] *= np.sqrt(graph.data[marked] / graph.data[marked].max())
        first, last = int(self._local(start)), int(self._local(end))
        # A mark without gaps is a cheap path, so a limited search finds it without visiting the mesh round it.
        for limit in (_DETOUR * _ON_MARK * length(self._points[first] - self._points[last]), np.inf):
            before = csgraph.dijkstra(graph, indices=first, return_predecessors=True, limit=limit)[1]
            if before[last] >= 0:
                break
        path = self._near[mesh.path_to(before, last)]
        if path[0] != start:
            message = f"No edges join the vertices of {mark_words(self._name)} into a loop"
            raise MarkError(message, self._name, [start, end])
        return np.asarray(path)

    def through(self, stops: list[int], avoid: Ints) -> Ints:
        legs = [self.along(start, end, avoid[:0], avoid)[1:] for start, end in pairwise(stops)]
        return np.concatenate([stops[:1], *legs])

    def turn(self, start: int, end: int, outward: Floats) -> int:
        """Return the vertex farthest along `outward` on the shortest path from `start` to `end`."""
        path = self.along(start, end, self._near[:0], self._near[:0])
        return int(path[(self._points[self._local(path)] @ outward).argmax()])
