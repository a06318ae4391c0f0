"""Poses one key or mix at a time, and restores the artist's own slider values afterwards.

The saved values are stored in the .blend file, so they survive undo, saving and a crash.
"""

from __future__ import annotations

from collections.abc import Mapping

import bpy

from ..pipeline.names.platforms import mix_recipes
from ..pipeline.names.spellings import own_spellings
from ..pipeline.stores.standing import standing_keys
from ..scene.checks import is_linked
from ..scene.meshes import key_blocks
from ..scene.performances.controls.drivers import control_drivers, update_driver_mutes
from ..scene.store import SceneStore
from .properties import State


def pose(state: State, weights: Mapping[str, float], amount: float = 1.0) -> None:
    """Set these keys to `amount` times their weights, on both faces and their parts, and zero the others.

    The target's standing keys, which are part of its rest shape, keep their values.
    """
    saved = {(slider.object, slider.name) for slider in state.saved_sliders}
    for head in state.heads():
        character = state.character(head)
        objects = [obj for obj in state.face_objects(head) if not is_linked(obj)]
        expressions = character.key_rows.keys() if character else ()
        mix = _weights_for_face(state, weights, [key for obj in objects for key in key_blocks(obj)])
        for obj in objects:
            if obj.show_only_shape_key:
                _save(state, obj, None, saved)
                obj.show_only_shape_key = False
            posed = {key for owner, key in saved if owner == obj}
            standing = (
                standing_keys(SceneStore().mesh(obj), {*expressions, *posed, *mix}) if head == state.target else {}
            )
            for key, driver in control_drivers(obj).items():
                if not driver.mute:
                    _save(state, obj, key_blocks(obj)[key], saved)
                    saved.add((obj, key))
                    driver.mute = True
            for key, block in key_blocks(obj).items():
                value = block.value if key in standing else amount * mix.get(key, 0.0)
                if block.value != value or (value and block.mute):
                    _save(state, obj, block, saved)
                    block.value, block.mute = value, block.mute and not value


def _weights_for_face(state: State, weights: Mapping[str, float], names: list[str]) -> dict[str, float]:
    """Translate weights to the key `names` that a face has. A platform key that it lacks becomes that key's recipe."""
    recipes, spelled = mix_recipes(state.platforms.chosen(), names)[0], own_spellings(weights, names)
    mix: dict[str, float] = {}
    for name, weight in weights.items():
        for key, weight_in_recipe in recipes.get(name, {spelled.get(name, name): 1.0}).items():
            mix[key] = mix.get(key, 0.0) + weight * weight_in_recipe
    return mix


def _save(
    state: State, obj: bpy.types.Object, block: bpy.types.ShapeKey | None, saved: set[tuple[bpy.types.Object, str]]
) -> None:
    name = block.name if block else ""
    if (obj, name) not in saved:
        slider = state.saved_sliders.add()
        slider.object, slider.name = obj, name
        if block:
            slider.value, slider.mute = block.value, block.mute


def restore(state: State) -> None:
    """End the pose, and put the saved slider values back."""
    for saved in reversed(state.saved_sliders):
        if saved.object is None:
            continue
        if not saved.name:
            saved.object.show_only_shape_key = True
        elif block := key_blocks(saved.object).get(saved.name):
            block.value, block.mute = saved.value, saved.mute
    for obj in {saved.object for saved in state.saved_sliders} - {None}:
        update_driver_mutes(obj)
    state.saved_sliders.clear()
    for character in state.characters:
        if character.review_index >= 0:
            character.review_index = -1
