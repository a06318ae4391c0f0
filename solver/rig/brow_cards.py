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

_REACH = 0.35  # in face sizes
_UNDER_CARD = 0.05  # in face sizes: skin this near takes all of a card's motion
_SOFTENING = 0.02  # in face sizes, added to the distances that weight the cards' points
_ABOVE_LIDS, _FOREHEAD = 0.15, 1  # in face sizes over the skin: the motion is whole, and it ends
_SLIDING = 0.7  # the share of the cards' motion that the skin under them must lack
_SAMPLES, _NEAREST = 200, 4


class BrowCards:
    """Hands the cards' motion to the skin under them, from where it reaches any kind of brow."""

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
        share = smoothstep(_REACH, _UNDER_CARD, apart[:, 0]) * smoothstep(0, _ABOVE_LIDS, skin.depth[forehead])
        self._forehead = head.originals[skin.vertices[forehead]]
        self._spread = mesh.weighted_rows(near, weights * (share / weights.sum(axis=1))[:, None], len(self._under))

    def pressed_in(self, offsets: Floats) -> Floats:
        """`offsets`, with the skin moved too in a key whose cards slide over still skin."""
        if len(self._probe.points) < _NEAREST or (cards := self._probe.read(offsets)) is None:
            return offsets
        own = cards - offsets[self._under] @ self._frame.inward
        if np.linalg.norm(own) > _SLIDING * np.linalg.norm(cards) and length(own).max() < _REACH:
            offsets = offsets.copy()
            offsets[self._forehead] += self._spread @ own @ self._frame.outward
        return offsets
