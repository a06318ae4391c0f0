"""Lets the pupil of a dot eye slide within its white, while the eye's outline stays.

The whole dot is warped sideways by one field, which is 1 on the pupil and falls to 0 at the white's edge. The white is
plain, so its stretching does not show, and layers that are stuck on each other keep their order.
"""

from __future__ import annotations

import numpy as np
from scipy.spatial import ConvexHull, cKDTree

from ..anatomy.head import Head
from ..geometry import mesh
from ..geometry.vectors import mask_of
from ..model.arrays import Floats, Ints
from ..model.colours import is_white

_LEAST_WHITE = 0.25  # A smaller white, as a fraction of the dot's area in the front view, is only a highlight.
_OUTLINE = 0.08  # In eye widths. Dark paint this near to the white's edge is the eye's outline, and not its pupil.
_MOST_ROOM = 0.7  # The pupil crosses at most this fraction of the white beside it.


class Pupil:
    """`weights` is how far each of the dot's k vertices slides with the pupil. It is 0 on a dot that has no white."""

    def __init__(self, head: Head, vertices: Ints, places: Floats) -> None:
        """`places` are the (k, 2) positions of the sorted `vertices` in the front view, in eye widths."""
        self.weights, self._normals, self._room = np.zeros(len(vertices)), np.zeros((0, 2)), np.zeros(0)
        own = np.flatnonzero(mesh.within(mask_of(vertices, len(head.points)), head.triangles))
        triangles, white = np.searchsorted(vertices, head.triangles[own]), is_white(head.hints.colours(own))
        areas = np.abs(np.linalg.det(places[triangles[:, 1:]] - places[triangles[:, :1]]))
        if areas[white].sum() <= _LEAST_WHITE * areas.sum():
            return
        sides = ConvexHull(places[np.unique(triangles[white])]).equations
        room = -(places @ sides[:, :2].T + sides[:, 2])
        inset = room.min(axis=1).clip(0)
        if len(pupil := np.unique(triangles[~white & (inset[triangles] > _OUTLINE).all(axis=1)])):
            self.weights = inset / (inset + cKDTree(places[pupil]).query(places)[0])
            self._normals, self._room = sides[:, :2], _MOST_ROOM * room[pupil].min(axis=0)

    def share(self, slide: Floats) -> float:
        """Return the fraction of a (2,) slide that the white has room for. The whole eye makes the rest."""
        towards = np.maximum(self._normals @ slide, 1e-9)
        return float((self._room / towards).min(initial=1)) if len(self._room) else 0.0
