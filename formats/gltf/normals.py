"""How a morph turns the normals that an artist authored.

Each normal is turned as the surface around it turns. A file splits a vertex wherever its UVs or material change, so
the surface is gathered from all vertices that share a place and a normal: seams stay smooth, and hard edges hard.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ...solver.geometry import mesh
from ...solver.geometry.vectors import cross, dot, length, mask_of, unit
from ...solver.model.arrays import Floats, Ints
from ...solver.model.result import Motion

# Of the typical edge. Quantised meshes round each primitive on a grid of its own.
_TWIN_DISTANCE = 0.02
# Twins whose normals differ by less than 20 degrees are on a seam, not on a hard edge.
_SMOOTH_COSINE = 0.94
_MOST_TWINS = 8
# In radians. Less changes no 8-bit pixel, and would only fill the file.
_LEAST_TURN = 2e-3


def _smooth_groups(positions: Floats, normals: Floats, triangles: Ints) -> Ints:
    count = len(positions)
    edge = np.median(length(positions[triangles[:, 0]] - positions[triangles[:, 1]])) if len(triangles) else 0
    # One search over both: a normal 20 degrees off counts as far as the greatest distance.
    reach = max(_TWIN_DISTANCE * float(edge), 1e-15)
    points = np.c_[positions / reach, normals / np.sqrt(2 - 2 * _SMOOTH_COSINE)]
    points, place = np.unique(points, axis=0, return_inverse=True)
    near = cKDTree(points, balanced_tree=False).query(points, _MOST_TWINS, distance_upper_bound=1)[1]
    first, column = np.nonzero(near < len(points))
    links = sparse.coo_matrix((np.ones(len(first), bool), (first, near[first, column])), (count, count))
    return np.asarray(csgraph.connected_components(links, directed=False)[1][place.ravel()])


class Shading:
    """A surface at rest with its unit `normals`, of which only the vertices `moving` will ever move."""

    def __init__(self, positions: Floats, normals: Floats, triangles: Ints, moving: Ints) -> None:
        # What lies outside the bounds of the motion cannot matter, and is often most of a body.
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
        """The vertices whose normals a morph changes, and their new normals."""
        posed = self._positions + motion.dense(len(self._positions))
        changed = np.flatnonzero(mesh.touching(mask_of(motion.vertices, len(posed)), self._triangles))
        areas = mesh.area_normals(posed, self._triangles.take(changed, axis=0))
        gain = self._around[:, changed] @ (areas - self._areas.take(changed, axis=0))
        rows = np.flatnonzero((dot(gain, gain) > self._least_gain)[self._group])
        group, normals = self._group[rows], self._normals.take(rows, axis=0)
        rest = self._rest.take(group, axis=0)
        before, after = unit(rest), unit(rest + gain.take(group, axis=0))
        # Rodrigues' formula. A surface that flips right over has no nearest turn, and keeps its normal.
        axis, cosine = cross(before, after), dot(before, after)
        swing = cross(axis, normals)
        change = (swing + cross(axis, swing) / np.maximum(1 + cosine, 1e-6)[:, None]) * (cosine > -0.999)[:, None]
        shows = length(change) > _LEAST_TURN
        return self._vertices[rows[shows]], (normals + change).compress(shows, axis=0)
