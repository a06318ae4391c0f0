"""Keeps the skin from folding over, which would shade as a dark spot."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.fields import times
from ...geometry.vectors import length, smoothstep, unit
from ...model.arrays import Bools, Floats, Ints
from ..active_set import Violations

_FOLDING = np.radians(60), np.radians(85)  # An edge counts as folded as its added bend goes from 60 to 85 degrees.
_RELAXATION = 0.6  # A round moves a node at a fold this fraction of the way to its neighbours' mean motion.
_SOFTNESS = 2e-3  # This is softer than the contacts, because a fold is the lesser fault.


class Hinges:
    """The edges between two of the (m, 3) `triangles`. Only the (nodes,) `free` nodes may move to unfold them."""

    def __init__(self, points: Floats, triangles: Ints, edges: sparse.csr_matrix, free: Bools) -> None:
        self.points, self._triangles = points.astype(np.float32)[..., None], triangles
        self.bending = mesh.bending(edges)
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
        one, other = (normals.take(faces, axis=1) for faces in self._faces)
        return np.asarray(np.einsum("ahp,ahp->hp", one, other) * self._winding)

    def folded(self, posed: Floats) -> Floats:
        """Return (nodes, poses) weights, which are 1 at the corners of a hinge that `posed` folds fully."""
        cosines = self._cosines(self.points + posed)
        hinge, pose = np.nonzero(cosines < self._least_cosine)
        further = np.arccos(cosines[hinge, pose].clip(-1, 1)) - self._at_rest[hinge, 0]
        found = np.zeros((len(posed), posed.shape[2]))
        np.maximum.at(found, (self.corners[hinge], pose[:, None]), smoothstep(*_FOLDING, further)[:, None])
        return np.asarray(found * self.free[:, None])


class Unfolded:
    """Keeps the hinges from folding in the `tested` poses.

    A hinge's angle gives no useful gradient once a triangle has flipped. So the rows ask its corners to move more like
    their neighbours, which is convex, and in the limit restores the rest shape.
    """

    def __init__(self, hinges: Hinges, tested: Bools, flattening: Floats) -> None:
        """`flattening` has the (nodes, poses) fractions of its curvature at rest that the skin is meant to lose."""
        self._flattening = flattening[:, tested]
        self.softness, self._hinges, self._poses = _SOFTNESS, hinges, np.flatnonzero(tested)
        self.rows = hinges.bending
        self.patches: Ints = np.arange(len(flattening))

    def violations(self, posed: Floats) -> Violations:
        posed = posed.take(self._poses, axis=2)
        folded = self._hinges.folded(posed)
        rows, poses = np.nonzero(folded)
        some, place = np.unique(rows, return_inverse=True)
        bends = times(self.rows[some], posed)[place, :, poses]
        bends = bends + self._flattening[rows, poses, None] * self._hinges.bends[rows]
        shortfall = _RELAXATION * folded[rows, poses] * length(bends)
        # A node has one row for each octant, so that smoothing it in one direction does not undo another.
        return Violations(rows, self._poses[poses], shortfall, -unit(bends), (bends > 0) @ (1, 2, 4))
