"""Checks that a key moves only the face and tears no seam. If no key does, no mix does either."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.head import Head
from ..geometry.vectors import length, mask_of, smoothstep
from ..model.arrays import Bools, Floats
from ..model.result import Motion
from .faults import Fault
from .poses import Metric
from .stage import Stage

# In % of the face's size. On a person, 1% is about 0.7 mm.
_MOST_DRIFT, _MOST_AT_THROAT = 0.6, 10.0
_MOST_TEAR = 0.6
# In face sizes from the nearest lid or lip. The throat and ears are near, and the chest and back of the skull far.
_NEAR, _FAR = 1.7, 2.6
_MOSTLY_FAR = 0.5  # A piece is clothing or hair if this fraction of its points is beyond `_NEAR`.


def allowed_drift(from_rims: Floats) -> Floats:
    """Return how far points may move, in % of the face's size, given their (k,) distances from the rims."""
    return np.where(from_rims < _NEAR, np.inf, _MOST_DRIFT + _MOST_AT_THROAT * smoothstep(_FAR, _NEAR, from_rims))


class BodyCheck:
    """Its findings index the face's vertices, because the welded head lacks the body and the two sides of a seam."""

    def __init__(self, stage: Stage, whole: Head, hidden: Bools) -> None:
        """`whole` is the head in full. `hidden` marks the eyes' and the mouth's triangles."""
        head, count, from_rims = stage.head, len(stage.points), stage.from_rims
        self._head, self._count = head, len(stage.point_of)
        is_skin = mask_of(head.skin.vertices, count)
        allowed = allowed_drift(from_rims)
        # A collar comes up to the chin, but it is clothing all the same.
        is_far = np.bincount(head.island, from_rims > _NEAR) > _MOSTLY_FAR * np.bincount(head.island)
        worn = is_far[head.island] & ~is_skin
        allowed[worn], allowed[stage.points_of(hidden)] = _MOST_DRIFT, np.inf
        # The last entry is for the vertices that the head does not have.
        self._allowed = np.r_[allowed, _MOST_DRIFT][stage.point_of]
        self._is_part = np.r_[~is_skin, False][stage.point_of]
        skin = whole.skin
        on_seam = mask_of(skin.vertices[~skin.inside & (skin.depth > 0)], len(whole.points))[whole.welded]
        twins = np.array([whole.vertices, whole.originals[whole.welded]])
        self._twins = twins[:, on_seam & (twins[0] != twins[1])]

    def inspect(self, key: Motion, may_reach_far: bool) -> Iterator[Metric]:
        percent = 100 / self._head.frame.size
        if not may_reach_far and len(key.vertices):
            excess = percent * length(key.offsets) / self._allowed[key.vertices]
            drifting = key.vertices[excess > 1]
            fault = Fault.PART_DRIFTS if self._is_part[drifting].any() else Fault.SKIN_DRIFTS
            yield Metric(fault, float(excess.max()), 1, drifting)
        if self._twins.size:
            one, other = key.dense(self._count).take(self._twins, axis=0)
            apart = percent * length(one - other)
            yield Metric(Fault.SEAM_TEARS, float(apart.max()), _MOST_TEAR, self._twins[:, apart > _MOST_TEAR].ravel())
