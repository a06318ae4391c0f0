"""A beak of two loose halves, which stay rigid. Their roots lie at the mouth's corners, which hardly part.

Both ride the middle of the upper lip. The lower half also turns about a hinge in the head, just behind its root,
which hides the lower lip. The turn is linear in the gap between the lips, so the beak shuts whenever they do.
"""

from __future__ import annotations

import numpy as np

from ..anatomy.frame import FORWARD, UP
from ..anatomy.roles.lip_pieces import beak_halves
from ..anatomy.skin import Skin
from ..geometry.vectors import length
from ..model.arrays import Floats, Ints

# In mouth widths.
_ROOT = 0.4  # A half's root reaches this far ahead of the lips.
_HINGE = 0.8  # The hinge is this far behind the lips.
_GAP_PER_RADIAN = 1.5  # That half turns by one radian for this gap between the lips.


class BeakHalves:
    """`rows` are the halves among (k, 3) `points`. `drivers` are the skin's vertices in the middle of both lips."""

    def __init__(self, skin: Skin, points: Floats, island: Ints) -> None:
        mouth = skin.mouth
        local = (points - mouth.centre) / mouth.width
        self.rows = np.flatnonzero(beak_halves(mouth, points, island))
        # Only the roots tell the halves apart, since both tips may point up or down.
        is_lower = (np.bincount(island, local[:, UP] * (local[:, FORWARD] < _ROOT)) < 0)[island[self.rows], None]
        self._levers = (is_lower * (local[self.rows] + (0, 0, _HINGE)) / _GAP_PER_RADIAN).astype(np.float32)
        lips = mouth.upper, mouth.lower
        self.drivers = np.array([lip[length(skin.points[lip] - mouth.centre).argmin()] for lip in lips])

    def field(self, lips: Floats) -> Floats:
        """Take the (2, 3, keys) motion of the `drivers` to that of the rows."""
        turns = np.cross(np.eye(3)[FORWARD], (lips[1] - lips[0]).T)
        return np.asarray(lips[0] + np.cross(turns, self._levers[:, None]).transpose(0, 2, 1))
