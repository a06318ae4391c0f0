"""Keys such as ARKit's mouthClose, which look broken alone and are only ever added to an open jaw."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..anatomy.closure import crosses_lips
from ..anatomy.head import Head
from ..geometry.vectors import length
from ..model.arrays import Floats

COMPANION_WEIGHTS = 1.0, 0.7  # at which the two are mixed: a chin that is clear at the end can be cut on the way
_UNDONE = 0.35  # the share of that crossing which a companion may leave


def find_companions(source: Head, keys: Mapping[str, Floats]) -> dict[str, str | None]:
    """Each key that crosses the source's lips, with the key that best undoes that, if one does."""
    mouth, names = source.skin.mouth, list(keys)
    rim = source.originals[source.skin.vertices[mouth.rim]]
    on_rim = np.array([np.asarray(offsets)[rim] for offsets in keys.values()]) @ source.frame.inward
    parting = mouth.shares @ mouth.gap_rows @ on_rim
    found: dict[str, str | None] = {}
    for key in np.flatnonzero(crosses_lips(mouth, on_rim.transpose(1, 2, 0))):
        left = np.nan_to_num(length(parting + parting[key]), nan=np.inf)
        found[names[key]] = names[left.argmin()] if left.min() < _UNDONE * length(parting[key]) else None
    return found
