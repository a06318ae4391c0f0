"""Finds where the upper and lower lip share a vertex, as they do after an import that merges vertices."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import mask_of
from ..model.arrays import Ints
from .skin import Skin

_BESIDE_CORNERS = 0.2  # Lips meet anyway within this fraction of their length from a corner.
_SHORT_WAY = 0.3  # A path from lip to lip that is shorter than this many mouth widths passes no corner.


def joined_lips(skin: Skin) -> Ints:
    """Return the skin's vertices where two sheets are pinched together, on a short path from one lip to the other."""
    mouth = skin.mouth
    is_middle, reach = np.abs(mouth.along - 0.5) < 0.5 - _BESIDE_CORNERS, _SHORT_WAY * mouth.width
    lips = [mouth.rim[is_middle & is_lip] for is_lip in (mouth.is_upper, ~mouth.is_upper)]
    if not all(map(len, lips)):
        return np.empty(0, int)
    upper, lower = (csgraph.dijkstra(skin.graph, indices=lip, min_only=True, limit=reach) for lip in lips)
    between = np.flatnonzero(upper + lower < reach)
    around = skin.triangles[mesh.touching(mask_of(between, len(skin.points)), skin.triangles)]
    return np.intersect1d(between, _pinched(around)) if len(around) else between


def _pinched(triangles: Ints) -> Ints:
    """Return the vertices whose triangles form more than one fan."""
    start, _ = mesh.half_edges(triangles)
    one, other = mesh.hinges(triangles)
    ours, theirs = (np.c_[edge, edge - edge % 3 + (edge + 1) % 3] for edge in (one, other))
    theirs = np.where((start[one] == start[other])[:, None], theirs, theirs[:, ::-1])
    fan = mesh.components(ours.ravel(), theirs.ravel(), len(start))
    return np.flatnonzero(np.bincount(start[np.unique(fan, return_index=True)[1]]) > 1)
