"""The Laplacian term ties each moving node to the mean of its neighbours.

It acts on motion, so the face does not shrink. With B the Laplacian, g the guess and x the rest shape, it asks for

    B u = certainty B g - flattening B x.

So the source's creases are kept where the match is certain, and a closing upper lid loses its curvature at rest, which
opens a double fold. A lid that rotates over a large eye (`sliding`) takes the smoothed curvature of the guess instead.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.fields import times
from ...matching.correspondence import Correspondence
from ...model.arrays import Floats
from ..squares import Squares

_WEIGHT = 4.0  # This weighs a node. An edge of the skin weighs about 1.
_LID_WEIGHT = 15.0  # This is added on an upper lid, which stretches to several times its size.


class Smoothness:
    def __init__(self, fit: Correspondence, edges: sparse.csr_matrix, lids: Floats, weight: float) -> None:
        """`lids` is (nodes, eyes), 1 where the lid stretches."""
        bending = mesh.bending(edges)
        on_lid = lids.sum(axis=1)
        # A node whose edges were weakened, as in an eye socket, is weakened here too.
        counts = (edges @ np.ones(len(lids))) / (fit.proxy.weights @ np.ones(len(lids)) + 1e-12)
        self.squares = Squares(bending, weight * counts**2 * (_WEIGHT + _LID_WEIGHT * on_lid))
        self._over_lid = mesh.row_normalised((edges.sign() + sparse.identity(len(lids))) @ sparse.diags(on_lid))
        self._kept = (fit.certainty * (1 - on_lid)).astype(np.float32)[:, None, None]
        self._lids, self._at_rest = lids, (bending @ fit.proxy.points).astype(np.float32)[..., None]

    def rhs(self, guess: Floats, flattening: Floats, turning: Floats) -> Floats:
        """`flattening` is (eyes, keys) and `turning` (nodes, keys), both from 0 to 1."""
        bends = times(self.squares.rows, guess)
        goal = self._kept * bends - (self._lids @ flattening)[:, None] * self._at_rest
        if len(keys := np.flatnonzero(turning.any(axis=0))):
            own = bends[..., keys] + self._at_rest
            dome = times(self._over_lid, times(self._over_lid, times(self._over_lid, own)))
            rounded = bends[..., keys] + (self._lids @ flattening[:, keys])[:, None] * (dome - own)
            goal[..., keys] += turning[:, None, keys] * (rounded - goal[..., keys])
        return self.squares.rhs(goal, guess)
