"""The region that the artist wants held still, with a soft edge."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ..anatomy.head import Head
from ..geometry.vectors import smoothstep
from ..model.arrays import Floats

_FEATHER = 0.25  # In face sizes. This is the width of the soft edge.
_FULLY_HELD = 0.99  # Only vertices with a higher weight than this get a soft edge.


def freedom(head: Head, protect: Floats | None) -> Floats:
    """Return the (points,) fraction of its motion that each point keeps, given the face's (n,) `protect` weights."""
    held = np.zeros(len(head.points), np.float32)
    if protect is not None:
        np.maximum.at(held, head.welded, protect[head.vertices])
    free, skin = 1 - held, head.skin
    if len(seeds := np.flatnonzero(held[skin.vertices] > _FULLY_HELD)):
        apart = csgraph.dijkstra(skin.graph, indices=seeds, min_only=True, limit=_FEATHER)
        # The soft edge narrows near lids and lips, since they must still shut.
        free[skin.vertices] *= smoothstep(0, np.minimum(_FEATHER, apart + skin.depth) + 1e-9, apart)
    return free
