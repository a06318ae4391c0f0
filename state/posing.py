"""Showing one key at a time, and giving the artist's own slider values back afterwards.

The saved values are kept in the file, so they survive undo, saving and a crash.
"""

from __future__ import annotations

import bpy

from ..pipeline.platforms import mix_recipes
from ..pipeline.spellings import own_spellings
from ..scene.checks import is_linked
from ..scene.meshes import key_blocks
from .properties import State


def pose(state: State, name: str) -> None:
    """Show only this key, at the panel's value, on both faces and their parts."""
    for head in state.heads():
        character = state.character(head)
        objects = [obj for obj in (character.objects() if character else [head]) if not is_linked(obj)]
        # The source has no platform keys of its own, so it shows their mix.
        names = [key for obj in objects for key in key_blocks(obj)]
        mix = mix_recipes(state.platforms.chosen(), names)[0].get(
            name, {own_spellings([name], names).get(name, name): 1.0}
        )
        for obj in objects:
            if obj.show_only_shape_key:
                _save(state, obj, None)
                obj.show_only_shape_key = False
            for key, block in key_blocks(obj).items():
                value = state.amount * mix.get(key, 0.0)
                if block.value != value or (value and block.mute):
                    _save(state, obj, block)
                    block.value, block.mute = value, block.mute and not value


def _save(state: State, obj: bpy.types.Object, block: bpy.types.ShapeKey | None) -> None:
    name = block.name if block else ""
    if not any(saved.name == name and saved.object == obj for saved in state.saved_sliders):
        saved = state.saved_sliders.add()
        saved.object, saved.name = obj, name
        if block:
            saved.value, saved.mute = block.value, block.mute


def restore(state: State) -> None:
    """End the pose."""
    for saved in reversed(state.saved_sliders):
        if saved.object is None:
            continue
        if not saved.name:
            saved.object.show_only_shape_key = True
        elif block := key_blocks(saved.object).get(saved.name):
            block.value, block.mute = saved.value, saved.mute
    state.saved_sliders.clear()
    for character in state.characters:
        if character.review_index >= 0:
            character.review_index = -1
