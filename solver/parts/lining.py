"""The inside of a mouth whose teeth are joined to the skin, or that the source has nothing to match."""

from __future__ import annotations

import numpy as np

from ..arrays import Floats, Ints, put_rows, smoothstep
from ..marks import MOUTH
from ..pairing import Pairing
from ..rigid import Rigid

# In face sizes behind the lips: the lining is soft up to the first, and hard past the second.
SOFT_DEPTH, HARD_DEPTH = 0.1, 0.28


class Lining:
    """Lets the deep lining ride the skull and the jaw, instead of bending as the source's does."""

    def __init__(self, pairing: Pairing) -> None:
        proxy, skin, theirs = pairing.proxy, pairing.proxy.skin, pairing.source.head.skin
        mouth = pairing.target.parts.mouth
        is_soft = theirs.depth[theirs.insides[MOUTH]].max(initial=0) > 0.4
        is_soft = is_soft and mouth.has_teeth and pairing.source.parts.mouth.has_teeth
        hardness = smoothstep(SOFT_DEPTH, HARD_DEPTH, skin.depth) * (skin.insides[MOUTH] & (not is_soft))
        hardness *= 1 - pairing.trust[proxy.cell]

        def share(vertices: Ints) -> tuple[Ints, Floats, Floats, Floats]:
            hard = np.flatnonzero(hardness[vertices])
            chosen = vertices[hard]
            weights = hardness[chosen, None].astype(np.float32)
            return hard, 1 - weights, weights * mouth.jaw[skin.vertices[chosen], None], skin.points[chosen]

        self._on_nodes, self._on_skin = share(proxy.nodes), share(np.arange(len(skin.points)))

    def on_nodes(self, motion: Floats, jaw: Rigid | None) -> None:
        _harden(motion, jaw, *self._on_nodes)

    def on_skin(self, motion: Floats, jaw: Rigid | None) -> None:
        _harden(motion, jaw, *self._on_skin)


def _harden(motion: Floats, jaw: Rigid | None, rows: Ints, soft: Floats, rides: Floats, points: Floats) -> None:
    if len(rows):
        kept = motion.take(rows, axis=0) * soft
        put_rows(motion, rows, kept + rides * jaw.offsets(points) if jaw else kept)
