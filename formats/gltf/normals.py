"""How a morph turns the normals that an artist authored.

Each normal is turned as the surface around it turns. A file splits a vertex wherever its UVs or material change, so
the surface is gathered from all vertices that share a place and a normal: seams stay smooth, and hard edges hard.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ...solver.geometry import mesh
from ...solver.geometry.vectors import cross, dot, length, mask_of, unit
from ...solver.model.arrays import Floats, Ints
from ...solver.model.result import Motion

# Vertices this close, in median edge lengths, are twins: copies of one split vertex. The distance is not zero
# because a quantised mesh rounds each primitive on a different grid.
_TWIN_DISTANCE = 0.02
# Twins whose normals differ by less than 20 degrees are on a seam, not on a hard edge.
_SMOOTH_COSINE = 0.94
_MOST_TWINS = 8
# A normal that turns by fewer radians than this changes no 8-bit pixel, so the turn is not stored.
_LEAST_TURN = 2e-3


def _smooth_groups(positions: Floats, normals: Floats, triangles: Ints) -> Ints:
    """Return (n,) labels that are equal for vertices with nearly the same (n, 3) position and normal."""
    edge = np.median(length(positions[triangles[:, 0]] - positions[triangles[:, 1]])) if len(triangles) else 0
    # Positions and normals are scaled so that each one's limit is 1, which lets one search test both.
    reach = max(_TWIN_DISTANCE * float(edge), 1e-15)
    points = np.c_[positions / reach, normals / np.sqrt(2 - 2 * _SMOOTH_COSINE)]
    points, place = np.unique(points, axis=0, return_inverse=True)
    near = cKDTree(points, balanced_tree=False).query(points, _MOST_TWINS, distance_upper_bound=1)[1]
    first, column = np.nonzero(near < len(points))
    return mesh.components(first, near[first, column], len(positions))[place.ravel()]


class Shading:
    """A surface at rest: (n, 3) positions and unit normals, and (m, 3) triangles. Only the `moving` vertices move."""

    def __init__(self, positions: Floats, normals: Floats, triangles: Ints, moving: Ints) -> None:
        # Triangles outside the bounding box of the motion are dropped. They are often most of a body.
        reached = mask_of(moving, len(positions))
        touched = positions[mask_of(triangles[mesh.touching(reached, triangles)], len(positions))]
        if len(touched):
            margin = 0.01 * np.ptp(touched, axis=0).max()
            reached |= ((positions >= touched.min(0) - margin) & (positions <= touched.max(0) + margin)).all(axis=1)
        self._triangles = triangles[mesh.touching(reached, triangles)].astype(np.intp)
        self._vertices, own = mesh.submesh(self._triangles, mask_of(self._triangles, len(positions)))
        self._positions, self._normals = positions, normals[self._vertices]
        self._group = _smooth_groups(positions[self._vertices], self._normals, own) if len(own) else own[:, 0]
        self._around = mesh.corner_sums(self._group[own], len(self._vertices))
        self._areas = mesh.area_normals(positions, self._triangles)
        self._rest = self._around @ self._areas
        self._least_gain = dot(self._rest, self._rest) * (_LEAST_TURN / 2) ** 2

    def turned(self, motion: Motion) -> tuple[Ints, Floats]:
        """Return the (k,) vertices whose normals a morph changes, and their (k, 3) new normals."""
        posed = self._positions + motion.dense(len(self._positions))
        changed = np.flatnonzero(mesh.touching(mask_of(motion.vertices, len(posed)), self._triangles))
        areas = mesh.area_normals(posed, self._triangles.take(changed, axis=0))
        gain = self._around[:, changed] @ (areas - self._areas.take(changed, axis=0))
        rows = np.flatnonzero((dot(gain, gain) > self._least_gain)[self._group])
        group, normals = self._group[rows], self._normals.take(rows, axis=0)
        rest = self._rest.take(group, axis=0)
        before, after = unit(rest), unit(rest + gain.take(group, axis=0))
        # This is Rodrigues' formula. A surface that flips by 180 degrees has no unique axis, so it keeps its normal.
        axis, cosine = cross(before, after), dot(before, after)
        swing = cross(axis, normals)
        change = (swing + cross(axis, swing) / np.maximum(1 + cosine, 1e-6)[:, None]) * (cosine > -0.999)[:, None]
        shows = length(change) > _LEAST_TURN
        return self._vertices[rows[shows]], (normals + change).compress(shows, axis=0)
