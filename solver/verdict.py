"""What must be said about a transfer that did not go well."""

from __future__ import annotations

from .arrays import Floats
from .names import GROUP_PREFIX, POINT_PREFIX
from .pairing import Pairing
from .result import Motion

_POOR_FIT = 4.0  # in percent of the face's size
_SIDE_NAMES = {"L": "left", "R": "right"}


def fit_warnings(pairing: Pairing) -> tuple[str, ...]:
    warnings = []
    if pairing.fit_error > _POOR_FIT:
        warnings.append(
            f"Poor fit: the faces stay {pairing.fit_error:.0f}% of their size apart. Check the marks, "
            f"or add landmarks ({GROUP_PREFIX}{POINT_PREFIX}<name>) to both faces"
        )
    for side in pairing.proxy.skin.eyes.keys() - set(pairing.sides):
        warnings.append(f"The source has no {_SIDE_NAMES[side]} eye marked, so the target's will not blink")
    return tuple(warnings)


def reason_to_skip(pairing: Pairing, offsets: Floats, motion: Motion) -> str:
    """Why a key that does something on the source is no use on the target, or nothing."""
    return ""
