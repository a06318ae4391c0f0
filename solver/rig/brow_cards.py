"""Sources whose brow keys move only the brow cards, as on most anime heads."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import UP
from ..anatomy.probe import Probe
from ..geometry import mesh
from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats

# In face sizes.
_REACH, _UNDER_CARD = 0.35, 0.05  # Skin takes a card's motion as its distance from the card falls through this range.
_SOFTENING = 0.02  # This is added to the distances in the inverse-distance weights.
_ABOVE_LIDS, _FOREHEAD = 0.15, 1  # The skin between these distances from the lids is moved fully.

_SLIDING = 0.7  # The cards slide if the skin under them lacks this fraction of their motion.
_SAMPLES, _NEAREST = 200, 4


class BrowCards:
    """Copies the cards' motion to the skin under them, from where it transfers to any kind of brow."""

    def __init__(self, source: Anatomy) -> None:
        head, skin, cards = source.head, source.head.skin, source.parts.on_skin
        eye_level = min(eye.centre[UP] for eye in skin.eyes.values())
        self._probe = Probe(head, cards[head.points[cards, UP] > eye_level], _SAMPLES)
        if len(self._probe.points) < _NEAREST:
            return
        under = skin.nearest_outer(self._probe.points)[1]
        self._under, self._frame = head.originals[skin.vertices[under]], head.frame
        forehead = skin.outer[(skin.points[skin.outer, UP] > eye_level) & (skin.depth[skin.outer] < _FOREHEAD)]
        apart, near = cKDTree(self._probe.points).query(skin.points[forehead], _NEAREST)
        weights = 1 / (apart + _SOFTENING) ** 2
        fade = smoothstep(_REACH, _UNDER_CARD, apart[:, 0]) * smoothstep(0, _ABOVE_LIDS, skin.depth[forehead])
        self._forehead = head.originals[skin.vertices[forehead]]
        self._spread = mesh.weighted_rows(near, weights * (fade / weights.sum(axis=1))[:, None], len(self._under))

    def onto_skin(self, offsets: Floats) -> Floats:
        """Return the (n, 3) `offsets`, with the skin moved too if the cards slide over still skin."""
        if len(self._probe.points) < _NEAREST or (cards := self._probe.read(offsets)) is None:
            return offsets
        own = cards - offsets[self._under] @ self._frame.inward
        if np.linalg.norm(own) > _SLIDING * np.linalg.norm(cards) and length(own).max() < _REACH:
            offsets = offsets.copy()
            offsets[self._forehead] += self._spread @ own @ self._frame.outward
        return offsets
