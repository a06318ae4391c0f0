"""The Laplacian term: each node's motion is tied to the mean of its neighbours'.

It acts on motion, so the face does not shrink. What it asks for is a share of the source's own
bending: all of it where the match is certain, which keeps the creases that the source has.
"""

from __future__ import annotations

from scipy import sparse

from ...matching.pairing import Pairing
from ...model.arrays import Floats

_STIFFNESS = 4.0


class Smoothness:
    """weight |B u - trust B u0|^2, where B u is a node's motion less its neighbours' mean."""

    def __init__(self, pairing: Pairing, weight: float) -> None:
        bending = sparse.identity(len(pairing.proxy.nodes), format="csr") - pairing.proxy.neighbour_mean
        weighted = sparse.csr_matrix(bending.T * (_STIFFNESS * weight))
        self.matrix = weighted @ bending
        self._bending, self._pull = bending, weighted @ sparse.diags(pairing.trust - 1)

    def load(self, guess: Floats) -> Floats:
        load: Floats = self._pull @ (self._bending @ guess)
        return load
