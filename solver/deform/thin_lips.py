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
_THIN = 0.1, 0.05  # The correction fades in as a lip's thickness falls through this. A person's lip is thicker.
_LIPS_APART = 0.15  # This is added to the search distance between the lips, so that neither matches the other.
# The correction also fades in as thickness over depth falls through this range, which leaves out the lip's edge.
_FOLDED_BACK = 0.5, 0.35
_UNLIKE = 0.5, 0.0  # It fades in as `likeness` falls through this range, so a lip like the source's is left alone.


class ThinLips:
    """Gives the lining of a thin wall the motion of the skin over it, in place of that of the source's lining."""

    def __init__(self, fit: Correspondence, hardness: Floats) -> None:
        """`hardness` is (nodes,). Hard lining is left to the skull and the jaw."""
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
        blend = free[nodes] * smoothstep(*_THIN, thickness) * smoothstep(*_FOLDED_BACK, thickness / proxy.depth[nodes])
        blend *= smoothstep(*_UNLIKE, np.maximum(fit.likeness[nodes], fit.likeness[outer[over]].max(axis=1)))
        self._nodes = nodes[blend > 0]
        self._to_skin = sparse.csr_matrix(sparse.diags(blend) @ to_skin, dtype=np.float32)[blend > 0]

    def follow(self, motion: Floats) -> None:
        motion[self._nodes] += times(self._to_skin, motion)
