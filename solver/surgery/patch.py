"""The skin round the eyes and mouth while it is refined and cut.

Every operation splits triangles or slides a vertex along an edge, so each corner is a known mix of the first mesh's
corners. A *point* is a place; several *vertices* share one along a seam.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..anatomy.frame import FORWARD
from ..geometry import mesh
from ..geometry.vectors import dot, length, mask_of
from ..model.arrays import Bools, Floats, Ints
from .paint import Paint, Spot

_MOST_ROUNDS = 12  # of halving, which takes an edge to a 4,000th
# In lengths of an edge. A cut that passes nearer to its end takes that vertex, rather than leave a sliver.
_SLIDES_WITHIN, _COUNTS_WITHIN = 0.35, 0.06
_LEAST_AREA_KEPT = 0.2  # by a triangle whose corners slide
_PROBES = np.array([0.1, 0.37, 0.63, 0.9])  # shares of an edge, at which its allowed length is read
_SAME_UV = 1e-6  # corners whose UVs differ by more are on a seam


class Patch:
    """The `chosen` triangles of a face.

    points, point_of: (p, 3) places, and each vertex's place among them. The face's own vertices come first.
    triangles:        (m, 3) vertices, with `parents`, the face's triangle that each is a piece of.
    corners:          (3m, 3M) each corner as a mix of the face's corners.
    is_intact:        per triangle, whether it is still all of its parent.
    coat_of:          per triangle, its place among the `coats` that `repaint` has given, or -1.
    is_pinned:        per point, whether it has to stay where it is.
    """

    def __init__(
        self, points: Floats, point_of: Ints, triangles: Ints, chosen: Bools, paint: Paint, normals: Floats
    ) -> None:
        """`normals` are those of the points where the surface is smooth, and zero elsewhere."""
        self._normals = normals
        self.points, self.point_of, self._paint = points.copy(), point_of, paint
        self.chosen, self.parents = chosen, np.flatnonzero(chosen)
        self.triangles = triangles[chosen].astype(np.int64)
        own = (3 * self.parents[:, None] + np.arange(3)).reshape(-1, 1)
        self.corners = mesh.weighted_rows(own, np.ones(own.shape), triangles.size)
        self.is_intact = np.ones(len(self.parents), bool)
        self.coat_of = np.full(len(self.parents), -1)
        self.coats: list[Spot] = []
        self._is_shared = mask_of(point_of[triangles[~chosen]], len(points))
        self.is_pinned = self._is_shared.copy()

    @property
    def welded(self) -> Ints:
        """(m, 3) the triangles' points."""
        return np.asarray(self.point_of[self.triangles])

    @property
    def paint(self) -> Paint:
        return replace(self._paint, parents=self.parents, corners=self.corners)

    def edges(self, wanted: Callable[[Ints, Ints], Bools]) -> tuple[Ints, Ints]:
        """The points of each edge that is `wanted` and may be split, the lower first."""
        start, end = mesh.half_edges(self.welded)
        keys = np.unique(_edge_keys(start, end)[wanted(start, end)])
        one, other = keys >> 32, keys & 0xFFFFFFFF
        free = ~(self._is_shared[one] & self._is_shared[other])
        return one[free], other[free]

    def refine(self, shortest: float, longest: Callable[[Floats], Floats]) -> None:
        """Halve edges until none is longer than is allowed anywhere along it, by `longest` of (..., 3) places.

        That is nowhere less than `shortest`.
        """
        fresh = 0
        for _ in range(_MOST_ROUNDS):
            one, other = self.edges(partial(self._is_long, shortest, fresh))
            spans = length(self.points[one] - self.points[other])
            along = self.points[one] + _PROBES[:, None, None] * (self.points[other] - self.points[one])
            long = spans > longest(along).min(axis=0)
            if not long.any():
                return
            fresh = len(self.points)
            one, other = one[long], other[long]
            self._split(one, other, np.full(len(one), 0.5))
            # The middle of a cubic that leaves each end along the surface. On the chord it would show the old facets.
            chords, first, last = self.points[other] - self.points[one], self._normals[one], self._normals[other]
            bulge = last[:, FORWARD] * dot(chords, last) - first[:, FORWARD] * dot(chords, first)
            self.points[fresh:, FORWARD] += bulge / 8  # in depth alone, so that from the front no paint moves

    def _is_long(self, shortest: float, fresh: int, one: Ints, other: Ints) -> Bools:
        """Of edges. Those between points from before `fresh` have been looked at."""
        found = np.maximum(one, other) >= fresh
        found[found] = length(self.points.take(one[found], axis=0) - self.points.take(other[found], axis=0)) > shortest
        return np.asarray(found)

    def cut(self, field: Floats) -> Floats:
        """Make edges of the line where `field` is zero, and return it at the points as they then are.

        Nothing is cut where it is NaN.
        """
        field = field.copy()
        one, other, share = self._crossings(field)
        ends, far, shares = np.r_[one, other], np.r_[other, one], np.r_[share, 1 - share]
        order = np.argsort(shares)
        nearest = order[np.unique(ends[order], return_index=True)[1]]
        ends, far, shares = ends[nearest], far[nearest], shares[nearest]
        slides = (shares < _SLIDES_WITHIN) & ~self.is_pinned[ends] & ~self._on_seams()[ends]
        field[self._slide(ends[slides], far[slides], shares[slides])] = 0
        field[ends[shares < _COUNTS_WITHIN]] = 0
        one, other, share = self._crossings(field)
        self._split(one, other, share)
        field = np.r_[field, np.zeros(len(share))]
        self.is_pinned |= field == 0
        return np.asarray(field)

    def remove(self, gone: Bools) -> None:
        self.corners, self.coat_of = self.corners[np.repeat(~gone, 3)], self.coat_of[~gone]
        self.triangles, self.parents, self.is_intact = self.triangles[~gone], self.parents[~gone], self.is_intact[~gone]

    def repaint(self, chosen: Bools, spot: Spot) -> None:
        """Give triangles the paint of one `spot` once they are put back."""
        self.coat_of[chosen] = len(self.coats)
        self.coats.append(spot)
        self.is_intact &= ~chosen

    def detach(self, points: Ints, side: Bools) -> Ints:
        """Give the triangles on one `side` their own copies of `points`, and return those."""
        copies = self._add_points(self.points[points], self._normals[points])
        copy_of = np.full(len(self.points), -1)
        copy_of[points] = copies
        moving = side[:, None] & (copy_of[self.welded] >= 0)
        vertices, number = np.unique(self.triangles[moving], return_inverse=True)
        self.triangles[moving] = len(self.point_of) + number
        self.point_of = np.r_[self.point_of, copy_of[self.point_of[vertices]]]
        self.is_intact &= ~moving.any(axis=1)
        self.is_pinned[copies] = True
        return copies

    def move(self, points: Ints, offsets: Floats) -> None:
        self.points[points] += offsets

    def path(self, one: Ints, other: Ints, start: int, end: int) -> Ints:
        """The shortest chain of points along the edges from `one` to `other`. Empty if there is none."""
        count = len(self.points)
        graph = mesh.edge_lengths(self.points, sparse.csr_matrix((np.ones(len(one)), (one, other)), (count, count)))
        before = csgraph.dijkstra(graph, directed=False, indices=end, return_predecessors=True)[1]
        chain = [start]
        while before[chain[-1]] >= 0:
            chain.append(before[chain[-1]])
        return np.array(chain if chain[-1] == end else [], int)

    def _crossings(self, field: Floats) -> tuple[Ints, Ints, Floats]:
        one, other = self.edges(lambda one, other: field[one] * field[other] < 0)
        return one, other, field[one] / (field[one] - field[other])

    def _add_points(self, places: Floats, normals: Floats) -> Ints:
        self.points, self._normals = np.r_[self.points, places], np.r_[self._normals, normals]
        self._is_shared, self.is_pinned = (
            np.pad(flags, (0, len(places))) for flags in (self._is_shared, self.is_pinned)
        )
        return np.arange(len(self.points) - len(places), len(self.points))

    def _on_seams(self) -> Bools:
        """The points whose corners differ in their vertex or their paint, and those on a border."""
        welded = self.welded.ravel()
        values = np.c_[self.triangles.ravel(), np.repeat(self.paint.materials, 3), self.paint.uvs.reshape(-1, 2)]
        any_one = np.zeros((len(self.points), values.shape[1]))
        any_one[welded] = values
        differs = mask_of(welded[np.abs(values - any_one[welded]).max(axis=1) > _SAME_UV], len(self.points))
        return np.asarray(differs | mesh.border_vertices(mesh.edge_uses(self.welded, len(self.points))))

    def _slide(self, points: Ints, towards: Ints, shares: Floats) -> Ints:
        """Move points part of the way along an edge, unless that crushes a triangle. Returns those that moved."""
        welded = self.welded
        around = welded[mask_of(points, len(self.points))[welded].any(axis=1)]
        before = mesh.area_normals(self.points, around)
        while True:
            places = self.points.copy()
            places[points] += shares[:, None] * (places[towards] - places[points])
            crushed = dot(mesh.area_normals(places, around), before) < _LEAST_AREA_KEPT * dot(before, before)
            if not crushed.any():
                break
            share_of = np.zeros(len(places))
            share_of[points] = shares + 1e-9
            furthest = np.take_along_axis(around[crushed], share_of[around[crushed]].argmax(axis=1)[:, None], 1)
            kept = ~np.isin(points, furthest)
            points, towards, shares = points[kept], towards[kept], shares[kept]
        self.points = places

        own, far = self.corners_along(points, towards)
        number = np.full(len(places), -1)
        number[points] = np.arange(len(points))
        moved = np.flatnonzero(number[welded.ravel()] >= 0)
        slide = number[welded.ravel()[moved]]
        columns, weights = np.repeat(np.arange(welded.size)[:, None], 2, axis=1), np.tile([1.0, 0], (welded.size, 1))
        columns[moved], weights[moved] = np.c_[own, far][slide], np.c_[1 - shares, shares][slide]
        self.corners = mesh.weighted_rows(columns, weights, welded.size) @ self.corners
        self.is_intact[moved // 3] = False
        return points

    def corners_along(self, one: Ints, other: Ints) -> tuple[Ints, Ints]:
        """For each edge from `one` to `other`, the corners at those points of a triangle that has it."""
        start, end = mesh.half_edges(self.welded)
        keys = _edge_keys(start, end)
        order = np.argsort(keys)
        side = order[np.searchsorted(keys, _edge_keys(one, other), sorter=order)]
        following, is_forward = side - side % 3 + (side + 1) % 3, start[side] == one
        return np.where(is_forward, side, following), np.where(is_forward, following, side)

    def _split(self, one: Ints, other: Ints, shares: Floats) -> None:
        """Put a new point on each edge, `shares` of the way along. Edges are in the order of `edges`."""
        if not len(one):
            return
        added = self._add_points(
            *(values[one] + shares[:, None] * (values[other] - values[one]) for values in (self.points, self._normals))
        )
        start, end = mesh.half_edges(self.welded)
        keys, wanted = _edge_keys(start, end), _edge_keys(one, other)
        edge = np.minimum(np.searchsorted(wanted, keys), len(wanted) - 1)
        is_split = wanted[edge] == keys
        _, first, number = np.unique(
            _edge_keys(*mesh.half_edges(self.triangles))[is_split], return_index=True, return_inverse=True
        )
        middles: Ints = np.full(len(keys), -1)
        middles[is_split] = len(self.point_of) + number
        self.point_of = np.r_[self.point_of, added[edge[is_split][first]]]

        # Per side: its new vertex, how far along that lies, and its length, since the longest goes first.
        along = np.where(start < end, shares[edge], 1 - shares[edge]).reshape(-1, 3)
        spans = np.where(is_split, length(self.points[start] - self.points[end]) + 1e-30, 0).reshape(-1, 3)
        triangles, middles, owners = self.triangles, middles.reshape(-1, 3), np.arange(len(spans))
        self.is_intact &= ~spans.any(axis=1)
        weights = np.tile(np.eye(3), (len(spans), 1, 1))
        while len(due := np.flatnonzero(spans.any(axis=1))):
            side = spans[due].argmax(axis=1)
            after, before, halves = (side + 1) % 3, (side + 2) % 3, len(spans) + np.arange(len(due))
            triangles, middles, owners, along, spans, weights = (
                np.concatenate([values, values[due]]) for values in (triangles, middles, owners, along, spans, weights)
            )
            share = along[due, side, None]
            mixed = (1 - share) * weights[due, side] + share * weights[due, after]
            for half, corner, inner in ((due, after, after), (halves, side, before)):
                triangles[half, corner], weights[half, corner] = middles[half, side], mixed
                spans[half, side] = spans[half, inner] = 0
        columns = np.repeat(3 * owners[:, None] + np.arange(3), 3, axis=0)
        self.corners = mesh.weighted_rows(columns, weights, self.corners.shape[0]) @ self.corners
        self.triangles, self.parents, self.is_intact = triangles, self.parents[owners], self.is_intact[owners]
        self.coat_of = self.coat_of[owners]


def _edge_keys(start: Ints, end: Ints) -> Ints:
    return np.asarray(np.minimum(start, end).astype(np.int64) << 32 | np.maximum(start, end))
