"""Finds folds of more than a right angle in a head's outer skin, which shade as dark spots."""

from __future__ import annotations

import numpy as np

from ..anatomy.head import Head
from ..geometry import mesh
from ..geometry.vectors import cross, dot, length, mask_of, unit
from ..model.arrays import Floats, Ints

_FACE_REACH = 1.5  # In face sizes. Skin is tested up to this far from the nearest lid or lip.
_SMALLEST_MOUTH = 0.7  # In face sizes, as on a person. Beside a smaller mouth, folds are no more noticeable.
_SLIVER = 0.25  # An edge shows less if a triangle beside it is lower than this fraction of the edge's length.
_FOLDED = np.pi / 2  # In radians. An edge is folded if it bends this much more than at rest.


class Creases:
    """The edges between two triangles of the face."""

    def __init__(self, head: Head) -> None:
        skin = head.skin
        chosen, triangles = mesh.submesh(skin.triangles, ~skin.inside & (skin.depth < _FACE_REACH))
        (start, end), tip = mesh.half_edges(triangles), triangles[:, [2, 0, 1]].ravel()
        first, second = mesh.hinges(triangles)
        # (4, k): each edge's two ends, and the tips of its two triangles.
        self._corners = skin.vertices[chosen][np.stack([start[first], end[first], tip[first], tip[second]])]
        self._points = head.points.astype(np.float32)
        corners = self._points[self._corners]
        self._at_rest = _bends(corners)
        edge, *tips = corners[1:] - corners[0]
        self._percent = 100 * length(edge) / skin.mouth.width
        # A sliver that turns over, as along the edge of a cube, is a hairline that nobody sees.
        heights = np.minimum(*(length(cross(unit(edge), tip)) for tip in tips))
        self._showing = 100 * np.minimum(length(edge), heights / _SLIVER) / max(skin.mouth.width, _SMALLEST_MOUTH)

    def folded(self, motion: Floats) -> tuple[float, Ints, Floats]:
        """Return the length of the k edges that (points, 3) `motion` folds, in % of the mouth's width.

        It also returns their (2, k) ends, and how much of that length each shows, if it is in view.
        """
        moved = mask_of(np.flatnonzero(dot(motion, motion)), len(motion))
        among = np.flatnonzero(moved[self._corners[0]] | moved[self._corners[1]])
        corners = (self._points + motion).take(self._corners.take(among, axis=1), axis=0)
        folded = among[_bends(corners) - self._at_rest[among] > _FOLDED]
        return float(self._percent[folded].sum()), self._corners[:2, folded], self._showing[folded]


def _bends(corners: Floats) -> Floats:
    """Return the dihedral angles of hinges with (4, k, 3) corners, in radians, however they are wound."""
    edge, one, other = corners[1:] - corners[0]
    return np.asarray(np.arccos(-dot(unit(cross(edge, one)), unit(cross(edge, other))).clip(-1, 1)))
