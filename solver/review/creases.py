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
        self._triangles, self._beside = skin.vertices[chosen][triangles], np.array([first, second]) // 3
        self._normals, self._width = unit(mesh.area_normals(self._points, self._triangles)), skin.mouth.width

    def folded(self, motion: Floats) -> tuple[float, Ints, Floats]:
        """Return the length of the k edges that (points, 3) `motion` folds, in % of the mouth's width.

        It also returns their (2, k) ends, and how much of that length each shows, if it is in view.
        """
        is_moved, posed = dot(motion, motion) != 0, self._points + motion
        # An edge can only fold if a triangle beside it turns by half of that angle, which few do.
        moved = np.flatnonzero(mesh.touching(is_moved, self._triangles))
        normals = mesh.area_normals(posed, self._triangles.take(moved, axis=0))
        turned = moved[dot(normals, self._normals.take(moved, axis=0)) <= np.cos(_FOLDED / 2) * length(normals)]
        one, other = mask_of(turned, len(self._triangles)).take(self._beside)
        corners = self._corners.compress(one | other, axis=1)
        is_folded = _bends(posed[corners]) - _bends(self._points[corners]) > _FOLDED
        corners = corners[:, is_folded & is_moved[corners[:2]].any(axis=0)]
        edge, *tips = self._points[corners[1:]] - self._points[corners[0]]
        # A sliver that turns over, as along the edge of a cube, is a hairline that nobody sees.
        heights = np.minimum(*(length(cross(unit(edge), tip)) for tip in tips))
        showing = 100 * np.minimum(length(edge), heights / _SLIVER) / max(self._width, _SMALLEST_MOUTH)
        return float(100 * length(edge).sum() / self._width), corners[:2], showing


def _bends(corners: Floats) -> Floats:
    """Return the dihedral angles of hinges with (4, k, 3) corners, in radians, however they are wound."""
    edge, one, other = corners[1:] - corners[0]
    return np.asarray(np.arccos(-dot(unit(cross(edge, one)), unit(cross(edge, other))).clip(-1, 1)))
