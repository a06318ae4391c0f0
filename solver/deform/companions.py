"""Keys such as ARKit's mouthClose, which look broken alone and are only ever added to an open jaw."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..anatomy.frame import UP
from ..anatomy.head import Head
from ..geometry.vectors import length
from ..model.arrays import Floats

_CROSSED = 0.2  # in mouth widths: lips that pass through each other by more than this need an open jaw
COMPANION_WEIGHTS = 1.0, 0.7  # at which the two are mixed: a chin that is clear at the end can be cut on the way
_UNDONE = 0.35  # the share of that crossing which a companion may leave


def find_companions(source: Head, keys: Mapping[str, Floats]) -> dict[str, str | None]:
    """Each key that crosses the source's lips, with the key that best undoes that, if one does."""
    mouth, names = source.skin.mouth, list(keys)
    rim, mean_gap = source.originals[source.skin.vertices[mouth.rim]], mouth.shares @ mouth.gap_rows / mouth.width
    parting = mean_gap @ np.array([np.asarray(offsets)[rim] for offsets in keys.values()]) @ source.frame.inward
    found: dict[str, str | None] = {}
    for key in np.flatnonzero(mean_gap @ mouth.points[:, UP] + parting[:, UP] < -_CROSSED):
        left = np.nan_to_num(length(parting + parting[key]), nan=np.inf)
        found[names[key]] = names[left.argmin()] if left.min() < _UNDONE * length(parting[key]) else None
    return found
