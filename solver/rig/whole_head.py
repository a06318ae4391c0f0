"""Keys that move, turn or scale the whole head, skull and all."""

from __future__ import annotations

import numpy as np

from ..anatomy.frame import UP, Frame
from ..anatomy.head import Head
from ..anatomy.probe import STILL, Probe
from ..geometry.vectors import length
from ..model.arrays import Floats
from ..model.face import Face


class WholeHead:
    """Splits a key into an affine motion of the skull and an expression on top of it."""

    def __init__(self, source: Face, head: Head, target: Face, frame: Frame) -> None:
        skin = head.skin
        upper = skin.outer[skin.points[skin.outer, UP] > 0.5]
        skull = upper[skin.depth[upper] >= np.quantile(skin.depth[upper], 0.8)] if len(upper) else skin.outer
        self._skin, self._skull = Probe(head, skin.vertices), Probe(head, skin.vertices[skull])
        self._faces = (source.vertices.copy(), head.frame), (target.vertices.copy(), frame)

    def split(self, offsets: Floats) -> tuple[Floats, Floats | None]:
        """The source's offsets without the skull's motion, and that motion on all of the target, if any."""
        skin = self._skin.read(offsets)
        if skin is None or (length(skin) > 10 * STILL).mean() < 0.9 or (skull := self._skull.read(offsets)) is None:
            return offsets, None
        if (length(skull) > 10 * STILL).mean() < 0.9:
            return offsets, None
        affine = np.linalg.lstsq(np.c_[self._skull.points, np.ones(len(skull))], skull, rcond=1e-3)[0]
        theirs, ours = (
            ((frame.points_in(points) @ affine[:3] + affine[3]) @ frame.outward).astype(np.float32)
            for points, frame in self._faces
        )
        return offsets - theirs, ours
