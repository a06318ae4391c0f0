"""An opening on the proxy: the virtual triangles across it, and the skin around it."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..anatomy.openings import Opening
from ..geometry import mesh
from ..geometry.curves import blend
from ..geometry.fields import times
from ..geometry.vectors import length, smoothstep
from ..marks.tracing import MOUTH
from ..matching.correspondence import Correspondence
from ..model.arrays import Floats
from .squares import Squares

_NEAR = 0.45  # In face sizes. A lid or a lip drags no skin that is farther away.
_SEGMENTS = 5
_AT_CORNER = 0.02  # A corner has this fraction of the middle's weight. Holding it as firmly would tear the skin.


class ProxyRim:
    """Each node on the rim is the apex of a *virtual triangle*, whose base is the edge that faces it.

    gaps, sums: (rim, nodes) matrices that give the altitudes, from lower to upper, and the sums of their two ends.
    zone:       the nodes within `reach` of the rim, over the skin, and the far ends of long edges from its inner half.
    """

    def __init__(self, fit: Correspondence, name: str, reach: float) -> None:
        proxy = fit.proxy
        self.opening = opening = proxy.openings[name]
        self._is_eye = name != MOUTH
        self.nodes = proxy.cell[opening.rim]
        apexes = mesh.weighted_rows(self.nodes[:, None], np.ones((len(self.nodes), 1)), len(proxy.nodes))
        self.gaps = sparse.csr_matrix(sparse.csr_matrix(opening.gap_rows) @ apexes, dtype=np.float32)
        self.gaps.eliminate_zeros()
        self.sums = sparse.csr_matrix(sparse.csr_matrix(np.abs(opening.gap_rows)) @ apexes, dtype=np.float32)
        # (segments, rim): means over overlapping parts of the rim. A force on a mean is smooth and leaves no ripples.
        hats = blend(np.linspace(0, 1, _SEGMENTS + 2), opening.along).T[1:-1] * opening.weights
        self.segments = hats[hats.any(axis=1)] / hats[hats.any(axis=1)].sum(axis=1, keepdims=True)
        self.source_gaps: Floats = self.gaps @ fit.places
        self.off_corners = np.sin(np.pi * opening.along).clip(_AT_CORNER)
        self.likeness = fit.likeness[self.nodes]

        self.reach = reach
        in_reach = (proxy.depth < reach) | (proxy.weights @ (proxy.depth < reach / 2) > 0)
        self.zone = np.flatnonzero(proxy.skin.nearest_to(name)[proxy.nodes] & in_reach)
        self.depth = proxy.depth[self.zone]
        self.near = smoothstep(min(reach, _NEAR), 0, self.depth).astype(np.float32)
        # The distance from a node to a rim vertex is measured to the nearest point of the rim, and then along the rim.
        whole = proxy.skin.openings[name]
        lengths = np.array([length(np.diff(line, axis=0)).sum() for line in whole.lines])
        corners = length(whole.lines[0][[0, -1]] - whole.lines[1][[0, -1]])
        perimeter = lengths.sum() + corners.sum()

        def round_rim(one: Opening) -> Floats:
            return np.where(one.is_upper, one.along * lengths[0], perimeter - corners[0] - one.along * lengths[1])

        place = np.zeros(len(proxy.skin.points), np.float32)
        place[whole.rim] = round_rim(whole)
        nearest = place[proxy.skin.nearest_rim[proxy.nodes[self.zone]], None]
        arc, depth = np.abs(nearest - round_rim(opening).astype(np.float32)), self.depth[:, None].astype(np.float32)
        apart = np.square(np.minimum(arc, float(perimeter) - arc)) + np.square(depth)
        # A lid that is a separate island does not follow the other lid.
        island, own = proxy.island[self.zone, None], proxy.island[self.nodes]
        is_linked = (island == own) | proxy.on_face[self.zone, None] | ~np.isin(island, own)
        nearness = opening.weights * is_linked / np.square(apart + 1e-12, dtype=float)
        # (zone, rim): interpolates values on the rim over the skin around it.
        self.spread = (nearness / nearness.sum(axis=1, keepdims=True)).astype(np.float32)

    def squares(self, gap_weight: float, line_weight: float, lower_share: float) -> Squares:
        """Return the energy of the gaps, and then of the line along which the two sides would meet.

        If that line stays, the lower side makes `lower_share` of a gap's change. A mouth's corners are held weakly.
        """
        line = self.sums / 2 + (lower_share - 0.5) * self.gaps
        taper = np.ones(len(self.nodes)) if self._is_eye else self.off_corners
        weights = np.r_[gap_weight * taper, line_weight * taper**2] * np.tile(self.opening.weights, 2)
        return Squares(sparse.vstack([self.gaps, line]), weights)

    def evened(self, motion: Floats) -> Floats:
        """Raise an eye's (rim, keys) amounts to their mean, since a lid moves as one. Half a mouth may stay still."""
        return np.maximum(motion, self.mean(motion)) if self._is_eye else motion

    def change(self, field: Floats) -> Floats:
        """Return what the (nodes, 3, keys) motion adds to each gap, as (rim, 3, keys)."""
        return times(self.gaps, field)

    def mean(self, values: Floats) -> Floats:
        """Average (rim, ...) values along the rim."""
        return np.asarray(np.einsum("i,i...->...", self.opening.weights, values), np.float32)
