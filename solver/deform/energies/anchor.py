"""The anchor term ties each node to the guess. Gradients alone would leave the head free to drift."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...geometry.vectors import length, smoothstep
from ...matching.correspondence import Correspondence
from ...model.arrays import Floats

_REACH = 0.3  # In face sizes. A correction spreads about this far.
# Brows are anchored firmly, so they move as far as the source's. So is skin past a lid's end, so it is not dragged.
_BROW_FIRMNESS = 100  # Their weight is this many times that of other skin.
_BROW_RADII = 0.45, 0.1, 0.5  # In face sizes.
_BROW_CORE = 0.3  # The weight is full within this fraction of the radii.


def anchor_weights(fit: Correspondence, source_brows: Iterable[Floats], beyond_lids: Floats | float) -> Floats:
    """Return the (nodes,) weights of the squared correction. `beyond_lids` is 1 on the nodes past a lid's end."""
    firmness = np.ones(len(fit.places)) + _BROW_FIRMNESS * beyond_lids
    for brow in source_brows:
        on_brow = smoothstep(1, _BROW_CORE, length((fit.places - brow) / _BROW_RADII))
        firmness += _BROW_FIRMNESS * on_brow * ~fit.proxy.inside
    return np.asarray(firmness * fit.proxy.areas / _REACH**2)
