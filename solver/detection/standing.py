"""Where the head of a standing figure is, so that its hands, feet and clothes need not be searched."""

from __future__ import annotations

import numpy as np

from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from ..model.face import Face

# In the figure's depths, from front to back.
_TALL = 2.5  # a head alone or a bust is lower
_HEAD_AND_SHOULDERS = 1.5  # from its top


def within_bust(face: Face) -> Floats | None:
    """Per vertex, how far it is inside a ball round the head and shoulders. None if this is no standing figure."""
    if face.evidence.up is None:
        return None
    up = unit(np.asarray(face.evidence.up, float))
    heights = face.vertices @ up
    level = face.vertices - np.outer(heights, up)
    depth = np.ptp(level @ np.linalg.eigh(np.cov(level.T))[1][:, 1])
    if not np.ptp(heights) > _TALL * depth > 0:
        return None
    return np.asarray(_HEAD_AND_SHOULDERS * depth - length(face.vertices - face.vertices[heights.argmax()]))
