"""Drivers and keyframes on shape keys. They are copied from the source, and they link parts to the head."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from math import isclose
from typing import Any, cast

import bpy

from .meshes import key_blocks, keys_of, mesh_of, read_array, set_sliders
from .temporary import set_for_now

LINK_VARIABLE = "head_key"
_WIDEST_SLIDERS = (-10.0, 10.0)
# These are a keyframe's fields, with the number of values in each and their dtype.
_KEYFRAME_FIELDS = (
    (("interpolation", "easing", "handle_left_type", "handle_right_type", "type"), 1, "i4"),
    (("co", "handle_left", "handle_right"), 2, "f4"),
    (("back", "amplitude", "period"), 1, "f4"),
)
_BONE_CHANNEL = re.compile(r'pose\.bones\[".*"\]\.')
_KEY_IN_PATH = re.compile(r'key_blocks\["((?:[^"\\]|\\.)*)"\]')


def _path(name: str) -> str:
    return f'key_blocks["{bpy.utils.escape_identifier(name)}"].value'


def key_animation(obj: bpy.types.Object) -> bpy.types.AnimData | None:
    keys = mesh_of(obj).shape_keys
    return keys.animation_data if keys else None


def nla_strips(animation: Any) -> list[Any]:
    return [strip for track in animation.nla_tracks for strip in track.strips] if animation else []


def action_curves(user: Any) -> Any:
    """Return the F-curves that animation data or an NLA strip plays, or None. Actions have slots from Blender 4.4."""
    if user is None or user.action is None:
        return None
    if bpy.app.version < (4, 4):
        return user.action.fcurves
    strips = (strip for layer in user.action.layers for strip in layer.strips if user.action_slot)
    return next((bag.fcurves for strip in strips if (bag := strip.channelbag(user.action_slot))), None)


def all_curves(action: Any) -> list[bpy.types.FCurve]:
    """Return an action's F-curves, for whatever slot."""
    if bpy.app.version < (4, 4):
        return list(action.fcurves)
    bags = (bag for layer in action.layers for strip in layer.strips for bag in strip.channelbags)
    return [curve for bag in bags for curve in bag.fcurves]


def keyframes_in(user: Any, name: str) -> bpy.types.FCurve | None:
    """Return a key's F-curve in the action that animation data or an NLA strip plays."""
    curves = action_curves(user)
    return curves.find(_path(name)) if curves else None


def _keyframes(obj: bpy.types.Object, name: str) -> bpy.types.FCurve | None:
    return keyframes_in(key_animation(obj), name)


def key_driver(obj: bpy.types.Object, name: str) -> bpy.types.FCurve | None:
    animation = key_animation(obj)
    return animation.drivers.find(_path(name)) if animation else None


def _driver_of(curve: bpy.types.FCurve) -> bpy.types.Driver:
    return cast("bpy.types.Driver", curve.driver)


def is_animated(obj: bpy.types.Object, name: str) -> bool:
    """Whether the key has a driver or keyframes."""
    return bool(key_driver(obj, name) or _keyframes(obj, name))


def is_played(obj: bpy.types.Object, name: str) -> bool:
    """Tell whether the key has keyframes, in the active action or in an NLA strip.

    A flat line at the key's value does not count, because a glTF animation has one for every key that it leaves alone.
    """
    animation, block = key_animation(obj), key_blocks(obj).get(name)
    users = [animation, *nla_strips(animation)]

    def is_flat(curve: bpy.types.FCurve, value: float) -> bool:
        points = curve.keyframe_points
        return len(points) > 1 and not curve.modifiers and all(isclose(p.co.y, value, abs_tol=1e-5) for p in points)

    return any(block and (curve := keyframes_in(user, name)) and not is_flat(curve, block.value) for user in users)


def keys_read_by(curve: bpy.types.FCurve) -> list[tuple[bpy.types.ID, str]]:
    """Return the sliders that a driver reads, each as the data-block that it is read from and the key's name."""
    readers = (reader for variable in _driver_of(curve).variables for reader in variable.targets if reader.id)
    found = ((reader.id, _KEY_IN_PATH.search(reader.data_path)) for reader in readers)
    return [(owner, bpy.utils.unescape_identifier(match[1])) for owner, match in found if owner and match]


def reads_bones(curve: bpy.types.FCurve) -> bool:
    """Tell whether a driver reads a bone's transform. A bone's custom property is a setting, and does not count."""
    readers = (reader for variable in _driver_of(curve).variables for reader in variable.targets)
    return any(reader.bone_target or _BONE_CHANNEL.match(reader.data_path) for reader in readers)


