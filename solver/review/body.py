"""Whether a key keeps to the face, and keeps its seams shut. A mix of keys that do, does too."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..geometry.vectors import length, mask_of, smoothstep
from ..model.arrays import Bools, Floats
from ..model.result import Motion
from .faults import Fault
from .poses import Finding
from .stage import Stage

# In % of the face's size, of which 1 is about 0.7 mm on a person.
_MOST_DRIFT, _MOST_AT_THROAT = 0.6, 10.0
_MOST_TEAR = 0.6
# In face sizes from the nearest lid or lip: from the throat and the ears, to the chest and the back of the skull.
_NEAR, _FAR = 1.7, 2.6
_MOSTLY_FAR = 0.5  # the share of a piece's points beyond `_NEAR` from which it is worn


def allowed_drift(from_rims: Floats) -> Floats:
    """Per point, in % of the face's size. A wide jaw pulls on the neck, less and less further down."""
    return np.where(from_rims < _NEAR, np.inf, _MOST_DRIFT + _MOST_AT_THROAT * smoothstep(_FAR, _NEAR, from_rims))


class Body:
    """Its findings are at the face's own vertices, as a body reaches beyond the head and twins are one point in it."""

    def __init__(self, stage: Stage, hidden: Bools) -> None:
        """`hidden` are the triangles of the eyes and in the mouth."""
        head, count, from_rims = stage.head, len(stage.points), stage.from_rims
        self._head, self._count = head, len(stage.point_of)
        is_skin = mask_of(head.skin.vertices, count)
        allowed = allowed_drift(from_rims)
        # A collar comes up to the chin, but it is clothing all the same.
        is_far = np.bincount(head.island, from_rims > _NEAR) > _MOSTLY_FAR * np.bincount(head.island)
        worn = is_far[head.island] & ~is_skin
        allowed[worn], allowed[stage.points_of(hidden)] = _MOST_DRIFT, np.inf
        # The last entry is for the vertices that the head does not have.
        self._allowed, self._is_part = (
            np.r_[allowed, _MOST_DRIFT][stage.point_of],
            np.r_[~is_skin, False][stage.point_of],
        )
        on_seam = mask_of(head.skin.vertices[~head.skin.inside & (head.skin.depth > 0)], count)[head.welded]
        twins = np.array([head.vertices, head.originals[head.welded]])
        self._twins = twins[:, on_seam & (twins[0] != twins[1])]

    def inspect(self, key: Motion, may_reach_far: bool) -> Iterator[Finding]:
        percent = 100 / self._head.frame.size
        if not may_reach_far and len(key.vertices):
            excess = percent * length(key.offsets) / self._allowed[key.vertices]
            drifting = key.vertices[excess > 1]
            fault = Fault.PART_DRIFTS if self._is_part[drifting].any() else Fault.SKIN_DRIFTS
            yield Finding(fault, float(excess.max()), 1, drifting)
        if self._twins.size:
            one, other = key.dense(self._count).take(self._twins, axis=0)
            apart = percent * length(one - other)
            yield Finding(Fault.SEAM_TEARS, float(apart.max()), _MOST_TEAR, self._twins[:, apart > _MOST_TEAR].ravel())
