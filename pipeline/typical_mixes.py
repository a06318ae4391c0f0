"""The sums of ARKit keys that face trackers and lip sync send, from `presets/mixes.json`."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import cache

from . import PRESETS
from .names.platforms import Recipe, by_plain_spelling, ingredients

FILE = PRESETS / "mixes.json"


@cache
def _arkit_mixes() -> list[Recipe]:
    """Return the mixes of the file, in which a name without a side stands for both."""
    return list(json.loads(FILE.read_bytes()).values())


def typical_mixes(key_names: Iterable[str]) -> list[Recipe]:
    """Return the mixes in a source's spelling, without the keys that it lacks. Each has at least two keys."""
    by_spelling = by_plain_spelling(list(key_names))
    mixes = [
        {key: weight for name, weight in mix.items() for key in ingredients(name, by_spelling)}
        for mix in _arkit_mixes()
    ]
    return [mix for mix in mixes if len(mix) > 1]
