"""Skin does not fold over, which would shade as a dark spot."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.fields import times
from ...geometry.vectors import length, smoothstep, unit
from ...model.arrays import Bools, Floats, Ints
from ..active_set import Violations

_FOLDING = np.radians(60), np.radians(85)  # further bend at which an edge begins to count as folded, and does in full
_EVENING = 0.6  # of the way to its neighbours' mean motion: what a round asks of a node at a fold
_SOFTNESS = 2e-3  # softer than contact: a fold is the lesser fault


class Hinges:
    """The edges between two of the `triangles`, and the nodes that may move to open them."""

    def __init__(self, points: Floats, triangles: Ints, links: sparse.csr_matrix, free: Bools) -> None:
        self.points, self._triangles = points.astype(np.float32)[..., None], triangles
        self.bending = mesh.bending(links)
        self.bends = self.bending @ points
        first, second = mesh.hinges(triangles)
        (start, end), tip = mesh.half_edges(triangles), triangles[:, [2, 0, 1]].ravel()
        self.corners, self.free = np.c_[start[first], end[first], tip[first], tip[second]], free
        self._faces = first // 3, second // 3
        self._winding = np.where(start[first] == start[second], -1, 1).astype(np.float32)[:, None]
        self._at_rest = np.arccos(self._cosines(self.points).clip(-1, 1))
        self._least_cosine = np.cos(np.minimum(self._at_rest + _FOLDING[0], np.pi)).astype(np.float32)

    def _cosines(self, places: Floats) -> Floats:
        a, b, c = (places.take(corner, axis=0).transpose(1, 0, 2) for corner in self._triangles.T)
        (ux, uy, uz), (vx, vy, vz) = b - a, c - a
        normals = np.array([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx])
        normals /= np.sqrt(np.einsum("atp,atp->tp", normals, normals)) + np.float32(1e-20)
        return np.asarray(
            np.einsum("ahp,ahp->hp", *(normals.take(some, axis=1) for some in self._faces)) * self._winding
        )

    def folded(self, posed: Floats) -> Floats:
        """(nodes, poses): 1 at the corners of a hinge that is folded in full."""
        cosines = self._cosines(self.points + posed)
        hinge, pose = np.nonzero(cosines < self._least_cosine)
        further = np.arccos(cosines[hinge, pose].clip(-1, 1)) - self._at_rest[hinge, 0]
        found = np.zeros((len(posed), posed.shape[2]))
        np.maximum.at(found, (self.corners[hinge], pose[:, None]), smoothstep(*_FOLDING, further)[:, None])
        return np.asarray(found * self.free[:, None])


class Unfolded:
    """In the `tested` poses, no hinge folds.

    A hinge's own angle is useless as a guide once a triangle has turned over. So the rows ask that its
    corners move more like their neighbours, which is convex, and in the end restores the rest shape.
    """

    def __init__(self, hinges: Hinges, tested: Bools, flattening: Floats) -> None:
        """`flattening`, (nodes, poses), is how far skin is meant to lose the bends of its rest shape."""
        self._flattening = flattening[:, tested]
        self.softness, self._hinges, self._poses = _SOFTNESS, hinges, np.flatnonzero(tested)
        self.rows, self.patches = hinges.bending, np.arange(len(flattening))

    def violations(self, posed: Floats) -> Violations:
        posed = posed.take(self._poses, axis=2)
        folded = self._hinges.folded(posed)
        rows, poses = np.nonzero(folded)
        some, place = np.unique(rows, return_inverse=True)
        bends = (
            times(self.rows[some], posed)[place, :, poses]
            + self._flattening[rows, poses, None] * self._hinges.bends[rows]
        )
        shortfall = _EVENING * folded[rows, poses] * length(bends)
        # A node has a row for each octant, so that evening it one way does not undo another.
        return Violations(rows, self._poses[poses], shortfall, -unit(bends), (bends > 0) @ (1, 2, 4))
