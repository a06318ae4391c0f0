"""The Laplacian term: each moving node is tied to the mean of its neighbours.

It acts on motion, so the face does not shrink. With B u a node's motion less its neighbours' mean, it asks for

    B u = certainty B u0 - flattening B x.

So the source's own creases are kept where the match is certain. And a closing upper lid is drawn
flattening: it loses the bends B x of its rest shape, which opens a double fold. A lid that turns over a large eye
(`sliding`) becomes a dome instead: its bends are those of the guess, evened out.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.fields import times
from ...matching.correspondence import Correspondence
from ...model.arrays import Floats
from ..squares import Squares

_WEIGHT = 4.0  # of a node, where an edge has about 1
_LID_WEIGHT = 15.0  # the same on an upper lid, which stretches to several times its size


class Smoothness:
    def __init__(self, fit: Correspondence, links: sparse.csr_matrix, lids: Floats, weight: float) -> None:
        """`lids` is (nodes, eyes), 1 where the lid stretches."""
        bending = mesh.bending(links)
        on_lid = lids.sum(axis=1)
        # A node counts as little here as its edges do in the transfer.
        counts = (links @ np.ones(len(lids))) / (fit.proxy.weights @ np.ones(len(lids)) + 1e-12)
        self.squares = Squares(bending, weight * counts**2 * (_WEIGHT + _LID_WEIGHT * on_lid))
        self._over_lid = mesh.row_normalised((links.sign() + sparse.identity(len(lids))) @ sparse.diags(on_lid))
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
