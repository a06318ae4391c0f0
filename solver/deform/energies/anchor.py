"""Holds the head still, which gradients alone leave free to drift: each node is tied to the guess."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ...geometry.vectors import length, smoothstep
from ...matching.correspondence import Correspondence
from ...model.arrays import Floats

_REACH = 0.3  # in face sizes: a correction spreads about this far
# A brow moves as far as the source's, however low it sits, and a lid drags no skin beyond its end.
_BROW_FIRMNESS = 100  # times that of other skin
_BROW_RADII = 0.45, 0.1, 0.5  # in face sizes
_BROW_CORE = 0.3  # the share of those radii that is firm in full


def anchor_weights(fit: Correspondence, source_brows: Iterable[Floats], beyond_lids: Floats | float) -> Floats:
    """Per node, the weight of its squared correction."""
    firmness = np.ones(len(fit.places)) + _BROW_FIRMNESS * beyond_lids
    for brow in source_brows:
        on_brow = smoothstep(1, _BROW_CORE, length((fit.places - brow) / _BROW_RADII))
        firmness += _BROW_FIRMNESS * on_brow * ~fit.proxy.inside
    return np.asarray(firmness * fit.proxy.areas / _REACH**2)
