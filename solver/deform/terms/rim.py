"""What the eyelid and lip terms share: rows across an opening, and the skin that follows its rim."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ...geometry.vectors import length, put_rows, smoothstep
from ...matching.pairing import Pairing
from ...model.arrays import Floats

_STIFFNESS = 3000.0


class Rim:
    """An opening of the target, on its proxy. The `zone` is the nodes within `reach` of it."""

    def __init__(self, pairing: Pairing, name: str, reach: float, weight: float) -> None:
        proxy = pairing.proxy
        self.opening = opening = proxy.openings[name]
        self.nodes = proxy.cell[opening.rim]
        self.source_gaps = opening.rungs @ pairing.fit.places[self.nodes]
        self.reach, self.firmness = reach, min(weight, 1.0)

        self.zone = np.flatnonzero(proxy.skin.nearest_to(name)[proxy.nodes] & (proxy.depth < reach))
        self.depth = proxy.depth[self.zone]
        starts = np.searchsorted(self.zone, self.nodes)
        apart = csgraph.dijkstra(proxy.graph[self.zone][:, self.zone], indices=starts, limit=2 * reach)
        nearness = opening.shares / np.square(np.square(np.minimum(apart.T, 10) + 1e-6))
        self.spread = nearness / nearness.sum(axis=1, keepdims=True)  # (zone, rim)
        skirt = self.spread * smoothstep(reach, -0.3 * reach, self.depth)[:, None] / smoothstep(1, -0.3, 0)
        self._skirt = sparse.csr_matrix(skirt * (skirt > 1e-3))

        ones = np.ones(len(self.nodes))
        pick = sparse.csr_matrix((ones, (np.arange(len(ones)), self.nodes)), (len(ones), len(proxy.nodes)))
        rows = sparse.csr_matrix(opening.rungs) @ pick
        self._pull = sparse.csr_matrix(rows.T @ sparse.diags(_STIFFNESS * weight * opening.shares))
        self.matrix = self._pull @ rows

    def change(self, motion: Floats) -> Floats:
        """What motion of the nodes adds to the gap at each rim vertex."""
        return np.asarray(self.opening.rungs @ motion[self.nodes])

    def add_load(self, load: Floats, wanted: Floats, guess: Floats) -> None:
        load += self._pull @ (wanted - self.change(guess))

    def settle(self, motion: Floats, wanted: Floats, tolerance: float = 0.0) -> None:
        """Bring the gaps' change within `tolerance` of `wanted`. The side that moves more gives way more."""
        upper, rungs = self.opening.is_upper, self.opening.rungs
        at_rim = motion.take(self.nodes, axis=0)
        miss = wanted - rungs @ at_rim
        if not self.firmness or length(miss).max() <= tolerance:
            return
        travel = self.opening.shares * length(at_rim) + 1e-15
        share = travel[upper].sum() / travel.sum()
        shift = np.zeros(miss.shape)
        # Each lid's vertices go to the other's edges, which move too, so it takes a second go.
        for give in (np.where(upper, share, share - 1), np.where(upper, 0.5, -0.5)):
            left = miss - rungs @ shift
            beyond = 1 - tolerance / np.maximum(length(left), tolerance + 1e-15)
            shift += left * (give * beyond)[:, None]
        self.shift(motion, self.firmness * shift)

    def shift(self, motion: Floats, at_rim: Floats) -> None:
        """Add motion at the rim, fading out over the zone."""
        put_rows(motion, self.zone, motion.take(self.zone, axis=0) + self._skirt @ at_rim)
