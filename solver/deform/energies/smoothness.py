"""The Laplacian term: each moving node is tied to the mean of its neighbours.

It acts on motion, so the face does not shrink. With B u a node's motion less its neighbours' mean, it asks for

    B u = certainty B u0 - taut B x.

So the source's own creases are kept where the match is certain. And a closing upper lid is drawn
taut: it loses the bends B x of its rest shape, which opens a double fold.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.fields import times
from ...geometry.vectors import smoothstep
from ...matching.correspondence import Correspondence
from ...model.arrays import Floats
from ..rim import Rim
from ..squares import Squares

_WEIGHT = 4.0  # of a node, where an edge has about 1
_LID_WEIGHT = 15.0  # the same on an upper lid, which stretches to several times its size
_LID_EDGE = 0.015, 0.045  # in face sizes from the rim: the edge keeps its thickness, and the lid proper begins
_LID_END = 0.25, 0.6  # it ends so many of the eye's widths and heights from the rim, or else at the brow
_ABOVE_CORNERS = 0.1, 0.7  # of `Skin.side`: the lid begins, and is whole


def upper_lid(fit: Correspondence, rim: Rim, brow_depth: float) -> Floats:
    """Per node, 1 on the part of an unlike upper lid that stretches, between its edge and the brow."""
    proxy, lid = fit.proxy, np.zeros(len(fit.places), np.float32)
    end = min(brow_depth, float(np.dot(_LID_END, (rim.opening.width, rim.opening.height))))
    between = smoothstep(*_LID_EDGE, rim.depth) * smoothstep(end, end / 2, rim.depth)
    lid[rim.zone] = between * smoothstep(*_ABOVE_CORNERS, proxy.skin.side[proxy.nodes[rim.zone]])
    return np.asarray(lid * ~proxy.inside * (1 - fit.likeness), np.float32)


class Smoothness:
    def __init__(self, fit: Correspondence, links: sparse.csr_matrix, lids: Floats, weight: float) -> None:
        """`lids` is (nodes, eyes), from `upper_lid`."""
        bending = mesh.bending(links)
        on_lid = lids.sum(axis=1)
        # A node counts as little here as its edges do in the transfer.
        counts = (links @ np.ones(len(lids))) / (fit.proxy.weights @ np.ones(len(lids)) + 1e-12)
        self.squares = Squares(bending, weight * counts**2 * (_WEIGHT + _LID_WEIGHT * on_lid))
        self._kept = (fit.certainty * (1 - on_lid)).astype(np.float32)[:, None, None]
        self._lids, self._at_rest = lids, (bending @ fit.proxy.points).astype(np.float32)[..., None]

    def load(self, guess: Floats, taut: Floats) -> Floats:
        """`taut` is (eyes, keys), from 0 to 1."""
        wanted = self._kept * times(self.squares.rows, guess) - (self._lids @ taut)[:, None] * self._at_rest
        return self.squares.load(wanted, guess)
