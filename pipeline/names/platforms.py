"""Keys that a platform needs, as mixes of ARKit keys. Each set is a JSON file in `presets/platforms/`.

Listing the sets needs no numpy, so the panel can do it while the add-on is enabled.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from ...solver.model.errors import TransferError
from .. import PRESETS
from .spellings import best_spelled_last, plain_spelling

FOLDER = PRESETS / "platforms"
# Many sources stop at 51 keys, and VRChat plays no viseme unless it has all of them.
OPTIONAL = "tongueOut"
# GUIDES lists the masks of `mixing`, each with the source keys whose motion locates it.
SMILES, JAW = ("mouthSmileLeft", "mouthSmileRight"), ("jawOpen",)
GUIDES = {**dict.fromkeys(("left", "right", "sideways", "upright"), SMILES), "upper": JAW, "lower": JAW, "lids": ()}

# A recipe has the weight of each key in a mix.
Recipe = Mapping[str, float]


@dataclass(frozen=True)
class PlatformSet:
    """One platform's keys. `only` has the masks of the keys that are a part of their mix: see `mixing`."""

    label: str
    description: str
    keys: Mapping[str, Recipe]
    only: Mapping[str, Sequence[str]]


@cache
def platform_sets() -> dict[str, PlatformSet]:
    """Return every set, under its file's name."""
    files = {path.stem: json.loads(path.read_bytes()) for path in sorted(FOLDER.glob("*.json"))}
    sets = {}
    for name, data in files.items():
        entries = {key: dict(_looked_up(entry, files)) for key, entry in data["keys"].items()}
        only = {key: entry.pop("only") for key, entry in entries.items() if "only" in entry}
        sets[name] = PlatformSet(data["label"], data["description"], entries, only)
    return sets


def _looked_up(entry: Any, files: Mapping[str, Any]) -> Any:
    """Resolve a reference to another set's key, such as "vrchat/vrc.v_aa"."""
    if not isinstance(entry, str):
        return entry
    platform, _, key = entry.partition("/")
    return files[platform]["keys"][key]


def masks_of(platforms: Sequence[str], name: str) -> Sequence[str]:
    """Return the masks of a platform's key. A key that is its whole mix has none."""
    return next((mask for platform in platforms if (mask := platform_sets()[platform].only.get(name))), ())


def by_plain_spelling(key_names: Sequence[str]) -> dict[str, str]:
    return {plain_spelling(name): name for name in best_spelled_last(key_names)}


def ingredients(arkit_name: str, by_spelling: Mapping[str, str]) -> list[str]:
    """Return the source's key for an ARKit name, or its two halves if the source splits it by side."""
    plain = plain_spelling(arkit_name)
    for spellings in ([plain], [plain + "left", plain + "right"]):
        if all(spelling in by_spelling for spelling in spellings):
            return [by_spelling[spelling] for spelling in spellings]
    return []


def mix_recipes(platforms: Sequence[str], key_names: Sequence[str]) -> tuple[dict[str, Recipe], dict[str, str]]:
    """Return the platforms' keys as mixes of the source's keys, and the reason for each that cannot be mixed.

    A platform key that the source has itself is in neither: it is transferred as it is.
    """
    by_spelling = by_plain_spelling(key_names) if platforms else {}
    recipes: dict[str, Recipe] = {}
    unmixed: dict[str, str] = {}
    for platform in platforms:
        if platform not in platform_sets():
            raise TransferError(f'There is no platform "{platform}". Choose from {", ".join(platform_sets())}')
        for name, recipe in platform_sets()[platform].keys.items():
            if name in key_names:
                continue
            guides = [guide for mask in platform_sets()[platform].only.get(name, ()) for guide in GUIDES[mask]]
            found = {arkit_name: ingredients(arkit_name, by_spelling) for arkit_name in (*recipe, *guides)}
            optional = OPTIONAL if len(recipe) > 1 else None
            if missing := [arkit_name for arkit_name, keys in found.items() if not keys and arkit_name != optional]:
                unmixed[name] = f"it is mixed from ARKit keys that the source lacks: {', '.join(missing)}"
            else:
                recipes[name] = {key: weight for arkit_name, weight in recipe.items() for key in found[arkit_name]}
    return recipes, unmixed
