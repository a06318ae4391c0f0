"""Which keys, left at some value, are the shape of a character rather than a passing expression."""

from __future__ import annotations

import re
from functools import cache

from .platforms import platform_sets
from .spellings import arkit_name, plain_spelling

_BLINKS_AND_VISEMES = re.compile(r"blink|wink|eyes?close|viseme|^vrc|fcl(all|brw|eye|mth)")


@cache
def _platform_spellings() -> frozenset[str]:
    return frozenset(plain_spelling(name) for platform in platform_sets().values() for name in platform.keys)


def can_stand(name: str) -> bool:
    """False for the names of what trackers, lip sync and platforms play."""
    plain = plain_spelling(name)
    return not (arkit_name(name) or plain in _platform_spellings() or _BLINKS_AND_VISEMES.search(plain))
