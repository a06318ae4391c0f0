"""What a character's own key can be taken for, and the names that say so. Needs no numpy.

A meaning is one of ARKit's keys, or an entry of `presets/meanings.json`. That has the usual `mix` of ARKit keys in it,
a pattern for the plain spellings of its `names`, and under `or` a mix of other meanings that can stand in for it.
"""

from __future__ import annotations

import json
import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from .platforms import Recipe, platform_sets
from .spellings import ARKIT_NAMES, arkit_name, plain_spelling

FILE = Path(__file__).resolve().parent.parent / "presets" / "meanings.json"
# What the artist chooses for a key that is to shape nothing.
LEFT_OUT = "none"
VOWELS = ("aa", "oh", "ee", "ou", "ih")  # the widest first
SMILING_EYES = ("smilingEyes", "smilingEyeLeft", "smilingEyeRight", "happy")  # shut, if at all, in an arch
# What VRChat, Oculus, VRoid and Rocketbox put before a sound.
_VISEME = r"(v|vrcv?|viseme|mouth|.*mth|aavi\d+)?"


@cache
def _entries() -> dict[str, Any]:
    return dict(json.loads(FILE.read_bytes()))


@cache
def usual_mixes() -> dict[str, Recipe]:
    """Every meaning, as a mix of ARKit keys."""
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
    """What the name of a key or of a VRM's clip says that it is, if anything."""
    if arkit := arkit_name(name):
        return arkit
    if name in _entries():
        return name
    name = re.sub(r"[._ ]B$", "", unicodedata.normalize("NFKC", name))  # for both sides
    # A dot ends the name of a mesh, or only parts two words.
    found = (_pattern().fullmatch(plain_spelling(spelling)) for spelling in (name, name.replace(".", "_")))
    return next((match.lastgroup for match in found if match), None)
