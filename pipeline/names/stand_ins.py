"""Mixes platform keys from a source that has VRM expressions or visemes in place of ARKit's keys."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .meanings import meaning_of, stand_in_mix
from .platforms import Recipe, masks_of, mix_recipes

_WINKS = {"blinkLeft": "left", "blinkRight": "right"}


def platform_recipes(
    platforms: Sequence[str], key_names: Sequence[str], clips: Iterable[tuple[str, Recipe]] = ()
) -> tuple[dict[str, Recipe], dict[str, Sequence[str]], dict[str, str]]:
    """Return the recipes, their masks, and the reason for each key that cannot be mixed. `clips` are a VRM's."""
    recipes, unmixed = mix_recipes(platforms, key_names)
    masks = {name: masks_of(platforms, name) for name in recipes}
    if unmixed:
        named = [*((name, {name: 1.0}) for name in reversed(key_names)), *clips]
        meant = {meaning: recipe for name, recipe in named if recipe and (meaning := meaning_of(name))}
        for name in list(unmixed):
            meaning = meaning_of(name) or ""
            is_half = meaning in _WINKS and meaning not in meant
            if recipe := _stand_in("blink" if is_half else meaning, meant):
                recipes[name], masks[name] = recipe, [_WINKS[meaning]] if is_half else []
                del unmixed[name]
    return recipes, masks, unmixed


def _stand_in(meaning: str, meant: Mapping[str, Recipe]) -> Recipe:
    if meaning in meant:
        return meant[meaning]
    mix, recipe = stand_in_mix(meaning), dict[str, float]()
    for part, weight in mix.items() if mix.keys() <= meant.keys() else ():
        recipe |= {key: recipe.get(key, 0) + weight * inner for key, inner in meant[part].items()}
    return recipe
