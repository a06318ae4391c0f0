"""Locates the head of a standing figure, so that its hands, feet and clothes need not be searched."""

from __future__ import annotations

import numpy as np

from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from ..model.face import Face

# Both lengths are multiples of the figure's depth from front to back.
# A standing figure is taller than this. A head or a bust is not.
_LEAST_HEIGHT = 2.5
# The head and shoulders lie within this distance of the figure's highest vertex.
_BUST_RADIUS = 1.5


def within_bust(face: Face) -> Floats | None:
    """Return how far each vertex is inside a sphere around the head and shoulders, or None for no standing figure."""
    if face.evidence.up is None:
        return None
    up = unit(np.asarray(face.evidence.up, float))
    heights = face.vertices @ up
    horizontal = face.vertices - np.outer(heights, up)
    depth = np.ptp(horizontal @ np.linalg.eigh(np.cov(horizontal.T))[1][:, 1])
    if not np.ptp(heights) > _LEAST_HEIGHT * depth > 0:
        return None
    return np.asarray(_BUST_RADIUS * depth - length(face.vertices - face.vertices[heights.argmax()]))
