"""The skin around the eyes and mouth, as an editable mesh that is refined and cut.

Every operation splits triangles or slides a vertex along an edge, so each corner stays a known interpolation of the
original corners. A *point* is a welded position, which several *vertices* share along a seam.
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

_MOST_ROUNDS = 12  # Edges are halved at most this many times.
# These are fractions of an edge. To avoid slivers, a vertex within the first of a cut slides onto it if it can, and one
# within the second counts as on it.
_SLIDES_WITHIN, _COUNTS_WITHIN = 0.35, 0.06
_LEAST_AREA_KEPT = 0.2  # Sliding must leave every triangle this fraction of its area.
_SAMPLE_FRACTIONS = np.array([0.1, 0.37, 0.63, 0.9])  # An edge's allowed length is sampled at these fractions along it.
_SAME_UV = 1e-6  # Corners whose UVs differ by more than this are on a seam.


class Patch:
    """The `chosen` triangles of a face of M triangles.

    points, point_of: (p, 3) positions, and each vertex's index into them. The face's own vertices come first.
    triangles:        (m, 3) vertex indices. `parents` gives the face's triangle that each was cut from.
    corners:          (3m, 3M) interpolates each corner from the face's corners.
    is_intact:        (m,) whether each triangle is still identical to its parent.
    coat_of:          (m,) an index into `coats`, the flat colours that `repaint` has assigned, or -1.
    is_pinned:        (p,) whether each point must not slide.
    """

    def __init__(
        self, points: Floats, point_of: Ints, triangles: Ints, chosen: Bools, paint: Paint, normals: Floats
    ) -> None:
        """`normals` are the (p, 3) normals of the points where the surface is smooth, and zero elsewhere."""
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
        """The (m, 3) triangles as indices of points."""
        return np.asarray(self.point_of[self.triangles])

    @property
    def paint(self) -> Paint:
        return replace(self._paint, parents=self.parents, corners=self.corners)

    def edges(self, wanted: Callable[[Ints, Ints], Bools]) -> tuple[Ints, Ints]:
        """Return the two points of each `wanted` edge, the lower index first.

        Edges whose ends are both shared with the rest of the face are left out, since they cannot be split.
        """
        start, end = mesh.half_edges(self.welded)
        keys = np.unique(mesh.edge_keys(start, end)[wanted(start, end)])
        one, other = keys >> 32, keys & 0xFFFFFFFF
        free = ~(self._is_shared[one] & self._is_shared[other])
        return one[free], other[free]

    def refine(self, shortest: float, longest: Callable[[Floats], Floats]) -> None:
        """Halve edges until each is within the length that `longest` allows everywhere along it.

        `longest` maps (..., 3) positions to lengths, and never returns less than `shortest`.
        """
        first_new = 0
        for _ in range(_MOST_ROUNDS):
            one, other = self.edges(partial(self._is_long, shortest, first_new))
            spans = length(self.points[one] - self.points[other])
            along = self.points[one] + _SAMPLE_FRACTIONS[:, None, None] * (self.points[other] - self.points[one])
            long = spans > longest(along).min(axis=0)
            if not long.any():
                return
            first_new = len(self.points)
            one, other = one[long], other[long]
            self.halve(one, other)
            # Move each midpoint onto a cubic that is tangent to the surface at both ends, to hide the old facets.
            chords, first, last = self.points[other] - self.points[one], self._normals[one], self._normals[other]
            bulge = last[:, FORWARD] * dot(chords, last) - first[:, FORWARD] * dot(chords, first)
            # Only the depth changes, so the texture does not move in a front view.
            self.points[first_new:, FORWARD] += bulge / 8

    def halve(self, one: Ints, other: Ints) -> None:
        """Split each of the `edges` in its middle."""
        self._split(one, other, np.full(len(one), 0.5))

    def _is_long(self, shortest: float, first_new: int, one: Ints, other: Ints) -> Bools:
        """Return which edges are longer than `shortest` and have a new point, one with an index from `first_new` on."""
        found = np.maximum(one, other) >= first_new
        found[found] = length(self.points.take(one[found], axis=0) - self.points.take(other[found], axis=0)) > shortest
        return np.asarray(found)

    def cut(self, field: Floats) -> Floats:
        """Insert edges along the zero contour of the (p,) `field`, and return the field with the new points added.

        Nothing is cut where the field is NaN.
        """
        field = field.copy()
        one, other, fraction = self._crossings(field)
        ends, far, fractions = np.r_[one, other], np.r_[other, one], np.r_[fraction, 1 - fraction]
        order = np.argsort(fractions)
        nearest = order[np.unique(ends[order], return_index=True)[1]]
        ends, far, fractions = ends[nearest], far[nearest], fractions[nearest]
        slides = (fractions < _SLIDES_WITHIN) & ~self.is_pinned[ends] & ~self._on_seams()[ends]
        field[self._slide(ends[slides], far[slides], fractions[slides])] = 0
        field[ends[fractions < _COUNTS_WITHIN]] = 0
        one, other, fraction = self._crossings(field)
        self._split(one, other, fraction)
        field = np.r_[field, np.zeros(len(fraction))]
        self.is_pinned |= field == 0
        return np.asarray(field)

    def remove(self, removed: Bools) -> None:
        kept = ~removed
        self.corners, self.coat_of = self.corners[np.repeat(kept, 3)], self.coat_of[kept]
        self.triangles, self.parents, self.is_intact = self.triangles[kept], self.parents[kept], self.is_intact[kept]

    def repaint(self, chosen: Bools, spot: Spot) -> None:
        """Give the `chosen` triangles the flat colour of `spot`. It takes effect when the face is assembled."""
        self.coat_of[chosen] = len(self.coats)
        self.coats.append(spot)
        self.is_intact &= ~chosen

    def detach(self, points: Ints, side: Bools) -> Ints:
        """Give the triangles in the mask `side` their own copies of `points`, and return the copies' indices."""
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
        """Return the shortest chain from `start` to `end` over the edges (`one`, `other`), or an empty one."""
        count = len(self.points)
        graph = mesh.edge_lengths(self.points, sparse.csr_matrix((np.ones(len(one)), (one, other)), (count, count)))
        before = csgraph.dijkstra(graph, directed=False, indices=end, return_predecessors=True)[1]
        chain = mesh.path_to(before, start)[::-1]
        return np.array(chain if chain[-1] == end else [], int)

    def _crossings(self, field: Floats) -> tuple[Ints, Ints, Floats]:
        one, other = self.edges(lambda one, other: field[one] * field[other] < 0)
        return one, other, field[one] / (field[one] - field[other])

    def _add_points(self, positions: Floats, normals: Floats) -> Ints:
        self.points, self._normals = np.r_[self.points, positions], np.r_[self._normals, normals]
        self._is_shared = np.pad(self._is_shared, (0, len(positions)))
        self.is_pinned = np.pad(self.is_pinned, (0, len(positions)))
        return np.arange(len(self.points) - len(positions), len(self.points))

    def _on_seams(self) -> Bools:
        """Return a mask of the points on a boundary, or whose corners differ in vertex, material or UV."""
        welded = self.welded.ravel()
        values = np.c_[self.triangles.ravel(), np.repeat(self.paint.materials, 3), self.paint.uvs.reshape(-1, 2)]
        any_one = np.zeros((len(self.points), values.shape[1]))
        any_one[welded] = values
        differs = mask_of(welded[np.abs(values - any_one[welded]).max(axis=1) > _SAME_UV], len(self.points))
        return np.asarray(differs | mesh.border_vertices(mesh.edge_uses(self.welded, len(self.points))))

    def _slide(self, points: Ints, towards: Ints, fractions: Floats) -> Ints:
        """Slide points by `fractions` of an edge, except those that would collapse a triangle.

        Return the moved ones.
        """
        welded = self.welded
        around = welded[mask_of(points, len(self.points))[welded].any(axis=1)]
        before = mesh.area_normals(self.points, around)
        while True:
            positions = self.points.copy()
            positions[points] += fractions[:, None] * (positions[towards] - positions[points])
            collapsed = dot(mesh.area_normals(positions, around), before) < _LEAST_AREA_KEPT * dot(before, before)
            if not collapsed.any():
                break
            fraction_of = np.zeros(len(positions))
            fraction_of[points] = fractions + 1e-9
            furthest = np.take_along_axis(around[collapsed], fraction_of[around[collapsed]].argmax(axis=1)[:, None], 1)
            kept = ~np.isin(points, furthest)
            points, towards, fractions = points[kept], towards[kept], fractions[kept]
        self.points = positions

        own, far = self.corners_along(points, towards)
        number = np.full(len(positions), -1)
        number[points] = np.arange(len(points))
        moved = np.flatnonzero(number[welded.ravel()] >= 0)
        slide = number[welded.ravel()[moved]]
        columns, weights = np.repeat(np.arange(welded.size)[:, None], 2, axis=1), np.tile([1.0, 0], (welded.size, 1))
        columns[moved], weights[moved] = np.c_[own, far][slide], np.c_[1 - fractions, fractions][slide]
        self.corners = mesh.weighted_rows(columns, weights, welded.size) @ self.corners
        self.is_intact[moved // 3] = False
        return points

    def corners_along(self, one: Ints, other: Ints) -> tuple[Ints, Ints]:
        """Return the two corner indices of each edge (`one`, `other`), in some triangle that has that edge."""
        start, end = mesh.half_edges(self.welded)
        keys = mesh.edge_keys(start, end)
        order = np.argsort(keys)
        side = order[np.searchsorted(keys, mesh.edge_keys(one, other), sorter=order)]
        following, is_forward = side - side % 3 + (side + 1) % 3, start[side] == one
        return np.where(is_forward, side, following), np.where(is_forward, following, side)

    def _split(self, one: Ints, other: Ints, fractions: Floats) -> None:
        """Split each edge at `fractions` of the way along it. The edges must be sorted as `edges` returns them."""
        if not len(one):
            return
        points = self.points[one] + fractions[:, None] * (self.points[other] - self.points[one])
        normals = self._normals[one] + fractions[:, None] * (self._normals[other] - self._normals[one])
        added = self._add_points(points, normals)
        start, end = mesh.half_edges(self.welded)
        keys, wanted = mesh.edge_keys(start, end), mesh.edge_keys(one, other)
        edge = np.minimum(np.searchsorted(wanted, keys), len(wanted) - 1)
        is_split = wanted[edge] == keys
        _, first, number = np.unique(
            mesh.edge_keys(*mesh.half_edges(self.triangles))[is_split], return_index=True, return_inverse=True
        )
        middles: Ints = np.full(len(keys), -1)
        middles[is_split] = len(self.point_of) + number
        self.point_of = np.r_[self.point_of, added[edge[is_split][first]]]

        # Each side has a new vertex, its position along the side, and a length. The longest side is split first.
        along = np.where(start < end, fractions[edge], 1 - fractions[edge]).reshape(-1, 3)
        spans = np.where(is_split, length(self.points[start] - self.points[end]) + 1e-30, 0).reshape(-1, 3)
        triangles, middles, owners = self.triangles, middles.reshape(-1, 3), np.arange(len(spans))
        self.is_intact &= ~spans.any(axis=1)
        weights = np.tile(np.eye(3), (len(spans), 1, 1))
        while len(pending := np.flatnonzero(spans.any(axis=1))):
            side = spans[pending].argmax(axis=1)
            after, before, halves = (side + 1) % 3, (side + 2) % 3, len(spans) + np.arange(len(pending))
            triangles, middles, owners, along, spans, weights = (
                np.concatenate([values, values[pending]])
                for values in (triangles, middles, owners, along, spans, weights)
            )
            fraction = along[pending, side, None]
            mixed = (1 - fraction) * weights[pending, side] + fraction * weights[pending, after]
            for half, corner, inner in ((pending, after, after), (halves, side, before)):
                triangles[half, corner], weights[half, corner] = middles[half, side], mixed
                spans[half, side] = spans[half, inner] = 0
        columns = np.repeat(3 * owners[:, None] + np.arange(3), 3, axis=0)
        self.corners = mesh.weighted_rows(columns, weights, self.corners.shape[0]) @ self.corners
        self.triangles, self.parents, self.is_intact = triangles, self.parents[owners], self.is_intact[owners]
        self.coat_of = self.coat_of[owners]
