"""Plans which keys a transfer makes, under which names and at which strengths."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from ...solver.model.errors import TransferError
from ...solver.model.result import Motion
from ..names.platforms import Recipe
from ..names.spellings import by_arkit_name, stand_in_spellings
from ..names.stand_ins import platform_recipes
from ..options import GAZES, MAX_STRENGTH, Options
from ..report import listed
from ..stores.faces import LoadedFace, Piece
from ..stores.store import SliderRange
from .mixing import mix_keys
from .styles import lid_lines, regional_strengths, style_named

T = TypeVar("T")


@dataclass(frozen=True)
class NewKey:
    """A key to write. Its motion is that of the whole face, in the face's space."""

    name: str
    motion: Motion
    strength: float
    sliders: SliderRange
    is_fitted: bool = False  # Whether Fit to Face made it, from the head's key.

    def span(self, piece: Piece) -> slice:
        """Return the rows of the motion that belong to this piece."""
        first, last = np.searchsorted(self.motion.vertices, (piece.start, piece.stop))
        return slice(int(first), int(last))

    def moves(self, piece: Piece) -> bool:
        span = self.span(piece)
        return bool(span.stop > span.start)

    def motion_of(self, piece: Piece) -> Motion:
        """Return the motion on the mesh's own vertices and in its own space, at the key's strength."""
        span = self.span(piece)
        offsets = piece.offsets_from_face(self.motion.offsets[span]) * np.float32(self.strength)
        return Motion(self.motion.vertices[span] - piece.start, offsets)


@dataclass(frozen=True, eq=False)
class KeyPlan:
    """The keys of a transfer, under the names that they have on the target.

    source:    with its keys so named, and the platforms' keys added.
    names:     the keys that are asked for, in the source's order.
    strengths: the factor on each key's motion, where one is set.
    unmixed:   the requested platform keys that cannot be mixed, each with the reason.
    respelled: maps the source's name of a key to the target's, where they differ.
    recipes:   what each platform key is mixed from. `masks` limit it to a part of that mix: see `mixing`.
    regional:  the factors that the source's keys have been scaled by.
    """

    source: LoadedFace
    names: list[str]
    strengths: dict[str, float]
    unmixed: dict[str, str]
    respelled: dict[str, str]
    recipes: dict[str, Recipe]
    masks: dict[str, Sequence[str]]
    regional: dict[str, float]

    def at_strength(self, name: str) -> Recipe:
        """Return a platform key's recipe, scaled by its ingredients' strengths unless it has a strength of its own."""
        strengths = {} if name in self.strengths else self.strengths
        return {key: weight * strengths.get(key, 1) for key, weight in self.recipes[name].items()}


def available_keys(source_keys: Sequence[str], own_keys: Sequence[str], platforms: Sequence[str]) -> list[str]:
    """Return the names of the keys that a transfer gives to a head that has `own_keys`."""
    respelled = stand_in_spellings(source_keys, own_keys)
    names = [respelled.get(name, name) for name in source_keys]
    return [*names, *platform_recipes(platforms, names)[0]]


def plan_keys(options: Options, source: LoadedFace, target: LoadedFace) -> KeyPlan:
    """Plan the keys that the options ask for. Options may use the source's spelling of a key, or the target's."""
    respelled, style = stand_in_spellings(source.face.keys, target.own_keys), style_named(source.style)
    keys = _renamed(source.face.keys, respelled)
    clips = (
        (name, {respelled.get(bind.key, bind.key): bind.weight for bind in binds})
        for name, binds in source.artist_keys.clips.items()
    )
    recipes, masks, unmixed = platform_recipes(options.platforms, list(keys), clips)
    recipes |= style.recipes(recipes, respelled)
    _check_options(options, source.name, {*keys, *recipes, *respelled, *unmixed})
    names = [*keys, *recipes]
    asked = {*names, *unmixed} if options.keys is None else {respelled.get(name, name) for name in options.keys}
    strengths = _renamed(options.strengths, respelled)
    if (pair := jaw_and_closer(keys)) and pair[0] in strengths:
        strengths.setdefault(pair[1], strengths[pair[0]])
    plan = KeyPlan(
        source,
        [name for name in names if name in asked],
        strengths,
        {name: why for name, why in unmixed.items() if name in asked},
        respelled,
        recipes,
        masks,
        regional_strengths(options.settings, list(keys)),
    )
    keys |= {name: keys[name] * np.float32(strength) for name, strength in plan.regional.items()}
    keys |= mix_keys({name: plan.at_strength(name) for name in recipes}, masks, replace(source.face, keys=keys))
    lines = lid_lines(options.settings, style, {name: recipes.get(name, {name: 1.0}) for name in names})
    face = replace(source.face, keys=keys, lid_lines=lines)
    return replace(plan, source=replace(source, face=face, slider_ranges=_renamed(source.slider_ranges, respelled)))


def jaw_and_closer(names: Iterable[str]) -> tuple[str, str] | None:
    """Return the names of `jawOpen` and `mouthClose`. The second undoes the first, so both need the same strength."""
    found = by_arkit_name(names)
    return (found["jawOpen"], found["mouthClose"]) if {"jawOpen", "mouthClose"} <= found.keys() else None


def _renamed(by_name: Mapping[str, T], names: Mapping[str, str]) -> dict[str, T]:
    return {names.get(name, name): value for name, value in by_name.items()}


def _check_options(options: Options, source_name: str, known: Collection[str]) -> None:
    if unknown := [name for name in (*(options.keys or ()), *options.strengths, *options.reset) if name not in known]:
        raise TransferError(f'The source "{source_name}" has no key named {listed(unknown)}')
    for name, strength in options.strengths.items():
        if not isinstance(strength, int | float) or not 0 <= strength <= MAX_STRENGTH:
            raise TransferError(f"The strength of {name} must be a number from 0 to {MAX_STRENGTH:g}, not {strength!r}")
    if options.gaze not in GAZES:
        raise TransferError(f"Gaze must be one of {', '.join(GAZES)}, not {options.gaze!r}")
    if options.keys is not None and not options.keys:
        raise TransferError("No keys are chosen. Choose at least one to transfer")
