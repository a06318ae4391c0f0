"""Cartoons' lips and cheeks are often a thin wall, whose two sides must move as one or pass through each other."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.closest import closest_points
from ..geometry.fields import times
from ..geometry.vectors import length, smoothstep
from ..marks.tracing import MOUTH
from ..matching.correspondence import Correspondence
from ..model.arrays import Floats

# In face sizes.
_THIN = 0.1, 0.05  # a person's lip is thicker than the first, and a wall of the second is one piece
_LIPS_APART = 0.15  # as which the upper lip and the lower count, though they touch
# Thickness per the lining's way from the lip's edge: too much, as at the edge of any lip, and little enough.
_FOLDED_BACK = 0.5, 0.35
_UNLIKE = 0.5, 0.0  # of `likeness`, on either side: a wall that is the source's own is left to it, and one is not


class ThinLips:
    """The lining of such a wall takes the motion of the skin over it, and not that of the source's lining."""

    def __init__(self, fit: Correspondence, hardness: Floats) -> None:
        """`hardness` is per node. What is hard rides the skull or the jaw instead."""
        proxy = fit.proxy
        free = proxy.skin.lining[proxy.nodes] * (1 - hardness)
        outer = proxy.triangles[mesh.within(~proxy.inside & proxy.skin.nearest_to(MOUTH)[proxy.nodes], proxy.triangles)]
        nodes, count = np.flatnonzero(free), len(proxy.nodes)
        if not len(nodes) or not len(outer):
            self._nodes, self._to_skin = nodes[:0], sparse.csr_matrix((0, count), dtype=np.float32)
            return
        places = np.c_[proxy.points, _LIPS_APART * proxy.skin.side[proxy.nodes]]
        over, weights, _ = closest_points(places, outer, places[nodes])
        to_skin = mesh.weighted_rows(outer[over], weights, count) - sparse.identity(count, format="csr")[nodes]
        thickness = length(to_skin @ proxy.points)
        shares = free[nodes] * smoothstep(*_THIN, thickness) * smoothstep(*_FOLDED_BACK, thickness / proxy.depth[nodes])
        shares *= smoothstep(*_UNLIKE, np.maximum(fit.likeness[nodes], fit.likeness[outer[over]].max(axis=1)))
        self._nodes = nodes[shares > 0]
        self._to_skin = sparse.csr_matrix(sparse.diags(shares) @ to_skin, dtype=np.float32)[shares > 0]

    def follow(self, motion: Floats) -> None:
        motion[self._nodes] += times(self._to_skin, motion)
