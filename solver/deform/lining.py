"""The inside of a mouth whose teeth are joined to the skin, or that the source has nothing to match."""

from __future__ import annotations

import numpy as np

from ..geometry.rigid import Rigid
from ..geometry.vectors import put_rows
from ..matching.pairing import Pairing
from ..model.arrays import Floats


class Lining:
    """Lets the hard lining ride the skull and the jaw, instead of bending as the source's does."""

    def __init__(self, pairing: Pairing) -> None:
        proxy, skin = pairing.proxy, pairing.proxy.skin
        rides = (pairing.hardness * pairing.target.parts.mouth.jaw[skin.vertices])[:, None]
        self._nodes = np.flatnonzero(pairing.hardness[proxy.nodes])
        hard = proxy.nodes[self._nodes]
        self._at_nodes = 1 - pairing.hardness[hard, None], rides[hard], skin.points[hard]
        self._vertices = np.flatnonzero(rides)
        self._rides, self._points = rides[self._vertices], skin.points[self._vertices]

    def on_nodes(self, motion: Floats, jaw: Rigid | None) -> None:
        soft, rides, points = self._at_nodes
        motion[self._nodes] = motion[self._nodes] * soft + (rides * jaw.offsets(points) if jaw else 0)

    def on_skin(self, motion: Floats, jaw: Rigid | None) -> None:
        """Add the jaw's share to `motion`, which has only the soft share so far."""
        if jaw:
            put_rows(motion, self._vertices, motion[self._vertices] + self._rides * jaw.offsets(self._points))
