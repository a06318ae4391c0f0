"""Keys whose sliders drive bones or whole objects, such as a jaw or eyes, and the motion that a viewer then sees."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..pipeline.placement import transformed
from ..solver.model.arrays import Floats
from .animation import key_driver, keys_read_by
from .meshes import key_blocks, mesh_of, vertex_positions
from .placement import lineage
from .temporary import set_for_now


def _movers(objects: Sequence[bpy.types.Object]) -> set[bpy.types.Object]:
    """Return the objects, their armatures and parents, and the targets of all their constraints."""
    found: set[Any] = set()
    more: set[Any] = set(objects)
    while more:
        found |= more
        owners = [owner for obj in more for owner in (obj, *(obj.pose.bones if obj.pose else ()))]
        aims = {getattr(constraint, "target", None) for owner in owners for constraint in owner.constraints}
        more = {*aims, *(other for obj in more for other in (obj.find_armature(), *lineage(obj)))} - found - {None}
    return found


def keys_moving_bones(objects: Sequence[bpy.types.Object]) -> list[str]:
    """Return the face's keys that drive a bone or an object which in turn moves the face."""
    owners = {owner for obj in objects for owner in (obj, mesh_of(obj), mesh_of(obj).shape_keys)}
    curves = [curve for obj in _movers(objects) if obj.animation_data for curve in obj.animation_data.drivers]
    moving = (curve for curve in curves if not curve.mute and not curve.data_path.startswith(("modifiers", "hide_")))
    read = {name for curve in moving for owner, name in keys_read_by(curve) if owner in owners}
    return list(dict.fromkeys(name for obj in objects for name in key_blocks(obj) if name in read))


def seen_motions(objects: Sequence[bpy.types.Object], names: Sequence[str]) -> dict[str, Floats]:
    """Return each key's evaluated (n, 3) offsets, for the vertices of all objects and in the first one's space."""
    if not names:
        return {}
    with ExitStack() as undo:
        undo.callback(bpy.context.evaluated_depsgraph_get)
        _bring_to_rest(objects, undo)
        at_rest = _shown_in_world(objects)
        to_head = np.linalg.inv(np.array(objects[0].matrix_world)[:3, :3])
        return {name: ((_shown_with(objects, name) - at_rest) @ to_head.T).astype(np.float32) for name in names}


def _bring_to_rest(objects: Sequence[bpy.types.Object], undo: ExitStack) -> None:
    """Reset poses and sliders, and switch off all animation and modifiers except armatures, constraints and drivers."""
    for mover in _movers(objects):
        set_for_now(mover, "hide_viewport", False, undo)
        if mover.pose:
            _stop_playing(mover.animation_data, undo)
            set_for_now(mover.data, "pose_position", "POSE", undo)
            for bone in mover.pose.bones:
                for channel in ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale"):
                    undo.callback(setattr, bone, channel, getattr(bone, channel)[:])
                bone.matrix_basis = Matrix()
    for obj in objects:
        set_for_now(obj, "show_only_shape_key", False, undo)
        for modifier in obj.modifiers:
            set_for_now(modifier, "show_viewport", modifier.show_viewport and modifier.type == "ARMATURE", undo)
        if keys := mesh_of(obj).shape_keys:
            _stop_playing(keys.animation_data, undo)
        for block in key_blocks(obj).values():
            set_for_now(block, "value", 0.0, undo)


def _stop_playing(animation: Any, undo: ExitStack) -> None:
    if animation:
        if slot := getattr(animation, "action_slot", None):
            undo.callback(setattr, animation, "action_slot", slot)
        for attribute, value in (("use_tweak_mode", False), ("use_nla", False), ("action", None)):
            set_for_now(animation, attribute, value, undo)


def _shown_with(objects: Sequence[bpy.types.Object], name: str) -> Floats:
    with ExitStack() as undo:
        for obj in (obj for obj in objects if name in key_blocks(obj)):
            if driver := key_driver(obj, name):
                set_for_now(driver, "mute", True, undo)
            block = key_blocks(obj)[name]
            for attribute, value in (("mute", False), ("slider_max", max(block.slider_max, 1.0)), ("value", 1.0)):
                set_for_now(block, attribute, value, undo)
        return _shown_in_world(objects)


def _shown_in_world(objects: Sequence[bpy.types.Object]) -> Floats:
    graph = bpy.context.evaluated_depsgraph_get()
    shown = [obj.evaluated_get(graph) for obj in objects]
    return np.concatenate([transformed(vertex_positions(mesh_of(obj)), np.array(obj.matrix_world)) for obj in shown])
