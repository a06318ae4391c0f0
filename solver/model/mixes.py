"""Sums of keys, as a tracker or a lip sync sends them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from numbers import Real

from .errors import TransferError
from .face import Face

# Key name to weight.
Mix = Mapping[str, float]

MAX_MIXES = 500


def checked_mixes(mixes: Iterable[Mix], source: Face) -> list[Mix]:
    """Return validated copies of the mixes, without zero weights and without mixes that are then empty."""
    found: list[Mix] = []
    for mix in mixes:
        if not isinstance(mix, Mapping):
            raise TransferError(f"A mix must map key names to weights, not be {mix!r}")
        for name, weight in mix.items():
            if name not in source.keys:
                raise TransferError(f"A mix has {name!r}, and the source has no key of that name")
            if not isinstance(weight, Real) or not math.isfinite(weight):
                raise TransferError(f"The weight of {name!r} in a mix must be a finite number, not {weight!r}")
        if weights := {name: float(weight) for name, weight in mix.items() if weight}:
            found.append(weights)
        if len(found) > MAX_MIXES:
            raise TransferError(f"There are more mixes than the limit of {MAX_MIXES}")
    return found
