"""A target with no mouth takes only the motion of the source's eyes, brows and upper cheeks."""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import UP
from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats

_BLANKED, _KEPT = 0.5, 0.9  # The motion fades in over these fractions of the height from the lips to the lower lids.
_LEAST_LEFT = 0.4  # A key is only about the mouth if less than this fraction of its largest motion is left.


class MissingMouth:
    """Blanks the motion of the source's lower face."""

    def __init__(self, source: Anatomy) -> None:
        head, lips = source.head, source.head.skin.mouth.centre[UP]
        lids = min(eye.points[:, UP].min() for eye in head.skin.eyes.values())
        self._kept = np.zeros((source.count, 1), np.float32)
        self._kept[head.vertices, 0] = smoothstep(_BLANKED, _KEPT, (head.points[:, UP] - lips) / (lids - lips))[
            head.welded
        ]

    def without(self, offsets: Floats) -> Floats:
        """Return the (n, 3) `offsets` without that motion. A key of the mouth, jaw or tongue becomes empty."""
        kept = offsets * self._kept
        return np.asarray(kept * (length(kept).max() >= _LEAST_LEFT * length(offsets).max()))
