"""Finds an eyeball that hangs on the skin by a vertex or two, as Merge by Distance leaves one that touched it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..geometry import mesh
from ..geometry.vectors import length, mask_of
from ..model.arrays import Floats, Ints

_REACH = 2  # An eyeball lies within this many eye widths of the middle of its lids.
_MOST_PINCHED = 0.15  # At most this fraction of its triangles are at a shared vertex. A card of lashes has more.


def pinched_triangles(points: Floats, triangles: Ints, island: Ints, eyes: Sequence[Ints]) -> Ints:
    """Return the indices of the (m, 3) `triangles` that tie a ball to the (n,) `island` of any of the `eyes`' lids."""
    is_near, on_lids = np.zeros(len(points), bool), mask_of(np.concatenate(eyes), len(points))
    for lids in eyes:
        apart = length(points - points[lids].mean(axis=0))
        is_near |= (apart < _REACH * 2 * apart[lids].max()) & (island == island[lids[0]])
    chosen = np.flatnonzero(mesh.touching(is_near, triangles))
    corners = triangles[chosen]
    sheet = mesh.sheets(corners)
    is_skin = np.bincount(sheet, mesh.touching(~is_near | on_lids, corners)) > 0
    is_pinched = ~is_skin[sheet] & mesh.touching(mask_of(corners[is_skin[sheet]], len(points)), corners)
    is_ball = np.bincount(sheet, is_pinched) < _MOST_PINCHED * np.bincount(sheet)
    return np.asarray(chosen[is_pinched & is_ball[sheet]])
