"""The meanings that a character's own key can have, and the names that show them. Needs no numpy.

A meaning is an ARKit key, or an entry of `presets/meanings.json`. An entry has the usual `mix` of ARKit keys, a
pattern for the plain spellings of its `names`, and under `or` a mix of other meanings that can replace it.
"""

from __future__ import annotations

import json
import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from .. import PRESETS
from .platforms import Recipe, platform_sets
from .spellings import ARKIT_NAMES, arkit_name, plain_spelling

FILE = PRESETS / "meanings.json"
# The artist chooses this meaning for a key that must not be used as an example.
LEFT_OUT = "none"
VOWELS = ("aa", "oh", "ee", "ou", "ih")  # The most open vowel comes first.
SMILING_EYES = ("smilingEyes", "smilingEyeLeft", "smilingEyeRight", "happy")  # These shut the eyes in an arch.
# These are the prefixes that VRChat, Oculus, VRoid and Rocketbox give to visemes.
_VISEME = r"(v|vrcv?|viseme|mouth|.*mth|aavi\d+)?"


@cache
def _entries() -> dict[str, Any]:
    return dict(json.loads(FILE.read_bytes()))


@cache
def usual_mixes() -> dict[str, Recipe]:
    """Return each meaning's mix of ARKit keys."""
    mixes = {}
    for meaning, entry in _entries().items():
        platform, _, key = entry["mix"].partition("/") if isinstance(entry["mix"], str) else ("", "", "")
        mixes[meaning] = platform_sets()[platform].keys[key] if platform else entry["mix"]
    return mixes | {name: {name: 1.0} for name in ARKIT_NAMES}


def stand_in_mix(meaning: str) -> Recipe:
    return dict(_entries().get(meaning, {}).get("or", {}))


@cache
def _pattern() -> re.Pattern[str]:
    named = (f"(?P<{meaning}>{entry['names'].format(viseme=_VISEME)})" for meaning, entry in _entries().items())
    return re.compile("|".join(named))


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> str | None:
    """Return the meaning that the name of a key or of a VRM's clip shows, if any."""
    if arkit := arkit_name(name):
        return arkit
    if name in _entries():
        return name
    name = re.sub(r"[._ ]B$", "", unicodedata.normalize("NFKC", name))  # The suffix B means both sides.
    # A dot may end a mesh's name or just separate two words, so both readings are tried.
    found = (_pattern().fullmatch(plain_spelling(spelling)) for spelling in (name, name.replace(".", "_")))
    return next((match.lastgroup for match in found if match), None)
