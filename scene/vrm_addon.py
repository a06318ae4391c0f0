"""Fills the expressions of the VRM add-on for Blender, where that is enabled. It is never imported."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy

from ..formats.vrm_clips import OVERRIDES, Clip, plan_clips
from .animation import unlink_from_head
from .checks import is_linked
from .meshes import key_blocks
from .vrm_clips import new_preset, vrm_armature

ObjectClip = Clip[bpy.types.Object]


def _vrm_settings(head: bpy.types.Object) -> Any:
    """Those of the head's armature, or None without the add-on or an armature that can be changed."""
    armature = vrm_armature(head)
    return armature.data.vrm_addon_extension if armature and not is_linked(armature) else None


def fill_expressions(objects: Sequence[bpy.types.Object]) -> list[str]:
    """Bind the keys of a head and its parts, and return the clips that changed. What the artist bound stays.

    The add-on exports a key by setting its slider, which a driver overrules. So the parts are freed from the head.
    """
    vrm = _vrm_settings(objects[0])
    if vrm is None:
        return []
    for part in (part for part in objects[1:] if not is_linked(part)):
        for name in key_blocks(part):
            unlink_from_head(part, name)
    fill = _fill_new if vrm.spec_version == "1.0" else _fill_old
    return [clip.name for clip in plan_clips({obj: list(key_blocks(obj)) for obj in objects}) if fill(vrm, clip)]


def _bind(binds: Any, owner: str, clip: ObjectClip, plays_more: bool) -> bool:
    """An empty clip gets all its binds. One that plays some of the same keys gets them only on parts that are new."""
    bound = [(getattr(bind, owner).mesh_object_name, bind.index) for bind in binds]
    meshes, keys = {mesh for mesh, _ in bound}, {key for _, key in bound}
    is_empty = not bound and not plays_more
    for obj, key, weight in clip.binds:
        if is_empty or (obj.name not in meshes and key in keys):
            bind = binds.add()
            getattr(bind, owner).mesh_object_name = obj.name
            bind.index, bind.weight = key, weight
    return len(binds) > len(bound)


def _fill_old(vrm: Any, clip: ObjectClip) -> bool:
    groups, (preset, name) = vrm.vrm0.blend_shape_master.blend_shape_groups, clip.old_names
    own = [group for group in groups if preset != "unknown" and group.preset_name == preset]
    own = own or [group for group in groups if clip.is_called(group.name)]
    if not own:
        own = [groups.add()]
        own[0].name, own[0].preset_name = name, preset
    return _bind(own[0].binds, "mesh", clip, bool(own[0].material_values))


def _fill_new(vrm: Any, clip: ObjectClip) -> bool:
    expressions = vrm.vrm1.expressions
    if clip.is_preset:
        own = new_preset(vrm, clip.name)
    elif (own := next((one for one in expressions.custom if clip.is_called(one.custom_name)), None)) is None:
        own = expressions.custom.add()
        own.custom_name = clip.name
    plays_more = bool(own.material_color_binds or own.texture_transform_binds)
    if clip.binds and not own.morph_target_binds and not plays_more:
        for setting in (f"override_{kind.lower()}" for kind in OVERRIDES.get(clip.name, ())):
            if getattr(own, setting) == "none":
                setattr(own, setting, "blend")
    return _bind(own.morph_target_binds, "node", clip, plays_more)
