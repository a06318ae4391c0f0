"""Turns a take into an action on a head and its parts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ...pipeline.performances.clips import is_numbered_copy
from ...pipeline.performances.takes import ImportedTake, Take
from ...pipeline.report import listed
from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError
from ..animation import LINK_VARIABLE, ensure_animation, key_animation, keyframes_in, nla_strips
from ..checks import is_linked
from ..editing.context import current
from ..meshes import key_blocks, keys_of, read_array
from .clips import active_action, rest_keys

_LINEAR = 1  # This is how Blender stores a keyframe's linear interpolation.


def frame_rate() -> float:
    render = current().scene.render
    return float(render.fps / render.fps_base)


def add_take(objects: Sequence[bpy.types.Object], take: Take) -> ImportedTake:
    """Play the take as one action from the scene's first frame. `objects` are a head and then its parts.

    The parts get the action too, because exporters do not follow drivers. After an error nothing has changed.
    """
    scene, head = current().scene, objects[0]
    clip, notes = take.as_clip([list(key_blocks(obj)) for obj in objects], head.name, frame_rate())
    curves = clip.values
    moved = list({keys_of(obj): obj for obj in objects if key_blocks(obj).keys() & curves.keys()}.values())
    # A part that this take does not move must still stop playing the action that the take replaces.
    replaced = {active_action(obj) for obj in moved} - {None}
    stopped = [obj for obj in objects if active_action(obj) in replaced and keys_of(obj) not in map(keys_of, moved)]
    for obj in (*moved, *stopped):
        if is_linked(obj):
            raise TransferError(f'"{obj.name}" is linked from another file. Make it local to animate it')
        if (animation := keys_of(obj).animation_data) and animation.use_tweak_mode:
            raise TransferError(f'A strip of "{obj.name}" is being tweaked. Leave Tweak Mode in the NLA editor first')
    paths = {name: block.path_from_id("value") for obj in moved for name, block in key_blocks(obj).items()}
    frames = scene.frame_start + np.arange(len(clip.times))
    keyframes = {name: _keyframes(frames, values) for name, values in curves.items()}
    with ExitStack() as undo:
        if strip := _strip_with(moved[0], take.name, keyframes):
            action, slot = strip.action, getattr(strip, "action_slot", None)
        else:
            action, slot, new_curves = _new_action(take.name, undo)
            for name, points in keyframes.items():
                _fill(new_curves.new(paths[name]), points)
        stashed = [_play(obj, action, slot, undo) for obj in moved] + [_play(obj, None, None, undo) for obj in stopped]
        undo.pop_all()
    notes += [f'"{name}" was stashed in the NLA editor' for name in dict.fromkeys(stashed) if name]
    scene.frame_end = max(scene.frame_end, int(frames[-1]))
    driven = [name for name in curves if any(_has_own_driver(obj, paths[name]) for obj in moved)]
    warnings = [f"Drivers override the take on {listed(driven)}"] if driven else []
    return ImportedTake(action.name, (int(frames[0]), int(frames[-1])), list(curves), warnings, notes)


def _new_action(name: str, undo: ExitStack) -> tuple[bpy.types.Action, Any, Any]:
    """Return a new action for shape keys, its slot (None before Blender 4.4), and its collection of F-curves."""
    action: Any = bpy.data.actions.new(name)
    undo.callback(bpy.data.actions.remove, action)
    if bpy.app.version < (4, 4):
        action.id_root = "KEY"
        return action, None, action.fcurves
    slot = action.slots.new("KEY", name)
    return action, slot, action.layers.new("Layer").strips.new(type="KEYFRAME").channelbag(slot, ensure=True).fcurves


def _keyframes(frames: Floats, values: Floats) -> Floats:
    """Return (k, 2) frames and values. A value that holds keeps only the keyframes at its two ends."""
    changes = np.diff(values) != 0
    kept = np.r_[True, changes] | np.r_[changes, True]
    return np.column_stack([frames[kept], values[kept]]).astype(np.float32)


def _strip_with(obj: bpy.types.Object, name: str, keyframes: Mapping[str, Floats]) -> Any:
    """Return the NLA strip of an earlier import of the same take, if its keyframes have not been edited since."""

    def is_same(strip: Any, key: str) -> bool:
        curve: Any = keyframes_in(strip, key)
        if curve is None or key not in keyframes:
            return curve is None and key not in keyframes
        return np.array_equal(read_array(curve.keyframe_points, "co", 2), keyframes[key])

    strips = nla_strips(key_animation(obj))
    named = (strip for strip in strips if strip.action and is_numbered_copy(strip.action.name, name))
    return next((strip for strip in named if all(is_same(strip, key) for key in {*key_blocks(obj), *keyframes})), None)


def _fill(curve: bpy.types.FCurve, keyframes: Floats) -> None:
    points: Any = curve.keyframe_points
    points.add(len(keyframes))
    points.foreach_set("co", keyframes.ravel())
    points.foreach_set("interpolation", np.full(len(points), _LINEAR, np.int32))
    curve.update()


def _has_own_driver(obj: bpy.types.Object, path: str) -> bool:
    animation: Any = keys_of(obj).animation_data
    curve = animation.drivers.find(path)
    return bool(curve and [variable.name for variable in curve.driver.variables] != [LINK_VARIABLE])


def _play(obj: bpy.types.Object, action: bpy.types.Action | None, slot: Any, undo: ExitStack) -> str:
    """Make `action` the active one. The action that it replaces is stashed, and its name is returned."""
    animation = ensure_animation(keys_of(obj), undo)
    before, before_slot = animation.action, getattr(animation, "action_slot", None)
    if before == action:
        return ""
    if before:
        _stash(animation, before, before_slot, undo)
        rest_keys(obj, [animation], undo)
    if action:  # The glTF exporter makes one clip of the objects' tracks that share a name.
        _stash(animation, action, slot, undo)
    undo.callback(_assign, animation, before, before_slot)
    _assign(animation, action, slot)
    return before.name if before else ""


def _stash(animation: Any, action: bpy.types.Action, slot: Any, undo: ExitStack) -> None:
    if any(strip.action == action for strip in nla_strips(animation)):
        return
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
