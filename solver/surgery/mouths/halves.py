"""Splits a loose piece that lies across the mouth into a half for each lip. The halves keep its paint and its keys."""

from __future__ import annotations

import numpy as np

from ...anatomy.frame import UP
from ...model.arrays import Bools, Floats
from ...model.face import Face
from ...model.names import Role
from ..opened import picks
from ..paint import Paint
from ..patch import Patch
from ..pieces import OWN_PAINT, NewPiece
from ..surface import Surface


def halves(
    face: Face, surface: Surface, paint: Paint, piece: Bools, height: Floats, gap: float
) -> tuple[NewPiece, Floats]:
    """Split the face's triangles `piece` where the `height` of the surface's points is 0.

    Return the halves, which are `gap` apart or overlap if that is negative, and the (k, 3) points of the cut.
    """
    patch = Patch(surface.points, surface.point_of, face.triangles, piece, paint, np.zeros_like(surface.points))
    patch.is_pinned[:] = True
    height = patch.cut(height)
    is_below, seam = height[patch.welded].sum(axis=1) < 0, np.intersect1d(np.flatnonzero(height == 0), patch.welded)
    patch.detach(seam, is_below)
    vertices, corner, triangles = np.unique(patch.triangles.ravel(), return_index=True, return_inverse=True)
    shifts = np.outer(np.where(is_below[corner // 3], -1, 1), gap / 2 * np.eye(3)[UP])
    both = NewPiece(
        Role.FOLLOWER,
        patch.points[patch.point_of[vertices]] + shifts,
        triangles.reshape(-1, 3),
        np.full(len(is_below), OWN_PAINT),
        patch.corners,
        patch.parents,
        patch.corners[corner] @ picks(face.triangles.ravel(), len(face.vertices)),
        keeps_shading=True,
    )
    return both, patch.points[seam]
