"""The proportions that tell a realistic head from a drawn one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..geometry.vectors import length
from .frame import FORWARD, LEFT, UP
from .skin import Skin

_BAND = 0.08  # the profile is read this far to either side of the midline, in face sizes
_FACE_REACH = 2  # in face sizes from the mouth
_BRIDGE = 0.2  # the nose's bridge is this near the eyes' level, as a fraction of their height above the lips


@dataclass(frozen=True)
class Proportions:
    """In face sizes.

    eye_height, eye_width, mouth_width: of the openings.
    nose:       how far the middle of the face stands out from the line between the lips and the bridge of the nose.
    mouth_arch: how far the middle of the lips is in front of their corners.
    """

    eye_height: float
    eye_width: float
    mouth_width: float
    nose: float
    mouth_arch: float

    @classmethod
    def of(cls, skin: Skin) -> Proportions:
        eyes, lips = list(skin.eyes.values()), skin.mouth.centre
        level = float(np.mean([eye.centre[UP] for eye in eyes]))
        in_band = np.abs(skin.points[:, LEFT]) < _BAND
        middle = skin.points[in_band & ~skin.inside & (length(skin.points) < _FACE_REACH)]
        middle = np.vstack([middle, lips])
        rise = (middle[:, UP] - lips[UP]) / max(level - lips[UP], 1e-6)
        bridge = middle[np.abs(rise - 1) < _BRIDGE, FORWARD].max(initial=eyes[0].centre[FORWARD])
        out = middle[:, FORWARD] - (lips[FORWARD] + rise * (bridge - lips[FORWARD]))
        return cls(
            max(eye.height for eye in eyes),
            max(eye.width for eye in eyes),
            skin.mouth.width,
            float(out[(rise >= 0) & (rise < 1)].max()),
            float(lips[FORWARD]),
        )
