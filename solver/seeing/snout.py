"""Finds which way a snout points, from its profile. One that droops hides its lips from a level view."""

from __future__ import annotations

import numpy as np

from ..geometry.camera import Camera
from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats
from .drawing import Studio
from .network import PATCH

_RADIUS = 0.55  # The profile is read on a circle round the mouth, at this fraction of its distance from the eyes.
_SIZE = 6 * PATCH
# The circle is read at these degrees above straight back: from ahead and above, over the top, to ahead and below.
_ANGLES = np.arange(135, -136, -3)
_SNOUT = 125, 95  # A profile becomes a snout as the arc that it covers narrows over these degrees.
_DROOPS = 0, 50  # A snout's droop lies within these degrees.


def droop(studio: Studio, mouth: Floats, eyes: Floats, axes: Floats) -> float:
    """Return by how many degrees the snout points below the face's forward axis. It is 0 for a flat face.

    `mouth` is a (3,) point near the lips, and `eyes` lies between the eyes. `axes` are the face's left, up and forward.
    """
    radius = _RADIUS * float(length(eyes - mouth))
    side = studio.shoot(Camera(mouth, axes, 1.2 * radius, _SIZE).orbited(90, 0))
    circle = mouth + radius * np.c_[np.sin(np.radians(_ANGLES)), -np.cos(np.radians(_ANGLES))] @ axes[1:]
    is_covered = side.triangles[side.pixels_at(side.camera.to_view(circle)[:, :2])] >= 0
    # The first arc from the top is the snout. Any later one is a chest or a hand.
    start, stop, *_ = *np.flatnonzero(np.diff(np.r_[False, is_covered, False])), 0, len(_ANGLES)
    top, bottom = _ANGLES[[start, stop - 1]]
    return float(smoothstep(*_SNOUT, top - bottom) * np.clip((top + bottom) / 2, *_DROOPS))
