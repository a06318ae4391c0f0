"""The region that the artist wants held still, with a soft edge."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ..anatomy.head import Head
from ..geometry.vectors import smoothstep
from ..model.arrays import Floats

_FEATHER = 0.25  # in face sizes
_FULLY_HELD = 0.99  # the weight from which a vertex has a soft edge round it


def freedom(head: Head, protect: Floats) -> Floats:
    """Per vertex of the head, the share of its motion that it keeps."""
    held = np.zeros(len(head.points), np.float32)
    np.maximum.at(held, head.welded, protect[head.vertices])
    free, skin = 1 - held, head.skin
    if len(seeds := np.flatnonzero(held[skin.vertices] > _FULLY_HELD)):
        apart = csgraph.dijkstra(skin.graph, indices=seeds, min_only=True, limit=_FEATHER)
        # Lids and lips close by must still shut, so the edge is made narrower before them.
        free[skin.vertices] *= smoothstep(0, np.minimum(_FEATHER, apart + skin.depth) + 1e-9, apart)
    return free
