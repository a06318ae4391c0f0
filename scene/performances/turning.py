"""Turns a character's head and eye bones by a capture's angles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ...pipeline.names.spellings import by_arkit_name
from ...pipeline.performances.takes import Take
from ...pipeline.performances.turning import bone_rotations, eye_bones, face_axes, gaze_keys_moving, head_bone
from ...pipeline.report import quoted
from ...solver.model.errors import TransferError
from ..driven_bones import keys_moving_bones
from ..placement import rest_matrices
from ..store import stored_meshes
from .actions import Channel

_TOLERANCE = np.radians(0.2)  # Thinning changes an angle by about this much at most.
_OVERRIDING = ("COPY_ROTATION", "COPY_TRANSFORMS", "DAMPED_TRACK", "TRACK_TO", "LOCKED_TRACK", "STRETCH_TO", "IK")


def turning_channels(objects: Sequence[bpy.types.Object], take: Take) -> tuple[Any, list[Channel], Take]:
    """Return the face's armature, the curves that turn its bones, and the take that is to play with them.

    `take` has a sample for each frame. It comes back with notes, and without gaze keys that would turn an eye twice.
    """
    meshes = stored_meshes(objects)
    armature: Any = meshes[0].skeleton or (objects[0].parent if objects[0].parent_type == "BONE" else None)
    if armature is None:
        raise TransferError(f'"{objects[0].name}" has no armature, so there are no bones to turn')
    moved = {name for name, values in take.angles.items() if values.any()}
    if not moved:
        raise TransferError(f'"{take.name}" has no head or eye angles to turn bones by')
    if max(np.abs(values).max() for values in take.angles.values()) > 2 * np.pi:
        raise TransferError(f'The angles in "{take.name}" are not in radians')
    free = [bone.name for bone in armature.pose.bones if not _is_overridden(bone)]
    axes, notes = face_axes(meshes), list(take.notes)
    bones = {"head": head_bone(free)}
    if not any(name.startswith("eyeLook") for name in by_arkit_name(keys_moving_bones(objects))):
        bones |= eye_bones(meshes, axes)
    wanted = {turned: bones.get(turned) for turned in ("head", "leftEye", "rightEye") if _has(moved, turned)}
    turning = {turned: name for turned, name in wanted.items() if name and name in free}
    if lacking := dict.fromkeys("head" if turned == "head" else "eye" for turned in wanted.keys() - turning.keys()):
        notes.append(f"There is no {' or '.join(sorted(lacking))} bone that is free to turn")
    if not _has(moved, "head"):
        notes.append("The take has no head angles")
    eyes = [name for turned, name in turning.items() if turned != "head"]
    if doubled := gaze_keys_moving(meshes, eyes):
        notes.append(f"{quoted(eyes)} turn the eyes. For the lids to follow, transfer again with Gaze set to Bones")
    to_world, channels = rest_matrices([armature])[0], []
    for turned, name in turning.items():
        bone = armature.pose.bones[name]
        rest = (to_world @ np.array(bone.bone.matrix_local))[:3, :3]
        values = bone_rotations(take, turned, axes, rest, bone.rotation_mode)
        kind = {"QUATERNION": "quaternion", "AXIS_ANGLE": "axis_angle"}.get(bone.rotation_mode, "euler")
        tolerance = _TOLERANCE / 2 if kind == "quaternion" else _TOLERANCE  # A quaternion holds half the angle.
        path = bone.path_from_id(f"rotation_{kind}")
        channels += [Channel(path, index, name, column, tolerance) for index, column in enumerate(values.T)]
    weights = {name: values for name, values in take.weights.items() if name not in doubled}
    return armature, channels, replace(take, weights=weights, notes=tuple(notes))


def _has(angles: set[str], turned: str) -> bool:
    return any(name.startswith(turned) for name in angles)


def _is_overridden(bone: Any) -> bool:
    return any(one.type in _OVERRIDING and one.enabled and one.influence == 1 for one in bone.constraints)
