"""Detects takes whose sideways jaw and mouth are mirrored against their other keys, as Live Link Face's are."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ...solver.model.arrays import Floats

_SWAPPED = {"mouthLeft": "mouthRight", "mouthRight": "mouthLeft", "jawLeft": "jawRight", "jawRight": "jawLeft"}
# A row counts as evidence if the mouth shifts, and its corners differ, by at least these weights. Less is noise.
_LEAST_SHIFT, _LEAST_CORNER_DIFFERENCE = 0.15, 0.05
# The rows overrule the header's order if they agree this well, from 0 (evenly split) to 1 (unanimous).
_LEAST_AGREEMENT = 0.6


def with_sides_matched(curves: Mapping[str, Floats]) -> dict[str, Floats]:
    """Swap the jaw's and the mouth's sides if they are mirrored. `curves` are (n,) weights, in the columns' order."""
    agreement = _agreement(curves)
    is_mirrored = agreement < 0 if abs(agreement) >= _LEAST_AGREEMENT else _has_mirrored_header(list(curves))
    return {_SWAPPED.get(key, key) if is_mirrored else key: values for key, values in curves.items()}


def _agreement(curves: Mapping[str, Floats]) -> float:
    """Return 1 if the mouth always shifts towards the corner that pulls harder, -1 if away, and 0 if nothing shows."""
    zeros = np.zeros_like(next(iter(curves.values())))
    shift, smile, stretch = (
        curves.get(f"{stem}Left", zeros) - curves.get(f"{stem}Right", zeros)
        for stem in ("mouth", "mouthSmile", "mouthStretch")
    )
    corners = smile + stretch
    votes = (shift * corners)[(np.abs(shift) > _LEAST_SHIFT) & (np.abs(corners) > _LEAST_CORNER_DIFFERENCE)]
    return float(votes.sum() / np.abs(votes).sum()) if len(votes) else 0.0


def _has_mirrored_header(keys: list[str]) -> bool:
    """Whether the jaw's and the mouth's sides come in the opposite order to the other pairs, as in the app's header."""
    stems = (key.removesuffix("Left") for key in keys if key.endswith("Left"))
    is_left_first = {
        stem: keys.index(f"{stem}Left") < keys.index(f"{stem}Right") for stem in stems if f"{stem}Right" in keys
    }
    sideways = {is_left_first.pop(stem) for stem in ("jaw", "mouth") if stem in is_left_first}
    return bool(sideways and is_left_first) and sideways.isdisjoint(is_left_first.values())
