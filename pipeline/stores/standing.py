"""Finds the standing keys: those that are left at some value to shape the character, and are not an expression."""

from __future__ import annotations

import re
from collections.abc import Collection
from functools import cache

from ..names.meanings import meaning_of
from ..names.platforms import platform_sets
from ..names.spellings import arkit_name, plain_spelling
from .ledger import Ledger
from .store import StoredMesh

_BLINKS_AND_VISEMES = re.compile(r"blink|wink|eyes?close|viseme|^vrc|fcl(all|brw|eye|mth)")
# A blink whose slider is below this value is a sleepy look. Above it, the eyes were left shut.
_MOST_SLEEPY = 0.75


@cache
def _platform_spellings() -> frozenset[str]:
    return frozenset(plain_spelling(name) for platform in platform_sets().values() for name in platform.keys)


def can_stand(name: str) -> bool:
    """Tell whether a key of this name may be part of the rest shape. Keys that trackers or lip sync play may not."""
    plain = plain_spelling(name)
    return not (arkit_name(name) or plain in _platform_spellings() or _BLINKS_AND_VISEMES.search(plain))


def is_own_blink(name: str) -> bool:
    """Tell whether the name is that of a blink which no face tracker sets."""
    return (meaning_of(name) or "").startswith("blink")


def standing_keys(mesh: StoredMesh, expressions: Collection[str] = ()) -> dict[str, float]:
    """Return the keys that are part of the mesh's rest shape, such as a character generator's, with their values.

    Left out are the `expressions`, others that are known by name, keys from a transfer, animated keys, and keys that
    any of these drives. A partly closed blink is included, because the new blink will be added to it.
    """
    values = {name: state.value for name in mesh.key_names() if (state := mesh.key_state(name)) and state.value}

    def may_stand(name: str) -> bool:
        is_sleepy = is_own_blink(name) and 0 < values.get(name, 0) < _MOST_SLEEPY
        return (is_sleepy or can_stand(name)) and name not in expressions and not mesh.is_animated(name)

    names = list(filter(may_stand, values))
    transferred = Ledger(mesh).entries if names else {}
    return {
        name: values[name]
        for name in names
        if all(may_stand(key) and key not in transferred for key in (name, *mesh.driving_keys(name)))
    }
