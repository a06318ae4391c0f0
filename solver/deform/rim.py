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

_NEAR = 0.45  # in face sizes: a lid or a lip takes no skin along from farther away
_STRETCHES = 5
_AT_CORNER = 0.02  # of the weight in the middle: a corner that is held as firmly tears at the skin around it


class ProxyRim:
    """Each node on the rim is the apex of a *virtual triangle*, whose base is the edge that faces it.

    `gaps` (rim, nodes) takes positions to those triangles' altitudes, pointing from lower to upper, and
    `sums` to the sum of the two ends. The `zone` is the nodes within `reach` of the rim, over the skin.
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
        # (stretches, rim): means over a few overlapping stretches. A force on one is smooth, and leaves no waves.
        hats = blend(np.linspace(0, 1, _STRETCHES + 2), opening.along).T[1:-1] * opening.shares
        self.stretches = hats[hats.any(axis=1)] / hats[hats.any(axis=1)].sum(axis=1, keepdims=True)
        self.source_gaps: Floats = self.gaps @ fit.places
        self.off_corners = np.sin(np.pi * opening.along).clip(_AT_CORNER)
        self.likeness = fit.likeness[self.nodes]

        self.reach = reach
        self.zone = np.flatnonzero(proxy.skin.nearest_to(name)[proxy.nodes] & (proxy.depth < reach))
        self.depth = proxy.depth[self.zone]
        self.near = smoothstep(min(reach, _NEAR), 0, self.depth).astype(np.float32)
        # The way from a node to a rim vertex is taken as to the nearest place on the rim, and then round it.
        whole = proxy.skin.openings[name]
        lengths = np.array([length(np.diff(line, axis=0)).sum() for line in whole.lines])
        corners = length(whole.lines[0][[0, -1]] - whole.lines[1][[0, -1]])
        perimeter = lengths.sum() + corners.sum()

        def round_rim(one: Opening) -> Floats:
            return np.where(one.is_upper, one.along * lengths[0], perimeter - corners[0] - one.along * lengths[1])

        place = np.zeros(len(proxy.skin.points), np.float32)
        place[whole.rim] = round_rim(whole)
        aside = np.abs(
            place[proxy.skin.nearest_rim[proxy.nodes[self.zone]], None] - round_rim(opening).astype(np.float32)
        )
        apart = np.square(np.minimum(aside, float(perimeter) - aside)) + np.square(
            self.depth[:, None].astype(np.float32)
        )
        # A lid that is a piece of its own takes nothing from the other.
        island, own = proxy.island[self.zone, None], proxy.island[self.nodes]
        is_linked = (island == own) | proxy.on_face[self.zone, None] | ~np.isin(island, own)
        nearness = opening.shares * is_linked / np.square(apart + 1e-12, dtype=float)
        # (zone, rim): hands values on the rim to the skin behind it.
        self.spread = (nearness / nearness.sum(axis=1, keepdims=True)).astype(np.float32)

    def squares(self, gap_weight: float, line_weight: float, lower_share: float) -> Squares:
        """Rows for the gaps, and then for the line along which the two sides would meet.

        While that line is held, the lower side makes `lower_share` of any change of the gap. The corners
        of a mouth are left to the skin around them.
        """
        line = self.sums / 2 + (lower_share - 0.5) * self.gaps
        taper = np.ones(len(self.nodes)) if self._is_eye else self.off_corners
        weights = np.r_[gap_weight * taper, line_weight * taper**2] * np.tile(self.opening.shares, 2)
        return Squares(sparse.vstack([self.gaps, line]), weights)

    def evened(self, motion: Floats) -> Floats:
        """(rim, keys) amounts of motion. A lid moves as one up to its corners, where one side of a mouth can stay."""
        return np.maximum(motion, self.mean(motion)) if self._is_eye else motion

    def change(self, field: Floats) -> Floats:
        """What the motion of the nodes adds to each gap."""
        return times(self.gaps, field)

    def mean(self, values: Floats) -> Floats:
        """Of (rim, ...) values, along the rim."""
        return np.asarray(np.einsum("i,i...->...", self.opening.shares, values), np.float32)
