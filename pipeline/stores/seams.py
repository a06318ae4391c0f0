"""Tells whether two meshes meet edge to edge, as when the skin round a head's eyes is an object of its own."""

from __future__ import annotations

import numpy as np

from ...solver.model.arrays import Floats, Ints
from .store import StoredMesh

_CELLS = 2**14  # Vertices coincide if they share a cell of a grid that has this many along the mesh's longest side.
_FEWEST_TWINS = 4  # A seam joins at least this many pairs of vertices.


class SeamFinder:
    """Tests other meshes against one mesh. Only the triangles at coincident vertices are compared."""

    def __init__(self, mesh: StoredMesh) -> None:
        self._mesh, columns = mesh, np.ascontiguousarray(mesh.rest.T)
        self._low, self._size = columns.min(axis=1), float(np.ptp(columns, axis=1).max()) or 1.0
        self._cells = self._cells_of(mesh.rest)
        self._sorted = np.sort(self._cells)

    def _cells_of(self, points: Floats) -> Ints:
        """Return a number for the cell of each of the (n, 3) points, or -1 for one outside of the grid."""
        x, y, z = np.rint(((points - self._low) / self._size).clip(-1, 2).T * _CELLS).astype(np.int64)
        is_inside = (np.minimum(np.minimum(x, y), z) >= 0) & (np.maximum(np.maximum(x, y), z) <= _CELLS)
        return np.where(is_inside, (x * (_CELLS + 1) + y) * (_CELLS + 1) + z, -1)

    def meets(self, other: StoredMesh, points: Floats) -> bool:
        """Return whether a seam joins the `other` mesh, whose (n, 3) `points` are given in the first one's space."""
        cells = self._cells_of(points)
        coincides = self._sorted.take(np.searchsorted(self._sorted, cells), mode="clip") == cells
        if coincides.sum() < _FEWEST_TWINS:
            return False

        from ...solver.geometry import mesh, welding  # These load scipy.

        own = self._mesh.triangles[mesh.touching(np.isin(self._cells, cells[coincides]), self._mesh.triangles)]
        theirs = other.triangles[mesh.touching(coincides, other.triangles)] + len(self._cells)
        used, corners = np.unique(np.r_[own, theirs], return_inverse=True)
        both, triangles = np.r_[self._mesh.rest, points][used], corners.reshape(-1, 3)
        twins = used[welding.split_at_seams(both, triangles, mesh.edge_uses(triangles, len(used)))]
        is_other = twins >= len(self._cells)
        return bool((is_other[:, 0] != is_other[:, 1]).sum() >= _FEWEST_TWINS)
