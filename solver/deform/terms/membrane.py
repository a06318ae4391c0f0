"""Draws an upper lid smooth as it closes, so that a double fold opens and leaves no lumps."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry.factor import factorised
from ...geometry.vectors import length, smoothstep
from ...matching.pairing import Pairing
from ...model.arrays import Floats
from .eyelids import Eyelids


class Membrane:
    """Relaxes the posed lid, between its edge and the brow, towards an evenly stretched sheet."""

    def __init__(self, pairing: Pairing, lids: Eyelids, strength: float) -> None:
        proxy, rim = pairing.proxy, lids.rim
        width, skin = rim.opening.width, proxy.skin
        supple = smoothstep(0.1, 0.7, skin.side[proxy.nodes[rim.zone]]) * ~proxy.inside[rim.zone]
        # The lid's edge keeps its thickness: it moves with the rim, as one piece.
        edge = strength * supple * smoothstep(0.12 * width, 0.06 * width, rim.depth) * (1 - pairing.likeness[rim.zone])
        self._edge, self._all_rim = rim.zone[edge > 0], rim.nodes
        self._firm, self._with_rim = rim.firmness * edge[edge > 0, None], rim.spread[edge > 0]
        supple *= smoothstep(0.06 * width, 0.15 * width, rim.depth) * smoothstep(
            lids.brow_depth, 0.5 * lids.brow_depth, rim.depth
        )
        supple *= strength * rim.firmness * (1 - pairing.likeness[rim.zone])
        self._nodes, supple = rim.zone[supple > 0.01], supple[supple > 0.01]
        self._rim, self._width, self._points = rim.nodes[rim.opening.is_upper], width, proxy.points
        self._tension = proxy.laplacian[self._nodes]
        if len(self._nodes):
            hold = proxy.areas[self._nodes] / (0.25 * width * supple) ** 2
            self._solve = factorised(self._tension[:, self._nodes] + sparse.diags(hold))

        # Folds finer than the proxy are what interpolating its nodes leaves out.
        weights = np.zeros(len(proxy.nodes))
        weights[self._nodes] = supple
        fine = np.flatnonzero(weights[proxy.cell])
        rows = pairing.interpolation[fine]
        self._fine = fine
        self._creases = (rows @ weights).clip(0, 1)[:, None] * (rows @ proxy.points - skin.points[fine])

    def tauten(self, motion: Floats, closed: float) -> float:
        """Returns how taut the lid is drawn, from 0 to 1."""
        if closed < 0.05 or not len(self._nodes):
            return 0.0
        taut = float(
            smoothstep(0.05, 0.3, length(motion[self._rim]).max() / self._width) * smoothstep(0.05, 0.8, closed)
        )
        motion[self._edge] += taut * self._firm * (self._with_rim @ motion[self._all_rim] - motion[self._edge])
        motion[self._nodes] -= taut * self._solve(self._tension @ (self._points + motion))
        return taut

    def iron(self, skin_motion: Floats, taut: float) -> None:
        """Smooth out the skin between the nodes as well."""
        if taut:
            skin_motion[self._fine] += taut * self._creases
