"""Folds of more than a right angle in a head's outer skin, which shade as dark spots."""

from __future__ import annotations

import numpy as np

from ..anatomy.head import Head
from ..geometry import mesh
from ..geometry.vectors import cross, dot, length, mask_of, unit
from ..model.arrays import Floats, Ints

_FACE_REACH = 1.5  # in face sizes over the skin from the nearest lid or lip
_FOLDED = np.pi / 2  # further bend of an edge, in radians


class Creases:
    """The edges between two triangles of the face."""

    def __init__(self, head: Head) -> None:
        skin = head.skin
        chosen, triangles = mesh.submesh(skin.triangles, ~skin.inside & (skin.depth < _FACE_REACH))
        start, end = mesh.half_edges(triangles)
        tip = triangles[:, [2, 0, 1]].ravel()
        code = np.minimum(start, end).astype(np.int64) * len(chosen) + np.maximum(start, end)
        order = np.argsort(code)
        shared = np.flatnonzero(code[order[1:]] == code[order[:-1]])
        first, second = order[shared], order[shared + 1]
        # (4, k): each edge's two ends, and the tips of its two triangles.
        self._corners = skin.vertices[chosen][np.stack([start[first], end[first], tip[first], tip[second]])]
        self._points = head.points.astype(np.float32)
        corners = self._points[self._corners]
        self._at_rest = _bends(corners)
        self._percent = 100 * length(corners[0] - corners[1]) / skin.mouth.width

    def folded(self, motion: Floats) -> tuple[float, Ints]:
        """The length of the edges that the head's `motion` folds, in % of the mouth's width, and their vertices."""
        moved = mask_of(np.flatnonzero(dot(motion, motion)), len(motion))
        among = np.flatnonzero(moved[self._corners[0]] | moved[self._corners[1]])
        corners = (self._points + motion).take(self._corners.take(among, axis=1), axis=0)
        folded = among[_bends(corners) - self._at_rest[among] > _FOLDED]
        return float(self._percent[folded].sum()), self._corners[:2, folded].ravel()


def _bends(corners: Floats) -> Floats:
    """In radians, however the triangles are wound."""
    edge, one, other = corners[1:] - corners[0]
    return np.asarray(np.arccos(-dot(unit(cross(edge, one)), unit(cross(edge, other))).clip(-1, 1)))
