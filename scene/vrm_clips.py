"""What the expressions of the VRM add-on for Blender play, where that is enabled. It is never imported."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy

from ..formats.vrm_clips import OLD_PRESETS, PRESETS
from ..pipeline.own_keys import Bind
from .meshes import key_blocks


def vrm_armature(obj: bpy.types.Object | None) -> Any:
    """The object's armature, if the add-on has its settings there."""
    while obj is not None and obj.type != "ARMATURE":
        obj = obj.find_armature() or obj.parent
    return obj if obj and hasattr(obj.data, "vrm_addon_extension") else None


def new_preset(vrm: Any, name: str) -> Any:
    return getattr(vrm.vrm1.expressions.preset, "".join(f"_{c.lower()}" if c.isupper() else c for c in name))


def read_vrm_clips(objects: Sequence[bpy.types.Object]) -> dict[str, list[Bind]]:
    """Each expression's binds on a head and its parts. A preset has its name of VRM 1.0."""
    if (armature := vrm_armature(objects[0])) is None:
        return {}
    vrm, places = armature.data.vrm_addon_extension, {obj.name: place for place, obj in enumerate(objects)}

    def played(binds: Any, owner: str) -> list[Bind]:
        found = ((places.get(getattr(bind, owner).mesh_object_name), bind) for bind in binds)
        return [
            Bind(place, bind.index, bind.weight)
            for place, bind in found
            if place is not None and bind.index in key_blocks(objects[place])
        ]

    if vrm.spec_version == "1.0":
        clips = {one.custom_name: one for one in vrm.vrm1.expressions.custom}
        clips |= {name: new_preset(vrm, name) for name in PRESETS}
        return {name: played(clip.morph_target_binds, "node") for name, clip in clips.items()}
    new_names = {old: name for name, (old, _) in OLD_PRESETS.items()}
    groups = vrm.vrm0.blend_shape_master.blend_shape_groups
    return {new_names.get(group.preset_name, group.name): played(group.binds, "mesh") for group in groups}
