"""Copies the drivers, keyframes and NLA strips on a source's keys to a target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, cast

import bpy

from .animation import (
    action_curves,
    driver_of,
    ensure_animation,
    is_animated,
    key_animation,
    key_curve,
    key_driver,
    key_path,
    nla_strips,
)
from .meshes import key_blocks, keys_of, mesh_of, read_array
from .temporary import set_for_now

# These are a keyframe's fields, with the number of values in each and their dtype.
_KEYFRAME_FIELDS = (
    (("interpolation", "easing", "handle_left_type", "handle_right_type", "type"), 1, "i4"),
    (("co", "handle_left", "handle_right"), 2, "f4"),
    (("back", "amplitude", "period"), 1, "f4"),
)
_STRIP_SETTINGS = (
    *("action_slot", "action_frame_start", "action_frame_end", "scale", "repeat", "frame_start_ui"),
    *("blend_type", "extrapolation", "blend_in", "blend_out", "use_reverse", "mute"),
)


def carry_animation(
    sources: Sequence[bpy.types.Object], targets: Sequence[bpy.types.Object], names: Mapping[str, str], undo: ExitStack
) -> list[str]:
    """Copy the source's drivers, keyframes and NLA strips to the target. Each face's head comes first.

    `names` maps each of the target's keys to the source's.
    Returns the keys that were left out because they already have a driver or keyframes.
    """
    left = []
    for name, source_name in names.items():
        source = next((obj for obj in sources if is_animated(obj, source_name)), None)
        if source is None:
            continue
        driver, keyframes = key_driver(source, source_name), key_curve(source, source_name)
        if is_animated(targets[0], name):
            left.append(name)
        for target in targets:
            if name not in key_blocks(target):
                continue
            # A part that the head drives gets the keyframes too, since exporters do not follow drivers.
            if keyframes and not key_curve(target, name) and name not in left:
                _copy_keyframes(keyframes, target, name, undo)
            if driver and not key_driver(target, name) and name not in left:
                drivers = ensure_animation(keys_of(target), undo).drivers
                copy = drivers.from_existing(src_driver=driver)
                undo.callback(drivers.remove, copy)
                copy.data_path = key_path(name)
                _retarget(driver_of(copy), sources, targets[0], undo)
    for target in targets:
        _copy_strips(sources[0], target, undo)
        # Keyframes that add to the source's strips must add to the copies too.
        if not left and nla_strips(theirs := key_animation(sources[0])) and (own := key_animation(target)):
            set_for_now(own, "action_blend_type", cast("Any", theirs).action_blend_type, undo)
    return left


def _copy_properties(source: Any, target: Any) -> None:
    for about in source.bl_rna.properties:
        if not about.is_readonly:
            setattr(target, about.identifier, getattr(source, about.identifier))


def _copy_keyframes(curve: bpy.types.FCurve, target: bpy.types.Object, name: str, undo: ExitStack) -> None:
    animation = ensure_animation(keys_of(target), undo)
    if animation.action is None:
        # From Blender 4.4, a keyframe would otherwise go into the action of the artist's object or mesh.
        animation.action = bpy.data.actions.new(f"{keys_of(target).name}Action")
        undo.callback(bpy.data.actions.remove, animation.action)
    key_blocks(target)[name].keyframe_insert("value")  # This makes the slot and the curve in any Blender.
    curves = action_curves(animation)
    copy = curves.find(key_path(name))
    undo.callback(curves.remove, copy)
    copy.extrapolation, copy.mute, copy.auto_smoothing = curve.extrapolation, curve.mute, curve.auto_smoothing
    copy.keyframe_points.clear()
    copy.keyframe_points.add(len(curve.keyframe_points))
    for fields, width, dtype in _KEYFRAME_FIELDS:
        for field in fields:
            copy.keyframe_points.foreach_set(field, read_array(curve.keyframe_points, field, width, dtype).ravel())
    for modifier in curve.modifiers:
        _copy_properties(modifier, copy.modifiers.new(modifier.type))
    copy.update()


def _copy_strips(source: bpy.types.Object, target: bpy.types.Object, undo: ExitStack) -> None:
    """Copy the NLA tracks, which hold imported clips. Actions address keys by name, so both faces can share them."""
    animation = key_animation(source)
    for track in animation.nla_tracks if animation and key_blocks(target) else ():
        tracks = ensure_animation(keys_of(target), undo).nla_tracks
        if track.name in tracks:
            continue
        copy = tracks.new()
        undo.callback(tracks.remove, copy)
        copy.name, copy.mute = track.name, track.mute
        for strip in track.strips:
            if strip.action is None:  # It is a transition or a group of strips.
                continue
            copy_strip_settings(strip, copy.strips.new(strip.name, int(strip.frame_start), strip.action))


def copy_strip_settings(strip: Any, copy: Any) -> None:
    for attribute in _STRIP_SETTINGS:
        if hasattr(strip, attribute):
            setattr(copy, attribute, getattr(strip, attribute))


def _retarget(
    driver: bpy.types.Driver, sources: Sequence[bpy.types.Object], head: bpy.types.Object, undo: ExitStack
) -> None:
    """Point a copied driver at the target wherever it read the source, so that the source can be deleted."""
    twins: dict[bpy.types.ID, bpy.types.ID] = {}
    for obj in sources:
        twins |= {obj: head, mesh_of(obj): mesh_of(head), keys_of(obj): keys_of(head)}
    old_rig, new_rig = sources[0].find_armature(), head.find_armature()
    for reader in (reader for variable in driver.variables for reader in variable.targets if reader.id):
        if reader.id in twins:
            _copy_custom_property(reader.id, twins[reader.id], reader.data_path, undo)
            reader.id = twins[reader.id]
        elif reader.id == old_rig and new_rig and _can_read(reader, new_rig):
            reader.id = new_rig


def _can_read(reader: bpy.types.DriverTarget, rig: bpy.types.Object) -> bool:
    if reader.bone_target and rig.pose:
        return reader.bone_target in rig.pose.bones
    try:
        rig.path_resolve(reader.data_path)
    except ValueError:
        return False
    return True


def _copy_custom_property(source: Any, target: Any, path: str, undo: ExitStack) -> None:
    for name, value in source.items():
        if path.startswith(f'["{bpy.utils.escape_identifier(name)}"]') and name not in target:
            target[name] = value
            undo.callback(target.pop, name)
            if isinstance(value, int | float):
                target.id_properties_ui(name).update_from(source.id_properties_ui(name))
