"""Keys such as ARKit's mouthClose, which look broken alone and are only ever added to an open jaw."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..anatomy.frame import UP
from ..anatomy.head import Head
from ..model.arrays import Floats

# In mouth widths: lips that pass through each other by more than this need an open jaw.
CROSSED = 0.2


class Companions:
    """Finds, from the source's lips alone, the key that such a key is made to be added to."""

    def __init__(self, source: Head) -> None:
        mouth = source.skin.mouth
        self._rim, self._inward = source.originals[source.skin.vertices[mouth.rim]], source.frame.inward
        self._mean_gap = mouth.shares @ mouth.rungs / mouth.width
        self._at_rest = float(self._mean_gap @ mouth.points[:, UP])

    def _parting(self, offsets: Floats) -> Floats:
        return np.asarray(self._mean_gap @ np.asarray(offsets)[self._rim] @ self._inward)

    def of(self, name: str, keys: Mapping[str, Floats]) -> str | None:
        """The key that best undoes this one's crossing of the lips, if it has any and one does."""
        parting = self._parting(keys[name])
        if not self._at_rest + parting[UP] < -CROSSED:
            return None
        left = {other: np.linalg.norm(parting + self._parting(offsets)) for other, offsets in keys.items()}
        best = min(left, key=lambda other: float(left[other]))
        return best if left[best] < 0.35 * np.linalg.norm(parting) else None
