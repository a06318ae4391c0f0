"""Sources whose brow keys move only the brow cards, as on most anime heads."""

from __future__ import annotations

import numpy as np
from scipy.spatial.distance import cdist

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import UP
from ..anatomy.probe import Probe
from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats

# In face sizes.
_REACH, _UNDER_CARD = 0.35, 0.05  # Skin takes a card's motion as its distance from the card falls through this range.
_BLUR = 0.15  # The cards' motion is averaged over this distance, or a longer brow would copy it as a wave.
_ABOVE_LIDS, _FOREHEAD = 0.15, 1  # The skin between these distances from the lids is moved fully.

_SLIDING = 0.7  # The cards slide if the skin under them lacks this fraction of their motion.
_SAMPLES, _FEWEST = 200, 4


class BrowCards:
    """Copies the cards' motion to the skin under them, from where it transfers to any kind of brow."""

    def __init__(self, source: Anatomy) -> None:
        head, skin, cards = source.head, source.head.skin, source.parts.on_skin
        eye_level = min(eye.centre[UP] for eye in skin.eyes.values())
        self._probe = Probe(head, cards[head.points[cards, UP] > eye_level], _SAMPLES)
        if len(self._probe.points) < _FEWEST:
            return
        under = skin.nearest_outer(self._probe.points)[1]
        self._under, self._frame = head.originals[skin.vertices[under]], head.frame
        forehead = skin.outer[(skin.points[skin.outer, UP] > eye_level) & (skin.depth[skin.outer] < _FOREHEAD)]
        apart = cdist(skin.points[forehead], self._probe.points)
        nearest = apart.min(axis=1)
        weights = np.exp((nearest[:, None] ** 2 - apart**2) / _BLUR**2)
        fade = smoothstep(_REACH, _UNDER_CARD, nearest) * smoothstep(0, _ABOVE_LIDS, skin.depth[forehead])
        self._forehead = head.originals[skin.vertices[forehead]]
        self._spread = (weights * (fade / weights.sum(axis=1))[:, None]).astype(np.float32)

    def onto_skin(self, offsets: Floats) -> Floats:
        """Return the (n, 3) `offsets`, with the skin moved too if the cards slide over still skin."""
        if len(self._probe.points) < _FEWEST or (cards := self._probe.read(offsets)) is None:
            return offsets
        own = cards - offsets[self._under] @ self._frame.inward
        if np.linalg.norm(own) > _SLIDING * np.linalg.norm(cards) and length(own).max() < _REACH:
            offsets = offsets.copy()
            offsets[self._forehead] += self._spread @ own @ self._frame.outward
        return offsets
