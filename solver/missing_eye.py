"""A target with one eye takes nothing from the source's other one."""

from __future__ import annotations

import numpy as np

from .arrays import Floats, length, smoothstep
from .pairing import Pairing


class MissingEye:
    """Blanks the source's motion around each eye that the target lacks."""

    def __init__(self, pairing: Pairing) -> None:
        head = pairing.source.head
        kept = np.ones(len(head.points), np.float32)
        for side, eye in head.skin.eyes.items():
            if side not in pairing.sides:
                near = head.skin.nearest_to(side)
                kept[head.skin.vertices[near]] = smoothstep(0.3 * eye.width, 0.8 * eye.width, head.skin.depth[near])
                kept[head.skin.vertices[head.skin.insides[side]]] = 0
        self._kept = np.ones((pairing.source.count, 1), np.float32)
        self._kept[head.vertices, 0] = kept[head.welded]
        self._skin = head.originals[head.skin.vertices]
        self._is_needed = bool((kept < 1).any())

    def without(self, offsets: Floats) -> Floats:
        """`offsets` less that motion. A key that is all about that eye comes back empty."""
        if not self._is_needed:
            return offsets
        kept = offsets * self._kept
        is_that_eyes = length(kept[self._skin]).max() < 0.3 * length(offsets[self._skin]).max()
        return np.zeros_like(offsets) if is_that_eyes else kept
