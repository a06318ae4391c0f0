"""A target with one eye takes nothing from the source's other one."""

from __future__ import annotations

from collections.abc import Container

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats


class MissingEye:
    """Blanks the source's motion around each eye that the target lacks."""

    def __init__(self, source: Anatomy, sides: Container[str]) -> None:
        head = source.head
        kept = np.ones(len(head.points), np.float32)
        lacking = np.zeros(len(head.skin.points), bool)
        for side, eye in head.skin.eyes.items():
            if side not in sides:
                near = head.skin.nearest_to(side)
                kept[head.skin.vertices[near]] = smoothstep(0.3 * eye.width, 0.8 * eye.width, head.skin.depth[near])
                kept[head.skin.vertices[head.skin.insides[side]]] = 0
                lacking |= near
        self._kept = np.ones((source.count, 1), np.float32)
        self._kept[head.vertices, 0] = kept[head.welded]
        skin = head.originals[head.skin.vertices]
        self._lids, self._around = skin[lacking & (head.skin.inside | (head.skin.depth < 0.13))], skin[lacking]
        self._elsewhere = skin[~lacking & (head.skin.depth < 0.13)]

    def without(self, offsets: Floats) -> Floats:
        """`offsets` less that motion. A key that is all about that eye's lids comes back empty."""
        if not len(self._lids):
            return offsets
        lids, around, elsewhere = (length(offsets[some]).max() for some in (self._lids, self._around, self._elsewhere))
        return np.zeros_like(offsets) if lids > 0.8 * around and elsewhere < 0.4 * lids else offsets * self._kept
