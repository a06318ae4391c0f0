"""Mixes layered takes down to one clip for a file. Exporters write each action alone, and ignore how strips blend."""

from __future__ import annotations

from collections.abc import Collection
from contextlib import ExitStack
from math import ceil, floor
from typing import Any

import bpy

from ..animation import key_path
from ..links import linked_head
from ..meshes import active_scene, key_blocks, mesh_of
from ..temporary import set_for_now
from . import layers
from .actions import Channel, new_action
from .sampling import played_values, played_weights


def add_mixed_clip(objects: Collection[bpy.types.Object], undo: ExitStack) -> list[str]:
    """Until `undo` closes, stop the takes, and add what played as one more clip, which is named after the scene.

    That clip is left out if it would only repeat a single take. Returns the names of it and of the takes that played.
    """
    owners = _animated(objects)
    strips = [
        (track.name, strip)
        for owner in owners
        for track in layers.playing_tracks(owner.animation_data)
        for strip in track.strips
        if not strip.mute
    ]
    if not any(layers.is_take(strip) for _, strip in strips):
        return []
    actions = [owner.animation_data.action for owner in owners if owner.animation_data.action]
    is_one_take = not actions and len({name for name, _ in strips}) == 1 and all(_is_plain(one) for _, one in strips)
    spans = [(strip.frame_start, strip.frame_end) for _, strip in strips] + [one.frame_range[:] for one in actions]
    first = floor(min(active_scene().frame_start, max(min(low for low, _ in spans), 0)))
    frames = range(first, max(ceil(max(high for _, high in spans)), first) + 1)
    mixed = {} if is_one_take else {owner: _played(owner, obj, frames) for owner, obj in owners.items()}
    takes = [take for owner in owners for take in layers.mute_takes(owner.animation_data, undo)]
    name, tracks = active_scene().name, [track for owner in owners for track in owner.animation_data.nla_tracks]
    if mixed and name in takes:  # It is the mix of the controls alone, which this one includes.
        for track in (track for track in tracks if track.name == name):
            set_for_now(track.strips[0], "mute", True, undo)
            set_for_now(track.strips[0].action, "name", f"~{name}", undo)
            set_for_now(track, "name", f"~{name}", undo)
    while name in bpy.data.actions or any(track.name == name for track in tracks):
        name += " Mix"
    for owner in owners:
        if not layers.playing_strips(owner.animation_data) or not owner.animation_data.action:
            set_for_now(owner.animation_data, "action_blend_type", "REPLACE", undo)
        if channels := mixed.get(owner):
            action, slot = new_action(name, owner.id_type, channels, first, undo)
            action[layers.TAKE] = True
            layers.add_track(owner, name, action, slot, first, undo).mute = True
    return list(dict.fromkeys([name, *takes] if mixed else takes))


def _animated(objects: Collection[bpy.types.Object]) -> dict[Any, bpy.types.Object]:
    """Return each object and each shape key data on which something plays, with an object that has it."""
    pairs = ((owner, obj) for obj in objects for owner in (obj, obj.type == "MESH" and mesh_of(obj).shape_keys))
    return {owner: obj for owner, obj in pairs if owner and not owner.library and layers.players(owner.animation_data)}


def _is_plain(strip: Any) -> bool:
    """Whether a strip plays the whole of its action, at the action's own frames and at full strength."""
    frames = (strip.frame_start, strip.frame_end)
    return layers.is_unaltered(strip) and (
        frames == (strip.action_frame_start, strip.action_frame_end) == strip.action.frame_range[:]
    )


def _played(owner: Any, obj: bpy.types.Object, frames: range) -> list[Channel]:
    """Sample what is animated on an object, or on its keys, as the NLA blends it."""
    animated = layers.addresses(layers.players(owner.animation_data))
    if owner == obj:
        return [Channel(*address, "", values, 0) for address, values in played_values(obj, animated, frames).items()]
    if any(linked_head(obj, name) for name in key_blocks(obj)):  # A part is exported with its head's clips.
        return []
    weights = played_weights([obj], frames).items()
    return [Channel(key_path(name), 0, "", values, 0) for name, values in weights if (key_path(name), 0) in animated]
