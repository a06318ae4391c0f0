"""Keys that a platform needs, as mixes of ARKit keys. Each set is a JSON file in `presets/platforms/`.

Listing the sets needs no numpy, so the panel can do it while the add-on is enabled.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from ..solver.model.errors import TransferError
from .spellings import plain_spelling

if TYPE_CHECKING:
    from ..solver.model.arrays import Floats
    from ..solver.model.face import Face

FOLDER = Path(__file__).resolve().parent.parent / "presets" / "platforms"
# Many sources stop at 51 keys, and VRChat plays no viseme unless it has all of them.
OPTIONAL = "tongueOut"

# Key name to its weight in a mix.
Recipe = Mapping[str, float]


@dataclass(frozen=True)
class PlatformSet:
    label: str
    description: str
    keys: Mapping[str, Recipe]


@cache
def platform_sets() -> dict[str, PlatformSet]:
    """Every set, under its file's name."""
    files = {path.stem: json.loads(path.read_bytes()) for path in sorted(FOLDER.glob("*.json"))}
    return {name: PlatformSet(data["label"], data["description"], data["keys"]) for name, data in files.items()}


def _ingredients(arkit_name: str, by_spelling: Mapping[str, str]) -> list[str]:
    """The source's key for an ARKit name, or its two halves where the source splits it by side."""
    plain = plain_spelling(arkit_name)
    for spellings in ([plain], [plain + "left", plain + "right"]):
        if all(spelling in by_spelling for spelling in spellings):
            return [by_spelling[spelling] for spelling in spellings]
    return []


def mix_recipes(platforms: Sequence[str], key_names: Sequence[str]) -> tuple[dict[str, Recipe], dict[str, str]]:
    """The platforms' keys as mixes of a source's, and why the others cannot be mixed from it.

    A platform key that the source has itself is in neither: it is transferred as it is.
    """
    by_spelling = {plain_spelling(name): name for name in reversed(key_names)} if platforms else {}
    recipes: dict[str, Recipe] = {}
    unmixed: dict[str, str] = {}
    for platform in platforms:
        if platform not in platform_sets():
            raise TransferError(f'There is no platform "{platform}". Choose from {", ".join(platform_sets())}')
        for name, recipe in platform_sets()[platform].keys.items():
            if name in key_names:
                continue
            found = {arkit_name: _ingredients(arkit_name, by_spelling) for arkit_name in recipe}
            if missing := [arkit_name for arkit_name, keys in found.items() if not keys and arkit_name != OPTIONAL]:
                unmixed[name] = f"it is mixed from ARKit keys that the source lacks: {', '.join(missing)}"
            else:
                recipes[name] = {key: recipe[arkit_name] for arkit_name, keys in found.items() for key in keys}
    return recipes, unmixed


def mix_keys(recipes: Mapping[str, Recipe], face: Face) -> dict[str, Floats]:
    """Offsets of each mix. They are made on the source, so that the solver seals their lips and shuts their lids."""
    return {
        name: sum((weight * face.keys[key] for key, weight in recipe.items()), 0 * face.vertices)
        for name, recipe in recipes.items()
    }
