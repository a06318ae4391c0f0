"""Moves the skin that is hidden behind the lids. It is not solved for, since the source has nothing to match it."""

from __future__ import annotations

import numpy as np

from ..anatomy.frame import FORWARD
from ..deform.eye import EyeTerms
from ..geometry.fields import times, travel
from ..matching.correspondence import Correspondence
from ..model.arrays import Floats

# Skin between the moving edge and the still socket would fold forwards and show through the lid. So it is pushed back
# by up to this fraction of the edge's travel.
_TUCK = 0.3


class Socket:
    """The nodes inside one eye's socket, which are skinned to the edges of its lids."""

    def __init__(self, fit: Correspondence, eye: EyeTerms) -> None:
        rim = eye.eyelids.rim
        self._nodes, self._rim = np.flatnonzero(fit.proxy.skin.insides[eye.side][fit.proxy.nodes]), rim.nodes
        weights = np.zeros((len(fit.proxy.nodes), len(rim.nodes)), np.float32)
        weights[rim.zone] = eye.socket_weights
        self._weights, self._likeness = weights[self._nodes], fit.likeness[self._nodes, None, None]
        following = self._weights.sum(axis=1)
        tucked = _TUCK * 4 * following * (1 - following) * (1 - fit.likeness[self._nodes])
        self._tucks = (tucked / (following + 1e-9))[:, None] * self._weights
        self._back = -rim.opening.axes[FORWARD, :, None]

    def follow(self, motion: Floats, guess: Floats, turning: Floats) -> None:
        """Set the socket's rows of the (nodes, 3, keys) `motion` from the rim's.

        The socket also keeps the rest of its motion in the `guess` where it is shaped like the source's, or where the
        lid rotates over the eyeball, which `turning` gives as (nodes, keys) weights.
        """
        turning = turning[self._nodes, None]
        beyond = guess[self._nodes] - times(self._weights, guess[self._rim])
        motion[self._nodes] = times(self._weights, motion[self._rim]) + np.maximum(self._likeness, turning) * beyond
        motion[self._nodes] += (self._tucks @ travel(motion[self._rim]))[:, None] * (1 - turning) * self._back
