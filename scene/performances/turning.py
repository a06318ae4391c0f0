"""Turns a character's head and eye bones by a capture's angles, and reads those turns back for a file."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from scipy.spatial.transform import Rotation

from ...pipeline.names.spellings import by_arkit_name
from ...pipeline.performances.clips import WeightsClip
from ...pipeline.performances.takes import Take
from ...pipeline.performances.turning import bone_turns, in_space
from ...solver.geometry.vectors import unit
from ...solver.model.arrays import Floats
from ..animation import action_curves, nla_strips
from ..context import frame_rate
from ..driven_bones import keys_moving_bones
from ..placement import rest_matrices
from ..store import stored_meshes
from .actions import Channel
from .layers import addresses, is_take

_TOLERANCE = np.radians(0.2)  # Thinning changes each angle by about this much at most.
_OVERRIDING = ("COPY_ROTATION", "COPY_TRANSFORMS", "DAMPED_TRACK", "TRACK_TO", "LOCKED_TRACK", "STRETCH_TO", "IK")


def armature_of(head: Any) -> Any:
    """Return the armature that deforms a head, or that it is a child of, or None."""
    return head.find_armature() or (head.parent if head.parent and head.parent.pose else None)


def turning_channels(objects: Sequence[bpy.types.Object], take: Take) -> tuple[list[Channel], Take]:
    """Return the curves that turn the face's bones, and the take that is to play with them. It has a sample a frame."""
    armature, channels = armature_of(objects[0]), []
    free = [bone.name for bone in armature.pose.bones if not _is_overridden(bone)] if armature else []
    has_driven_eyes = any(name.startswith("eyeLook") for name in by_arkit_name(keys_moving_bones(objects)))
    turns, take = bone_turns(stored_meshes(objects), take, free, has_driven_eyes=has_driven_eyes)
    for name, in_world in turns.items():
        bone = armature.pose.bones[name]
        values = _to_values(Rotation.from_matrix(in_space(in_world, _rest_axes(bone))), bone.rotation_mode)
        tolerance = _TOLERANCE / (2 if bone.rotation_mode == "QUATERNION" else 1)  # A quaternion holds half the angle.
        channels += [Channel(_path(bone), index, name, column, tolerance) for index, column in enumerate(values.T)]
    return channels, take


def with_turns(clip: WeightsClip, head: bpy.types.Object) -> WeightsClip:
    """Add what the armature's track of the clip's name does to the bones that takes turn, in the head's own space."""
    armature = armature_of(head)
    animation = armature and armature.animation_data
    if not (track := animation and animation.nla_tracks.get(clip.name)) or not track.strips:
        return clip
    turned, curves = addresses(filter(is_take, nla_strips(animation))), action_curves(track.strips[0])
    turns, frames = {}, (clip.times * frame_rate()).tolist()
    for bone in (bone for bone in armature.pose.bones if (_path(bone), 0) in turned):
        own = [curves.find(_path(bone), index=index) for index in range(len(armature.path_resolve(_path(bone))))]
        if all(own):
            values = np.array([[curve.evaluate(frame) for curve in own] for frame in frames])
            in_world = in_space(_from_values(values, bone.rotation_mode).as_matrix(), np.linalg.inv(_rest_axes(bone)))
            turns[bone.name] = in_space(in_world, rest_matrices([head])[0][:3, :3])
    return replace(clip, turns=turns)


def _is_overridden(bone: Any) -> bool:
    return any(one.type in _OVERRIDING and one.enabled and one.influence == 1 for one in bone.constraints)


def _rest_axes(bone: Any) -> Floats:
    return np.asarray((rest_matrices([bone.id_data])[0] @ np.array(bone.bone.matrix_local))[:3, :3])


def _path(bone: Any) -> str:
    kind = {"QUATERNION": "quaternion", "AXIS_ANGLE": "axis_angle"}.get(bone.rotation_mode, "euler")
    return str(bone.path_from_id(f"rotation_{kind}"))


def _to_values(turns: Rotation, mode: str) -> Floats:
    """Return k rotations as the (k, 3) or (k, 4) values of a rotation mode."""
    if mode == "QUATERNION":
        return np.roll(turns.as_quat(canonical=True), 1, axis=1)
    if mode == "AXIS_ANGLE":
        return np.column_stack([turns.magnitude(), turns.as_rotvec()])
    return np.asarray(turns.as_euler(mode.lower())[:, [mode.index(axis) for axis in "XYZ"]])


def _from_values(values: Floats, mode: str) -> Rotation:
    if mode == "QUATERNION":
        return Rotation.from_quat(np.roll(values, -1, axis=1))
    if mode == "AXIS_ANGLE":
        return Rotation.from_rotvec(values[:, :1] * unit(values[:, 1:]))
    return Rotation.from_euler(mode.lower(), values[:, ["XYZ".index(axis) for axis in mode]])
