"""Keeps the skin from folding over, which would shade as a dark spot."""

from __future__ import annotations

import numpy as np

from ...geometry import mesh
from ...geometry.fields import times
from ...geometry.vectors import length, smoothstep, unit
from ...model.arrays import Bools, Floats, Ints
from ..active_set import Violations

_FOLDING = np.radians(60), np.radians(85)  # An edge counts as folded as its added bend goes from 60 to 85 degrees.
_RELAXATION = 0.6  # A round removes this fraction of the kink in the motion at a fold.
# In face sizes. A triangle that is lower than this is unfolded no more firmly than one of this height.
_LOWEST = 0.002
_ARM = 0.02  # In face sizes. A kink is measured as the offset that it makes over this distance.
_SOFTNESS = 2e-3  # This is softer than the contacts, because a fold is the lesser fault.


class Hinges:
    """The edges between two of the (m, 3) `triangles`. `bending` has a row for each, which measures its kink."""

    def __init__(self, points: Floats, triangles: Ints) -> None:
        self.points, self._triangles = points.astype(np.float32)[..., None], triangles
        first, second = mesh.hinges(triangles)
        self.corners, self._faces = mesh.hinge_corners(triangles, first, second), (first // 3, second // 3)
        self.bending = np.float32(_ARM / _LOWEST) * mesh.kinks(points, self.corners, _LOWEST)
        self.bends = self.bending @ points
        self._winding = np.where(triangles.take(first) == triangles.take(second), -1, 1).astype(np.float32)[:, None]
        self._at_rest = np.arccos(self._cosines(self.points).clip(-1, 1))
        self._least_cosine = np.cos(np.minimum(self._at_rest + _FOLDING[0], np.pi)).astype(np.float32)

    def _cosines(self, places: Floats) -> Floats:
        a, b, c = (places.take(corner, axis=0).transpose(1, 0, 2) for corner in self._triangles.T)
        (ux, uy, uz), (vx, vy, vz) = b - a, c - a
        normals = np.array([uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx])
        normals /= np.sqrt(np.einsum("atp,atp->tp", normals, normals)) + np.float32(1e-20)
        one, other = (normals.take(faces, axis=1) for faces in self._faces)
        return np.asarray(np.einsum("ahp,ahp->hp", one, other) * self._winding)

    def folded(self, posed: Floats) -> tuple[Ints, Ints, Floats]:
        """Return the hinges that the (nodes, 3, poses) motion folds, their poses, and how fully, from 0 to 1."""
        cosines = self._cosines(self.points + posed)
        hinge, pose = np.nonzero(cosines < self._least_cosine)
        further = np.arccos(cosines[hinge, pose].clip(-1, 1)) - self._at_rest[hinge, 0]
        return hinge, pose, smoothstep(*_FOLDING, further)


class Unfolded:
    """Keeps the hinges from folding in the `tested` poses.

    A hinge's angle gives no useful gradient once a triangle has flipped. So its row asks the motion to have less of a
    kink across it, which is convex, and in the limit restores the rest shape.
    """

    def __init__(self, hinges: Hinges, tested: Bools, flattening: Floats) -> None:
        """`flattening` has the (nodes, poses) fractions of its curvature at rest that the skin is meant to lose."""
        self._flattening = flattening[:, tested]
        self.softness, self._hinges, self._poses = _SOFTNESS, hinges, np.flatnonzero(tested)
        self.rows = hinges.bending
        self.patches: Ints = np.arange(self.rows.shape[0])

    def violations(self, posed: Floats) -> Violations:
        posed = posed.take(self._poses, axis=2)
        rows, poses, folded = self._hinges.folded(posed)
        some, place = np.unique(rows, return_inverse=True)
        bends = times(self.rows[some], posed)[place, :, poses]
        flattening = self._flattening[self._hinges.corners[rows], poses[:, None]].mean(axis=1, keepdims=True)
        bends = bends + flattening * self._hinges.bends[rows]
        shortfall = _RELAXATION * folded * length(bends)
        # A hinge has one row for each octant, so that smoothing it in one direction does not undo another.
        return Violations(rows, self._poses[poses], shortfall, -unit(bends), (bends > 0) @ (1, 2, 4))