def ensure_animation(owner: Any, undo: ExitStack) -> Any:
    """Return the animation data of an object or of shape key data, and add it if there is none."""
    if owner.animation_data is None:
        undo.callback(owner.animation_data_clear)
    return owner.animation_data_create()


def link_to_head(part: bpy.types.Object, head: bpy.types.Object, names: Iterable[str], undo: ExitStack) -> None:
    """Make the head's sliders drive these keys of a part. Such drivers need no Python to run."""
    for name in names:
        if not key_driver(part, name):
            _drive(part, name, head, {LINK_VARIABLE: name}, undo).type = "AVERAGE"
    # A key's own range clamps its driver, so the part's is opened to whatever range the artist gives the head's.
    for name, block in key_blocks(part).items():
        if linked_head(part, name) == head:
            undo.callback(set_sliders, block, (block.slider_min, block.slider_max), block.value)
            set_sliders(block, _WIDEST_SLIDERS, block.value)


def drive_by_product(head: bpy.types.Object, name: str, sliders: Sequence[str], undo: ExitStack) -> None:
    """Make a key's value the product of two others'. So simple an expression needs no Python to run."""
    if not key_driver(head, name):
        driver = _drive(head, name, head, dict(zip("ab", sliders, strict=True)), undo)
        driver.type, driver.expression = "SCRIPTED", "a * b"


def _drive(
    obj: bpy.types.Object, name: str, head: bpy.types.Object, reads: Mapping[str, str], undo: ExitStack
) -> bpy.types.Driver:
    """Add a driver to a key. `reads` maps the name of each variable to the head's key that it reads."""
    drivers = ensure_animation(keys_of(obj), undo).drivers
    curve = drivers.new(_path(name))
    undo.callback(drivers.remove, curve)
    curve.keyframe_points.clear()
    for variable_name, slider in reads.items():
        variable = _driver_of(curve).variables.new()
        variable.name = variable_name
        reader = variable.targets[0]
        if obj == head:  # A path through its own object would be a dependency cycle.
            reader.id_type, reader.id, reader.data_path = "KEY", keys_of(head), _path(slider)
        else:  # The path goes through the object, so that the link follows when the character is duplicated.
            reader.id, reader.data_path = head, "data.shape_keys." + _path(slider)
    return _driver_of(curve)


def linked_head(part: bpy.types.Object, name: str) -> bpy.types.Object | None:
    """Return the head whose slider drives this key through `link_to_head`, if any."""
    curve = key_driver(part, name)
    if curve is None or [variable.name for variable in _driver_of(curve).variables] != [LINK_VARIABLE]:
        return None
    head = _driver_of(curve).variables[0].targets[0].id
    return head if isinstance(head, bpy.types.Object) and head.type == "MESH" else None


def unlink_from_head(part: bpy.types.Object, name: str) -> None:
    """Remove the driver that `link_to_head` made, and no other."""
    curve, animation = key_driver(part, name), key_animation(part)
    if curve and animation and [variable.name for variable in _driver_of(curve).variables] == [LINK_VARIABLE]:
        head, block = linked_head(part, name), key_blocks(part)[name]
        if head and (model := key_blocks(head).get(name)):
            set_sliders(block, (model.slider_min, model.slider_max), block.value)
        animation.drivers.remove(curve)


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
        driver, keyframes = key_driver(source, source_name), _keyframes(source, source_name)
        if is_animated(targets[0], name):
            left.append(name)
        for target in targets:
            if name not in key_blocks(target):
                continue
            # A part that the head drives gets the keyframes too, since exporters do not follow drivers.
            if keyframes and not _keyframes(target, name) and name not in left:
                _copy_keyframes(keyframes, target, name, undo)
            if driver and not key_driver(target, name) and name not in left:
                drivers = ensure_animation(keys_of(target), undo).drivers
                copy = drivers.from_existing(src_driver=driver)
                undo.callback(drivers.remove, copy)
                copy.data_path = _path(name)
                _retarget(_driver_of(copy), sources, targets[0], undo)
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
    copy = curves.find(_path(name))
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


_STRIP_SETTINGS = (
    *("action_slot", "action_frame_start", "action_frame_end", "scale", "repeat", "frame_start_ui"),
    *("blend_type", "extrapolation", "blend_in", "blend_out", "use_reverse", "mute"),
)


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
