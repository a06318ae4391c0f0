"""Reads the expressions of the VRM add-on for Blender, if it is enabled, through its properties alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy

from ..formats.vrm_clips import PRESETS, VRM0_PRESETS
from ..pipeline.names.own_keys import Bind
from .meshes import key_blocks


def vrm_armature(obj: bpy.types.Object | None) -> Any:
    """Return the object's armature if it has the add-on's settings, and otherwise None."""
    while obj is not None and obj.type != "ARMATURE":
        obj = obj.find_armature() or obj.parent
    return obj if obj and hasattr(obj.data, "vrm_addon_extension") else None


def vrm1_preset(vrm: Any, name: str) -> Any:
    """Return the add-on's preset of this VRM 1.0 name, which it spells in snake case."""
    return getattr(vrm.vrm1.expressions.preset, "".join(f"_{c.lower()}" if c.isupper() else c for c in name))


def read_vrm_clips(objects: Sequence[bpy.types.Object]) -> dict[str, list[Bind]]:
    """Return each expression's binds on a head and its parts. Presets are listed under their VRM 1.0 names."""
    if (armature := vrm_armature(objects[0])) is None:
        return {}
    vrm, places = armature.data.vrm_addon_extension, {obj.name: place for place, obj in enumerate(objects)}

    def read_binds(binds: Any, owner: str) -> list[Bind]:
        found = ((places.get(getattr(bind, owner).mesh_object_name), bind) for bind in binds)
        return [
            Bind(place, bind.index, bind.weight)
            for place, bind in found
            if place is not None and bind.index in key_blocks(objects[place])
        ]

    if vrm.spec_version == "1.0":
        clips = {one.custom_name: one for one in vrm.vrm1.expressions.custom}
        clips |= {name: vrm1_preset(vrm, name) for name in PRESETS}
        return {name: read_binds(clip.morph_target_binds, "node") for name, clip in clips.items()}
    vrm1_names = {old: name for name, (old, _) in VRM0_PRESETS.items()}
    groups = vrm.vrm0.blend_shape_master.blend_shape_groups
    return {vrm1_names.get(group.preset_name, group.name): read_binds(group.binds, "mesh") for group in groups}
