"""A target with one eye takes nothing from the source's other one."""

from __future__ import annotations

from collections.abc import Container

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats

_BLANKED, _KEPT = 0.3, 0.8  # In eye widths. The motion fades back in over this distance from the lids.
_BY_THE_RIM = 0.13  # In face sizes. Skin this near a rim is the lid or the lip itself.
# A key is only about one eye if its lids move at least the first fraction as far as the skin around them, and the
# other rims at most the second fraction as far as those lids.
_LEAST_ON_LIDS, _MOST_ELSEWHERE = 0.8, 0.4


class MissingEye:
    """Blanks the source's motion around each eye that the target lacks."""

    def __init__(self, source: Anatomy, sides: Container[str]) -> None:
        head = source.head
        kept = np.ones(len(head.points), np.float32)
        lacking = np.zeros(len(head.skin.points), bool)
        for side, eye in head.skin.eyes.items():
            if side not in sides:
                near = head.skin.nearest_to(side)
                depth = head.skin.depth[near]
                kept[head.skin.vertices[near]] = smoothstep(_BLANKED * eye.width, _KEPT * eye.width, depth)
                kept[head.skin.vertices[head.skin.insides[side]]] = 0
                lacking |= near
        self._kept = np.ones((source.count, 1), np.float32)
        self._kept[head.vertices, 0] = kept[head.welded]
        skin = head.originals[head.skin.vertices]
        by_rim = head.skin.depth < _BY_THE_RIM
        self._lids, self._around = skin[lacking & (head.skin.inside | by_rim)], skin[lacking]
        self._elsewhere = skin[~lacking & by_rim]

    def without(self, offsets: Floats) -> Floats:
        """Return the (n, 3) `offsets` without that motion. A key that only moves that eye's lids becomes empty."""
        if not len(self._lids):
            return offsets
        lids, elsewhere = (length(offsets[some]).max() for some in (self._lids, self._elsewhere))
        is_only_lids = self.works_lids(offsets) and elsewhere < _MOST_ELSEWHERE * lids
        return np.zeros_like(offsets) if is_only_lids else offsets * self._kept

    def works_lids(self, offsets: Floats) -> bool:
        """Tell whether a key moves the lids themselves, and does not only drag them after a brow or a cheek."""
        return bool(length(offsets[self._lids]).max() > _LEAST_ON_LIDS * length(offsets[self._around]).max())
