"""Adds controls to a face, keeps them in step with its keys, and removes them."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, cast

import bpy
import numpy as np

from ....pipeline.names.mark_names import MAX_NAME_BYTES
from ....pipeline.performances.controls.design import PREFIX, SLIDER, KeyControl, limits, roles_of
from ....pipeline.performances.controls.layout import control_places, face_frame, swapped_sides
from ....pipeline.stores.faces import LoadedFace
from ....pipeline.stores.placement import is_flattened
from ....pipeline.stores.reading import read_face
from ....pipeline.stores.standing import standing_keys
from ....solver.geometry.mesh import vertex_areas
from ....solver.geometry.vectors import length
from ....solver.model.arrays import Floats
from ....solver.model.errors import TransferError
from ....solver.model.result import Motion
from ... import checks
from ...animation import key_driver
from ...context import current
from ...editing.modes import object_mode
from ...meshes import key_blocks
from ...placement import rest_matrices
from ...store import object_of, stored_meshes
from .armature import add_bones, new_rig, set_limits
from .assets import add_pose_assets, pose_assets
from .baking import bake_to_keys, pose_controls
from .drivers import (
    MARKER,
    bindings_of,
    controls_of,
    drive,
    driven_objects,
    remove_orphans,
    rig_read_by,
    update_driver_mutes,
)

# The head's bone is the last one that, with its children, carries this fraction of what the keys move.
_HEAD_SHARE = 0.7


def add_controls(objects: Sequence[bpy.types.Object]) -> bpy.types.Object:
    """Give a head, which comes first, and its parts controls, and return their armature.

    Controls that the head has already are kept, and get those that its new keys need. All is done, or nothing.
    """
    head = objects[0]
    for obj in objects:
        checks.check_relative(obj)
        remove_orphans(obj)
    free, rig = _free_keys(objects), controls_of(head)
    if rig and not free:
        return cast("bpy.types.Object", rig)
    checks.check_editable(head)
    with object_mode(), ExitStack() as undo:
        face = read_face(stored_meshes(objects))
        if is_flattened(face.pieces[0].face_to_world):
            raise TransferError(f'"{head.name}" has a scale of zero, or a transform that is not finite')
        roles = roles_of(*map(key_blocks, objects))
        known = bindings_of(head)
        roles = {name: role for name, role in roles.items() if name in free or name in known}
        vertices, motions = _in_space(face, roles, face.pieces[0].face_to_world)
        frame = rest_matrices([rig])[0] if rig else face_frame(vertices, face.face.triangles, motions)
        if not motions or frame is None or not (rig or any(head in owners for owners in free.values())):
            raise TransferError(
                f'"{head.name}" has no ARKit keys that are free of drivers. Transfer expressions first'
                if any(key_driver(head, name) for name in key_blocks(head))
                else f'"{head.name}" has no ARKit keys that move it. Transfer expressions first'
            )
        vertices, motions = _in_space(face, roles, np.linalg.solve(frame, face.pieces[0].face_to_world))
        swaps = swapped_sides(motions)
        places = control_places(vertices, face.face.triangles, motions)
        bindings = dict(known)
        for name in (name for name in free if name not in known):
            role = roles.get(name)
            bindings[name] = (
                KeyControl(swaps.get(role, role)) if role else KeyControl(SLIDER, _slider_name(name, bindings))
            )
        rig = rig or new_rig(head, _carrier(face, motions), frame, undo)
        add_bones(rig, places, {one.slider: name for name, one in bindings.items() if one.slider}, undo)
        blocks = {name: block for obj in reversed(objects) for name, block in key_blocks(obj).items()}
        values = {name: blocks[name].value for name in free if name not in known}
        for name, owners in free.items():
            for obj in owners:
                drive(obj, name, rig, bindings[name], undo)
        add_pose_assets(undo)
        undo.pop_all()
    blocks = {name: block for obj in driven_objects(head)[::-1] for name, block in key_blocks(obj).items()}
    set_limits(rig, limits({one: (blocks[name].slider_min, blocks[name].slider_max) for name, one in bindings.items()}))
    keyed = {name for obj in objects for name in update_driver_mutes(obj)}
    if raised := {name: value for name, value in values.items() if value and name not in keyed}:
        pose_controls(head, raised)
        rig.data[MARKER] = json.dumps(json.loads(rig.data[MARKER]) | raised)
    current().view_layer.update()
    return cast("bpy.types.Object", rig)


def _free_keys(objects: Sequence[bpy.types.Object]) -> dict[str, list[bpy.types.Object]]:
    """Return the objects on which each key needs a control's driver.

    Keys that shape the character get none. Nor does a key that the artist drives on the head, on any object.
    """
    head = objects[0]
    found: dict[str, list[bpy.types.Object]] = {}
    standing = {name for mesh in stored_meshes(objects) for name in standing_keys(mesh)}
    taken = {name for name in key_blocks(head) if (curve := key_driver(head, name)) and not rig_read_by(curve)}
    for obj in {obj.data: obj for obj in objects if not checks.is_linked(obj)}.values():
        for name in key_blocks(obj):
            if name not in standing and name not in taken and not key_driver(obj, name):
                found.setdefault(name, []).append(obj)
    return found


def _in_space(face: LoadedFace, roles: Mapping[str, str], matrix: Floats) -> tuple[Floats, dict[str, Motion]]:
    """Return the face's vertices, and its keys by role, after a (4, 4) matrix."""
    by_role = {role: face.motion(name) for name, role in roles.items()}
    motions = {role: Motion(one.vertices, one.offsets @ matrix[:3, :3].T) for role, one in by_role.items()}
    return face.face.vertices @ matrix[:3, :3].T + matrix[:3, 3], motions


