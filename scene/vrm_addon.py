"""Reads and fills the expressions of the VRM add-on for Blender, if it is enabled, through its properties alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy

from ..formats.vrm_clips import LOOKS, OVERRIDES, PRESETS, VRM1_NAMES, VrmClip, plan_clips
from ..formats.vrm_licence import vrm0_licence_warnings, vrm1_licence_warnings
from ..pipeline.names.own_keys import Bind
from .checks import is_linked
from .links import unlink_from_head
from .meshes import key_blocks

ObjectClip = VrmClip[bpy.types.Object]
_LOOK_DIRECTIONS = ("horizontal_inner", "horizontal_outer", "vertical_down", "vertical_up")


def vrm_armature(obj: bpy.types.Object | None) -> Any:
    """Return the object's armature if it has the add-on's settings, and otherwise None."""
    while obj is not None and obj.type != "ARMATURE":
        obj = obj.find_armature() or obj.parent
    return obj if obj and hasattr(obj.data, "vrm_addon_extension") else None


def _vrm_settings(head: bpy.types.Object) -> Any:
    """Return the add-on's settings on the head's armature, or None if there are none or they cannot be edited."""
    armature = vrm_armature(head)
    return armature.data.vrm_addon_extension if armature and not is_linked(armature) else None


def _vrm1_preset(vrm: Any, name: str) -> Any:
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
        clips |= {name: _vrm1_preset(vrm, name) for name in PRESETS}
        return {name: read_binds(clip.morph_target_binds, "node") for name, clip in clips.items()}
    groups = vrm.vrm0.blend_shape_master.blend_shape_groups
    return {VRM1_NAMES.get(group.preset_name, group.name): read_binds(group.binds, "mesh") for group in groups}


def fill_expressions(objects: Sequence[bpy.types.Object]) -> list[str]:
    """Bind the keys of a head and its parts, and return the clips that changed. What the artist bound stays.

    The add-on exports a key by setting its slider, which a driver overrules. So the parts' drivers are removed.
    """
    vrm = _vrm_settings(objects[0])
    if vrm is None:
        return []
    for part in (part for part in objects[1:] if not is_linked(part)):
        for name in key_blocks(part):
            unlink_from_head(part, name)
    fill = _fill_vrm1 if vrm.spec_version == "1.0" else _fill_vrm0
    clips = plan_clips({obj: list(key_blocks(obj)) for obj in objects}, looks_by_bones(objects[0]))
    if any(clip.name in LOOKS for clip in clips) and not _looks_by_clips(vrm):
        _look_by_clips(vrm)
    return [clip.name for clip in clips if fill(vrm, clip)]


def looks_by_bones(head: bpy.types.Object) -> bool:
    """Tell whether the head belongs to a VRM whose players turn its eye bones."""
    vrm = _vrm_settings(head)
    return vrm is not None and _has_eye_bones(vrm) and not _looks_by_clips(vrm)


def licence_warnings(head: bpy.types.Object) -> list[str]:
    """Return a warning if the head belongs to a VRM whose licence forbids changes."""
    if (armature := vrm_armature(head)) is None:
        return []
    vrm = armature.data.vrm_addon_extension
    if vrm.spec_version != "1.0":
        return vrm0_licence_warnings(vrm.vrm0.meta.license_name)
    # The add-on gives every armature the default licence, which forbids changes. Only a real VRM has authors.
    return vrm1_licence_warnings(vrm.vrm1.meta.modification) if vrm.vrm1.meta.authors else []


def _has_eye_bones(vrm: Any) -> bool:
    if vrm.spec_version == "1.0":
        eyes = [vrm.vrm1.humanoid.human_bones.left_eye, vrm.vrm1.humanoid.human_bones.right_eye]
    else:
        eyes = [one for one in vrm.vrm0.humanoid.human_bones if one.bone in ("leftEye", "rightEye")]
    return any(eye.node.bone_name for eye in eyes)


def _looks_by_clips(vrm: Any) -> bool:
    if vrm.spec_version == "1.0":
        return bool(vrm.vrm1.look_at.type == "expression")
    return bool(vrm.vrm0.first_person.look_at_type_name == "BlendShape")


def _look_by_clips(vrm: Any) -> None:
    """Make players look around with the look clips. The ranges' outputs change from degrees to weights."""
    if vrm.spec_version == "1.0":
        vrm.vrm1.look_at.type = "expression"
        for direction in _LOOK_DIRECTIONS:
            getattr(vrm.vrm1.look_at, f"range_map_{direction}").output_scale = 1
    else:
        vrm.vrm0.first_person.look_at_type_name = "BlendShape"
        for direction in _LOOK_DIRECTIONS:
            getattr(vrm.vrm0.first_person, f"look_at_{direction}").y_range = 1


def _bind(binds: Any, owner: str, clip: ObjectClip, has_material_binds: bool) -> bool:
    """Add the clip's binds to the add-on's `binds`, and return whether any were added.

    An empty expression gets them all. Any other only has the keys that it already plays bound on further parts.
    `owner` is the name of a bind's mesh property.
    """
    bound = [(getattr(bind, owner).mesh_object_name, bind.index) for bind in binds]
    meshes, keys = {mesh for mesh, _ in bound}, {key for _, key in bound}
    is_empty = not bound and not has_material_binds
    for obj, key, weight in clip.binds:
        if is_empty or (obj.name not in meshes and key in keys):
            bind = binds.add()
            getattr(bind, owner).mesh_object_name = obj.name
            bind.index, bind.weight = key, weight
    return len(binds) > len(bound)


def _fill_vrm0(vrm: Any, clip: ObjectClip) -> bool:
    groups = vrm.vrm0.blend_shape_master.blend_shape_groups
    own = clip.vrm0_groups([(group, group.preset_name, group.name) for group in groups])
    if not own:
        own = [groups.add()]
        own[0].preset_name, own[0].name = clip.vrm0_names
    return _bind(own[0].binds, "mesh", clip, bool(own[0].material_values))


def _fill_vrm1(vrm: Any, clip: ObjectClip) -> bool:
    if clip.is_preset:
        return _fill_expression(_vrm1_preset(vrm, clip.name), clip)
    custom = vrm.vrm1.expressions.custom
    if not any(one.custom_name == clip.custom_name for one in custom):
        custom.add().custom_name = clip.custom_name
    changed = [_fill_expression(one, clip) for one in custom if clip.is_called(one.custom_name)]
    return any(changed)


def _fill_expression(own: Any, clip: ObjectClip) -> bool:
    has_material_binds = bool(own.material_color_binds or own.texture_transform_binds)
    if clip.binds and not own.morph_target_binds and not has_material_binds:
        for setting in (f"override_{kind.lower()}" for kind in OVERRIDES.get(clip.name, ())):
            if getattr(own, setting) == "none":
                setattr(own, setting, "blend")
    return _bind(own.morph_target_binds, "node", clip, has_material_binds)
