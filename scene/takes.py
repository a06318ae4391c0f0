"""Makes an action of a take, on a head and its parts."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ..pipeline.report import listed
from ..pipeline.takes import ImportedTake, Take
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .animation import LINK_VARIABLE
from .checks import is_linked
from .editing.context import current
from .meshes import key_blocks, keys_of

_LINEAR = 1  # a keyframe's interpolation, as Blender stores it


def frame_rate() -> float:
    render = current().scene.render
    return float(render.fps / render.fps_base)


def add_take(objects: Sequence[bpy.types.Object], take: Take) -> ImportedTake:
    """One new action for a head, which comes first, and its parts, since exporters do not follow drivers.

    It starts at the scene's first frame. All of it is done, or nothing.
    """
    scene, head = current().scene, objects[0]
    clip, notes = take.as_clip([list(key_blocks(obj)) for obj in objects], head.name, frame_rate())
    curves = clip.values
    moved = list({keys_of(obj): obj for obj in objects if key_blocks(obj).keys() & curves.keys()}.values())
    for obj in moved:
        if is_linked(obj):
            raise TransferError(f'"{obj.name}" is linked from another file. Make it local to animate it')
        if (animation := keys_of(obj).animation_data) and animation.use_tweak_mode:
            raise TransferError(f'A strip of "{obj.name}" is being tweaked. Leave Tweak Mode in the NLA editor first')
    paths = {name: block.path_from_id("value") for obj in moved for name, block in key_blocks(obj).items()}
    frames = scene.frame_start + np.arange(len(clip.times))
    with ExitStack() as undo:
        action, slot, new_curves = _new_action(take.name, undo)
        for name, values in curves.items():
            _fill(new_curves.new(paths[name]), frames, values)
        stashed = [_play(obj, action, slot, undo) for obj in moved]
        undo.pop_all()
    notes += [f'"{name}" was stashed in the NLA editor' for name in dict.fromkeys(stashed) if name]
    scene.frame_end = max(scene.frame_end, int(frames[-1]))
    driven = [name for name in curves if any(_has_own_driver(obj, paths[name]) for obj in moved)]
    warnings = [f"Drivers override the take on {listed(driven)}"] if driven else []
    return ImportedTake(action.name, (int(frames[0]), int(frames[-1])), list(curves), warnings, notes)


def _new_action(name: str, undo: ExitStack) -> tuple[bpy.types.Action, Any, Any]:
    """An action for shape keys, its slot from Blender 4.4, and its curves."""
    action: Any = bpy.data.actions.new(name)
    undo.callback(bpy.data.actions.remove, action)
    if bpy.app.version < (4, 4):
        action.id_root = "KEY"
        return action, None, action.fcurves
    slot = action.slots.new("KEY", name)
    return action, slot, action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True).fcurves


def _fill(curve: bpy.types.FCurve, frames: Floats, values: Floats) -> None:
    """A value that holds needs keyframes only at its two ends."""
    changes = np.diff(values) != 0
    kept = np.r_[True, changes] | np.r_[changes, True]
    points: Any = curve.keyframe_points
    points.add(int(kept.sum()))
    points.foreach_set("co", np.column_stack([frames[kept], values[kept]]).astype(np.float32).ravel())
    points.foreach_set("interpolation", np.full(len(points), _LINEAR, np.int32))
    curve.update()


def _has_own_driver(obj: bpy.types.Object, path: str) -> bool:
    animation: Any = keys_of(obj).animation_data
    curve = animation.drivers.find(path)
    return bool(curve and [variable.name for variable in curve.driver.variables] != [LINK_VARIABLE])


def _play(obj: bpy.types.Object, action: bpy.types.Action, slot: Any, undo: ExitStack) -> str:
    """Returns the name of the action that had to make way, which is stashed."""
    if keys_of(obj).animation_data is None:
        undo.callback(keys_of(obj).animation_data_clear)
    animation: Any = keys_of(obj).animation_data_create()
    before, before_slot = animation.action, getattr(animation, "action_slot", None)
    if before and not any(strip.action == before for track in animation.nla_tracks for strip in track.strips):
        _stash(animation, before, before_slot, undo)
    # The glTF exporter makes one clip of the objects' tracks that share a name.
    _stash(animation, action, slot, undo)
    undo.callback(_assign, animation, before, before_slot)
    _assign(animation, action, slot)
    return before.name if before else ""


def _stash(animation: Any, action: bpy.types.Action, slot: Any, undo: ExitStack) -> None:
    track = animation.nla_tracks.new()
    undo.callback(animation.nla_tracks.remove, track)
    strip = track.strips.new(action.name, int(action.frame_range[0]), action)
    track.name, track.mute = action.name, True
    if slot:
        strip.action_slot = slot


def _assign(animation: Any, action: bpy.types.Action | None, slot: Any) -> None:
    animation.action = action
    if slot:
        animation.action_slot = slot
