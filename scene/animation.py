"""Finds the drivers, keyframes and NLA strips of shape keys, on every Blender."""

from __future__ import annotations

import re
from contextlib import ExitStack
from math import isclose
from typing import Any, cast

import bpy

from ..solver.model.errors import TransferError
from .meshes import key_blocks, mesh_of
from .temporary import set_for_now

_BONE_CHANNEL = re.compile(r'pose\.bones\[".*"\]\.')
_KEY_IN_PATH = re.compile(r'key_blocks\["((?:[^"\\]|\\.)*)"\]')


def key_path(name: str) -> str:
    """Return the data path of a key's slider."""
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
    return curves.find(key_path(name)) if curves else None


def key_curve(obj: bpy.types.Object, name: str) -> bpy.types.FCurve | None:
    """Return a key's F-curve in the active action."""
    return keyframes_in(key_animation(obj), name)


def key_driver(obj: bpy.types.Object, name: str) -> bpy.types.FCurve | None:
    animation = key_animation(obj)
    return animation.drivers.find(key_path(name)) if animation else None


def driver_of(curve: bpy.types.FCurve) -> bpy.types.Driver:
    return cast("bpy.types.Driver", curve.driver)


def is_animated(obj: bpy.types.Object, name: str) -> bool:
    """Whether the key has a driver or keyframes."""
    return bool(key_driver(obj, name) or key_curve(obj, name))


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
    readers = (reader for variable in driver_of(curve).variables for reader in variable.targets if reader.id)
    found = ((reader.id, _KEY_IN_PATH.search(reader.data_path)) for reader in readers)
    return [(owner, bpy.utils.unescape_identifier(match[1])) for owner, match in found if owner and match]


def reads_bones(curve: bpy.types.FCurve) -> bool:
    """Tell whether a driver reads a bone's transform. A bone's custom property is a setting, and does not count."""
    readers = (reader for variable in driver_of(curve).variables for reader in variable.targets)
    return any(reader.bone_target or _BONE_CHANNEL.match(reader.data_path) for reader in readers)


def ensure_animation(owner: Any, undo: ExitStack) -> Any:
    """Return the animation data of an object or of shape key data, and add it if there is none."""
    if owner.animation_data is None:
        undo.callback(owner.animation_data_clear)
    return owner.animation_data_create()


def slot_of(user: Any) -> Any:
    """Return the action slot of animation data or of an NLA strip, which is None before Blender 4.4."""
    return getattr(user, "action_slot", None)


def set_action(animation: Any, action: Any, slot: Any, undo: ExitStack) -> None:
    """Replace the active action, or with None take it off."""
    if before := slot_of(animation):
        undo.callback(setattr, animation, "action_slot", before)
    set_for_now(animation, "action", action, undo)
    if slot:
        animation.action_slot = slot


def play_only(animation: Any, action: Any, slot: Any, undo: ExitStack) -> None:
    """Switch the NLA off, so that only this action plays, or with None nothing. `animation` may be None."""
    if animation:
        set_for_now(animation, "use_tweak_mode", False, undo)
        set_for_now(animation, "use_nla", False, undo)
        set_action(animation, action, slot, undo)


def check_not_tweaked(obj: bpy.types.Object, animation: Any) -> None:
    if animation and animation.use_tweak_mode:
        raise TransferError(f'A strip of "{obj.name}" is being tweaked. Leave Tweak Mode in the NLA editor first')
