"""Finds skin that a key folds over, which shades as a dark spot, and opens it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.vectors import dot, mask_of, put_rows, smoothstep
from ...marks.tracing import MOUTH
from ...matching.pairing import Pairing
from ...model.arrays import Bools, Floats, Ints

_FOLDING = (70, 92)  # further bend, in degrees, from which a repair begins and at which it is in full
_ROUNDS, _GENTLE_ROUNDS, _SWEEPS = 5, 2, 3
# Skin whose edges change by less than this share of their length does not fold.
_STRAINED = 0.3


class Hinges:
    """The edges between two triangles. `corners` (4, k) are each one's two ends and two wing tips."""

    def __init__(self, points: Floats, triangles: Ints) -> None:
        self.points = points.astype(np.float32)
        start, end = mesh.half_edges(triangles)
        tip = triangles[:, [2, 0, 1]].ravel()
        code = np.minimum(start, end).astype(np.int64) * len(points) + np.maximum(start, end)
        order = np.argsort(code)
        shared = np.flatnonzero(code[order[1:]] == code[order[:-1]])
        first, second = order[shared], order[shared + 1]
        self.corners = np.stack([start[first], end[first], tip[first], tip[second]]).astype(np.intp)
        self._at_rest = _bends(self.points.take(self.corners, axis=0))

    def further_bends(self, posed: Floats, among: Ints) -> Floats:
        """In degrees, how much more the hinges `among` are bent when the points are `posed`."""
        return np.asarray(_bends(posed.take(self.corners.take(among, axis=1), axis=0)) - self._at_rest[among])


def _bends(corners: Floats) -> Floats:
    """In degrees, however the triangles are wound."""
    sides = np.ascontiguousarray((corners[1:] - corners[0]).transpose(2, 0, 1))
    (x, y, z), wings = sides[:, :1], sides[:, 1:]
    normals = np.stack([y * wings[2] - z * wings[1], z * wings[0] - x * wings[2], x * wings[1] - y * wings[0]])
    left, right = np.sqrt((normals * normals).sum(axis=0))
    cosines = -(normals[:, 0] * normals[:, 1]).sum(axis=0) / (left * right + 1e-30)
    return np.asarray(np.degrees(np.arccos(cosines.clip(-1, 1))))


class _Sheet:
    """A mesh whose folds can be opened. Each of its points is in the `cell` of a node."""

    def __init__(self, points: Floats, triangles: Ints, cell: Ints, mean: sparse.csr_matrix, free: Bools) -> None:
        self._hinges = Hinges(points, triangles)
        self._cells, self._mean, self._free = cell[self._hinges.corners[:2]].astype(np.intp), mean, free

    def open(self, motion: Floats, strained: Bools, settle: Callable[[Floats], None] | None = None) -> None:
        """With `settle`, which puts lids and lips back, the motion is evened out before the skin itself is."""
        hinges = self._hinges
        among = watched = np.flatnonzero(np.logical_or(*strained.take(self._cells)))
        corners = hinges.corners.take(watched, axis=1)
        before = np.inf
        for attempt in range(_ROUNDS if len(among) else 0):
            posed = np.add(hinges.points, motion, dtype=np.float32)
            # Eased in, or a hair's change in the source would switch a whole repair on or off.
            urgency = smoothstep(*_FOLDING, hinges.further_bends(posed, among))
            if not len(folded := np.flatnonzero(urgency > 0.05)):
                return
            loose, corner = np.unique(hinges.corners[:, among[folded]].ravel(), return_inverse=True)
            steps = np.zeros((len(loose), 1))
            np.maximum.at(steps[:, 0], corner, np.tile(urgency[folded], 4))
            # What is left of a fold that has stopped yielding is not worth more rounds.
            if attempt > _GENTLE_ROUNDS and urgency.sum() > 0.95 * before:
                return
            before = urgency.sum()
            if settle and attempt < _GENTLE_ROUNDS:
                for _ in range(_SWEEPS):
                    motion[loose] += 0.7 * steps * (mesh.rows_times(self._mean, loose, motion) - motion[loose])
                if not self._free[loose].all():
                    settle(motion)
            else:
                steps *= self._free[loose, None]
                motion[loose] += 0.5 * steps * (mesh.rows_times(self._mean, loose, posed) - posed[loose])
            changed = mask_of(loose, len(motion)).take(corners)
            among = watched[changed[0] | changed[1] | changed[2] | changed[3]]


class Unfolder:
    """Opens large folds on the proxy, and then those that only the target's own mesh has."""

    def __init__(self, pairing: Pairing) -> None:
        proxy, skin = pairing.proxy, pairing.proxy.skin
        seen = ~skin.inside | (skin.depth < np.where(skin.insides[MOUTH], 0.3, 0.06)) & (pairing.hardness < 1)
        # Where the faces are alike, a fold is the source's own, unless a match slipped across a rim.
        unlike = pairing.likeness < 0.9
        seen &= (skin.depth < 1.5) & (unlike[proxy.cell] | ((skin.depth < 0.05) & (not pairing.fit.same_topology)))
        coarse = proxy.faithful[(seen[proxy.nodes] & unlike)[proxy.faithful].all(axis=1)]
        self._coarse = _Sheet(proxy.points, coarse, np.arange(len(proxy.nodes)), proxy.neighbour_mean, proxy.depth > 0)

        self._vertices, triangles = mesh.submesh(skin.triangles, seen & (skin.depth < 0.6))
        mean = mesh.row_normalised(skin.edges[self._vertices][:, self._vertices]).astype(np.float32)
        free = skin.depth[self._vertices] > 0
        self._fine = _Sheet(skin.points[self._vertices], triangles, proxy.cell[self._vertices], mean, free)

        edges = sparse.triu(proxy.graph, 1).tocoo()
        self._ends, self._slack = np.array([edges.row, edges.col], np.intp), (_STRAINED * edges.data) ** 2

    def strained(self, motion: Floats) -> Bools:
        """The nodes around which their `motion` could fold the skin."""
        start, end = self._ends
        change = motion.take(start, axis=0) - motion.take(end, axis=0)
        over = dot(change, change) > self._slack
        return mask_of(np.concatenate([start[over], end[over]]), len(motion))

    def open_nodes(self, motion: Floats, strained: Bools, settle: Callable[[Floats], None] | None) -> None:
        self._coarse.open(motion, strained, settle)

    def open_skin(self, motion: Floats, strained: Bools) -> None:
        if strained.any():
            near = motion.take(self._vertices, axis=0)
            self._fine.open(near, strained)
            put_rows(motion, self._vertices, near)
