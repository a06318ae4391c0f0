"""Keys such as ARKit's mouthClose, which look broken alone and are only ever added to an open jaw."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..anatomy.closure import crosses_lips
from ..anatomy.head import Head
from ..geometry.vectors import length
from ..model.arrays import Floats

COMPANION_WEIGHTS = 1.0, 0.7  # The pair is tested at both weights, since the chin can be cut on the way.
_UNDONE = 0.35  # A companion leaves less than this fraction of the lips' crossing.


def find_companions(source: Head, keys: Mapping[str, Floats]) -> dict[str, str | None]:
    """Map each key that crosses the source's lips to the key that best undoes the crossing, or to None."""
    mouth, names = source.skin.mouth, list(keys)
    rim = source.originals[source.skin.vertices[mouth.rim]]
    on_rim = np.array([np.asarray(offsets)[rim] for offsets in keys.values()]) @ source.frame.inward
    parting = mouth.weights @ mouth.gap_rows @ on_rim
    found: dict[str, str | None] = {}
    for key in np.flatnonzero(crosses_lips(mouth, on_rim.transpose(1, 2, 0))):
        left = np.nan_to_num(length(parting + parting[key]), nan=np.inf)
        found[names[key]] = names[left.argmin()] if left.min() < _UNDONE * length(parting[key]) else None
    return found
