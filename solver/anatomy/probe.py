"""Reads a key's motion at a few vertices of the source."""

from __future__ import annotations

import numpy as np

from ..geometry.vectors import scattered
from ..model.arrays import Floats, Ints
from .head import Head

# In face sizes, and about a hundredth of a millimetre. Smaller offsets are a scan's noise, not motion.
STILL = 2e-4
_LEAST_MOTION = 5 * STILL


class Probe:
    """A sample of some of a head's vertices."""

    def __init__(self, head: Head, vertices: Ints, most: int = 150) -> None:
        self.vertices = scattered(vertices, head.points, most)
        self.points = head.points[self.vertices]
        self._originals, self._inward = head.originals[self.vertices], head.frame.inward

    def read(self, offsets: Floats) -> Floats | None:
        """Return the sample's (k, 3) motion in face space from the face's (n, 3) `offsets`, or None if it is still."""
        motion = offsets.take(self._originals, axis=0) @ self._inward
        return np.asarray(motion) if np.abs(motion).max(initial=0) > _LEAST_MOTION else None