def _slider_name(key: str, bindings: Mapping[str, KeyControl]) -> str:
    """Return a bone's name that ends as the key's does, so that Blender pairs a left slider with the right one."""
    taken, number = {one.slider for one in bindings.values()}, 0
    while True:
        start = f"{PREFIX}key{number or ''}_"
        name = start + key.encode()[len(start) - MAX_NAME_BYTES :].decode(errors="ignore")
        if name not in taken:
            return name
        number += 1


def _carrier(face: LoadedFace, motions: Mapping[str, Motion]) -> tuple[Any, str]:
    """Return the armature and the bone that carry the face, or else the head and ""."""
    mesh = face.pieces[0].mesh
    head = object_of(mesh)
    armature: Any = head.find_armature()
    if armature is None or not mesh.bones:
        return head, ""
    # The jaw and the eyeballs may have bones of their own, so the brows, lids and cheeks decide if they move.
    upper = [one for role, one in motions.items() if not role.startswith(("jaw", "mouth", "tongue", "eyeLook"))]
    moved = Motion.sum(Motion(one.vertices, np.abs(one.offsets)) for one in upper or motions.values())
    weights = length(moved.dense(len(face.face.vertices))) * vertex_areas(face.face.vertices, face.face.triangles)
    carried: dict[Any, float] = {}
    own = {
        bone: float(one.weights @ weights[one.vertices])
        for one in mesh.bones
        if (bone := armature.data.bones.get(one.name))
    }
    for bone, share in own.items():
        for holder in (bone, *bone.parent_recursive):
            carried[holder] = carried.get(holder, 0) + share
    holders = [bone for bone, share in carried.items() if share >= _HEAD_SHARE * sum(own.values()) > 0]
    chosen = max(holders, key=lambda bone: len(bone.parent_recursive)) if holders else max(own, key=own.__getitem__)
    return armature, chosen.name


def remove_controls(head: bpy.types.Object) -> None:
    """Remove a head's controls, if it has any, and all that came with them. Their animation is baked to the keys."""
    if (rig := controls_of(head)) is None:
        return
    with object_mode():
        bake_to_keys(head)
        values = json.loads(rig.data[MARKER])
        every_key: Any = bpy.data.shape_keys
        for keys in (keys for keys in every_key if keys.animation_data):
            animation = keys.animation_data
            curves = [curve for curve in animation.drivers if rig_read_by(curve) == rig]
            paths = {curve.data_path for curve in curves if not curve.mute}
            for curve in curves:
                animation.drivers.remove(curve)
            for block in (block for block in keys.key_blocks if block.path_from_id("value") in paths):
                block.value = values.get(block.name, 0.0)
            if curves and not (animation.drivers or animation.action or animation.nla_tracks):
                keys.animation_data_clear()
    shapes = {bone.custom_shape for bone in rig.pose.bones if bone.name.startswith(PREFIX)} - {None}
    _remove_with_data([rig])
    _remove_with_data([shape for shape in shapes if not shape.users])
    armatures: Any = bpy.data.armatures
    if not any(MARKER in armature and armature.users for armature in armatures):
        bpy.data.batch_remove([action for action in pose_assets() if action.users == action.use_fake_user])


def _remove_with_data(objects: Sequence[Any]) -> None:
    data = {obj.data for obj in objects}
    bpy.data.batch_remove(objects)
    bpy.data.batch_remove([one for one in data if one and not one.users])
