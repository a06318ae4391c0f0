"""What is held still, with a soft edge: the artist's protected region, and hair or a hat that is joined to the skin."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ..anatomy.anatomy import Anatomy
from ..geometry.vectors import smoothstep
from ..model.arrays import Floats
from ..model.names import Role

_FEATHER = 0.25  # In face sizes. This is the width of the soft edge.
_FULLY_HELD = 0.99  # Only vertices with a higher weight than this get a soft edge.


def freedom(anatomy: Anatomy, protect: Floats | None) -> Floats:
    """Return the (points,) fraction of its motion that each point keeps, given the face's (n,) `protect` weights."""
    head, skin = anatomy.head, anatomy.head.skin
    held = np.zeros(len(head.points), np.float32)
    held[skin.vertices] = anatomy.parts.having(Role.STILL)[skin.vertices]
    if protect is not None:
        np.maximum.at(held, head.welded, protect[head.vertices])
    free = 1 - held
    if len(seeds := np.flatnonzero(held[skin.vertices] > _FULLY_HELD)):
        apart = csgraph.dijkstra(skin.graph, indices=seeds, min_only=True, limit=_FEATHER)
        # The soft edge narrows near lids and lips, since they must still shut.
        free[skin.vertices] *= smoothstep(0, np.minimum(_FEATHER, apart + skin.depth) + 1e-9, apart)
    return free
