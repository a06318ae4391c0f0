"""Platform keys from a source that lacks ARKit's keys, but has a VRM's, or visemes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from .meanings import meaning_of, stand_in_mix
from .platforms import Recipe, mix_recipes, shares_of

_WINKS = {"blinkLeft": "left", "blinkRight": "right"}


def platform_recipes(
    platforms: Sequence[str], key_names: Sequence[str], clips: Iterable[tuple[str, Recipe]] = ()
) -> tuple[dict[str, Recipe], dict[str, Sequence[str]], dict[str, str]]:
    """As `mix_recipes`, and between its two results which share of its mix each key is. `clips` are a VRM's."""
    recipes, unmixed = mix_recipes(platforms, key_names)
    shares = {name: shares_of(platforms, name) for name in recipes}
    if unmixed:
        named = [*((name, {name: 1.0}) for name in reversed(key_names)), *clips]
        meant = {meaning: recipe for name, recipe in named if recipe and (meaning := meaning_of(name))}
        for name in list(unmixed):
            meaning = meaning_of(name) or ""
            is_half = meaning in _WINKS and meaning not in meant
            if recipe := _stand_in("blink" if is_half else meaning, meant):
                recipes[name], shares[name] = recipe, [_WINKS[meaning]] if is_half else []
                del unmixed[name]
    return recipes, shares, unmixed


def _stand_in(meaning: str, meant: Mapping[str, Recipe]) -> Recipe:
    if meaning in meant:
        return meant[meaning]
    mix, recipe = stand_in_mix(meaning), dict[str, float]()
    for part, weight in mix.items() if mix.keys() <= meant.keys() else ():
        recipe |= {key: recipe.get(key, 0) + weight * share for key, share in meant[part].items()}
    return recipe
