"""The motion that a viewer sees where bones move a face: in a pose, or under a key whose slider drives them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from operator import setitem
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..pipeline.stores.placement import transformed
from ..solver.model.arrays import Floats
from .animation import all_curves, key_driver, keys_read_by, play_only
from .meshes import key_blocks, mesh_of, vertex_positions
from .placement import lineage
from .temporary import set_for_now

# These modifiers keep the vertices, and bones can move a face through them.
_POSED_MODIFIERS = ("ARMATURE", "LATTICE", "HOOK", "MESH_DEFORM", "CORRECTIVE_SMOOTH")
# Constraints and bendy bones leave noise of about this fraction of the coordinates on vertices that do not move.
_EVALUATION_ROUNDING = 2e-6
_CUSTOM_PROPERTY = re.compile(r'(pose\.bones\[".*"\])\["(.*)"\]')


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
    return _motions(objects, {name: partial(_raise_key, objects, name) for name in names}, ("ARMATURE",))


def pose_actions(objects: Sequence[bpy.types.Object]) -> dict[str, tuple[bpy.types.Object, list[bpy.types.FCurve]]]:
    """Return each pose asset or single-frame action that fits an armature of the face, with that and its curves."""
    armatures = sorted((obj for obj in _movers(objects) if obj.pose), key=lambda obj: obj.name)
    found = {}
    for action in bpy.data.actions if armatures else ():
        curves = [curve for curve in all_curves(action) if not curve.mute and curve.keyframe_points]
        if action.asset_data or len({point.co.x for curve in curves for point in curve.keyframe_points[:2]}) == 1:
            fits = [(armature, [curve for curve in curves if _sets_bone(armature, curve)]) for armature in armatures]
            if (best := max(fits, key=lambda fit: len(fit[1])))[1]:
                found[action.name] = best
    return found


def _sets_bone(armature: Any, curve: bpy.types.FCurve) -> bool:
    try:
        return curve.data_path.startswith("pose.bones[") and armature.path_resolve(curve.data_path) is not None
    except ValueError:
        return False


def posed_motions(objects: Sequence[bpy.types.Object]) -> dict[str, Floats]:
    """Return the same as `seen_motions` for each of the `pose_actions`."""
    poses = {name: partial(_take_pose, *pose) for name, pose in pose_actions(objects).items()}
    return _motions(objects, poses, _POSED_MODIFIERS)


def _motions(
    objects: Sequence[bpy.types.Object], changes: Mapping[str, Callable[[ExitStack], None]], modifiers: Collection[str]
) -> dict[str, Floats]:
    """Make each change to the scene at rest, measure how the objects move, and take it back."""
    if not changes:
        return {}
    with ExitStack() as undo:
        undo.callback(bpy.context.evaluated_depsgraph_get)
        _bring_to_rest(objects, modifiers, undo)
        at_rest, motions = _shown_in_world(objects), {}
        to_head = np.linalg.inv(np.array(objects[0].matrix_world)[:3, :3])
        rounding = _EVALUATION_ROUNDING * np.abs(at_rest).max()
        for name, change in changes.items():
            with ExitStack() as changed:
                change(changed)
                offsets = _shown_in_world(objects) - at_rest
            offsets[np.abs(offsets).max(axis=1) < rounding] = 0
            motions[name] = (offsets @ to_head.T).astype(np.float32)
        return motions


def _bring_to_rest(objects: Sequence[bpy.types.Object], modifiers: Collection[str], undo: ExitStack) -> None:
    """Reset poses and sliders, and switch off all animation, and all modifiers but those of these types."""
    for mover in _movers(objects):
        set_for_now(mover, "hide_viewport", False, undo)
        if mover.pose:
            play_only(mover.animation_data, None, None, undo)
            set_for_now(mover.data, "pose_position", "POSE", undo)
            for bone in mover.pose.bones:
                for channel in ("location", "rotation_quaternion", "rotation_euler", "rotation_axis_angle", "scale"):
                    undo.callback(setattr, bone, channel, getattr(bone, channel)[:])
                bone.matrix_basis = Matrix()
    for obj in objects:
        set_for_now(obj, "show_only_shape_key", False, undo)
        for modifier in obj.modifiers:
            set_for_now(modifier, "show_viewport", modifier.show_viewport and modifier.type in modifiers, undo)
        if keys := mesh_of(obj).shape_keys:
            play_only(keys.animation_data, None, None, undo)
        for block in key_blocks(obj).values():
            set_for_now(block, "value", 0.0, undo)


def _raise_key(objects: Sequence[bpy.types.Object], name: str, undo: ExitStack) -> None:
    for obj in (obj for obj in objects if name in key_blocks(obj)):
        if driver := key_driver(obj, name):
            set_for_now(driver, "mute", True, undo)
        block = key_blocks(obj)[name]
        for attribute, value in (("mute", False), ("slider_max", max(block.slider_max, 1.0)), ("value", 1.0)):
            set_for_now(block, attribute, value, undo)


def _take_pose(armature: Any, curves: Sequence[bpy.types.FCurve], undo: ExitStack) -> None:
    undo.callback(armature.update_tag)
    for curve in curves:
        setting: Any = armature.path_resolve(curve.data_path)
        if hasattr(setting, "__setitem__"):  # It is an array, such as a location.
            put, before = partial(setitem, setting, curve.array_index), setting[curve.array_index]
        elif custom := _CUSTOM_PROPERTY.fullmatch(curve.data_path):
            bone, name = armature.path_resolve(custom[1]), bpy.utils.unescape_identifier(custom[2])
            put, before = partial(setitem, bone, name), setting
        else:
            owner, _, name = curve.data_path.rpartition(".")
            put, before = partial(setattr, armature.path_resolve(owner), name), setting
        if isinstance(before, int | float):  # A choice, such as the rotation mode, stays as it is.
            undo.callback(put, before)
            put(type(before)(curve.keyframe_points[0].co.y))
    armature.update_tag()


def _shown_in_world(objects: Sequence[bpy.types.Object]) -> Floats:
    graph = bpy.context.evaluated_depsgraph_get()
    shown = [obj.evaluated_get(graph) for obj in objects]
    return np.concatenate([transformed(vertex_positions(mesh_of(obj)), np.array(obj.matrix_world)) for obj in shown])
