"""The drivers by which controls move keys. They are the only record of which control gives which key."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

import bpy

from ....pipeline.performances.controls.design import (
    PREFIX,
    SLIDER,
    ControlChannel,
    KeyControl,
    formula,
    to_channels,
    travel_of,
)
from ....pipeline.performances.thinning import TOLERANCE
from ....solver.model.arrays import Floats
from ...animation import ensure_animation, key_animation, key_path, keyframes_in
from ...meshes import key_blocks, keys_of, read_array
from ..actions import Channel
from ..layers import players

MARKER = "expression_transfer_controls"  # The controls' armature data, and all that is made for it, has this property.


def rig_read_by(curve: Any) -> Any:
    """Return the controls that a driver of ours reads. For any other driver, return None."""
    variables = curve.driver.variables
    rig: Any = variables[0].targets[0].id if variables and variables[0].name.startswith(PREFIX) else None
    return rig if getattr(rig, "type", "") == "ARMATURE" and MARKER in rig.data else None


def remove_orphans(obj: bpy.types.Object) -> None:
    """Remove the drivers that are left over from controls which the artist has deleted."""
    animation: Any = key_animation(obj)
    for curve in animation.drivers[:] if animation else ():
        variables = curve.driver.variables
        if variables and variables[0].name.startswith(PREFIX) and variables[0].targets[0].id is None:
            animation.drivers.remove(curve)


def control_drivers(obj: bpy.types.Object) -> dict[str, Any]:
    """Return the drivers by which controls move an object's keys, under the keys' names."""
    animation = key_animation(obj)
    curves = {curve.data_path: curve for curve in (animation.drivers if animation else ()) if rig_read_by(curve)}
    return {name: curves[key_path(name)] for name in key_blocks(obj) if key_path(name) in curves} if curves else {}


def controls_of(head: bpy.types.Object) -> Any:
    """Return the armature that holds a head's controls, or None."""
    animation = key_animation(head)
    return next(filter(None, map(rig_read_by, animation.drivers if animation else ())), None)


def bindings_of(head: bpy.types.Object) -> dict[str, KeyControl]:
    """Return what drives each controlled key of the head, and of the parts that have keys of their own."""
    found: dict[str, KeyControl] = {}
    for obj in reversed(driven_objects(head)):
        for name, curve in control_drivers(obj).items():
            variable = curve.driver.variables[0]
            role = variable.name.removeprefix(PREFIX)
            found[name] = KeyControl(role, variable.targets[0].bone_target if role == SLIDER else "")
    return found


def driven_objects(head: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the head, and then an object for each other mesh whose keys its controls drive directly."""
    rig = controls_of(head)
    others = (obj for obj in bpy.data.objects if rig and obj.type == "MESH" and obj.data != head.data)
    return [head, *{obj.data: obj for obj in others if controls_of(obj) == rig}.values()]


def channel_path(channel: ControlChannel) -> str:
    return f'pose.bones["{bpy.utils.escape_identifier(channel.bone)}"].{channel.kind}'


def control_channels(
    head: bpy.types.Object, weights: Mapping[str, Floats], tolerance: float = TOLERANCE
) -> tuple[list[Channel], list[str]]:
    """Return the curves on the controls that give the keys these (k,) weights, and the keys that they cover."""
    bindings = bindings_of(head)
    covered = [name for name in weights if name in bindings]
    found = to_channels({bindings[name]: weights[name] for name in covered})
    channels = [
        Channel(channel_path(one), one.axis, one.bone, values, tolerance * min(travel_of(one), 1))
        for one, values in found.items()
    ]
    return channels, covered


def drive(obj: bpy.types.Object, name: str, rig: bpy.types.Object, binding: KeyControl, undo: ExitStack) -> None:
    """Add a control's driver to a key that has no driver."""
    drivers = ensure_animation(keys_of(obj), undo).drivers
    curve = drivers.new(key_path(name))
    undo.callback(drivers.remove, curve)
    curve.keyframe_points.clear()
    expression, variables = formula(binding)
    for variable_name, channel in variables.items():
        variable = curve.driver.variables.new()
        variable.name, variable.type = variable_name, "TRANSFORMS"
        reader = variable.targets[0]
        reader.id, reader.bone_target, reader.transform_space = rig, channel.bone, "LOCAL_SPACE"
        reader.transform_type = ("LOC_" if channel.kind == "location" else "SCALE_") + "XYZ"[channel.axis]
    curve.driver.type, curve.driver.expression = "SCRIPTED", expression


def has_keyframes(obj: bpy.types.Object, name: str) -> bool:
    """Tell whether something that plays now raises the key. A glTF clip holds every key that it leaves alone at 0."""
    curves: Any = (keyframes_in(player, name) for player in players(key_animation(obj)))
    return any(
        curve and not curve.mute and (curve.modifiers or read_array(curve.keyframe_points, "co", 2)[:, 1].any())
        for curve in curves
    )


def update_driver_mutes(obj: bpy.types.Object) -> list[str]:
    """Unmute the controls' drivers on an object's keys, and mute those that would override keyframes.

    Returns the keys that were left to their keyframes.
    """
    drivers = control_drivers(obj)
    for name, curve in drivers.items():
        curve.mute = has_keyframes(obj, name)
    return [name for name, curve in drivers.items() if curve.mute]
