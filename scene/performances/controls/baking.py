"""Moves a face's animation from its keys to its controls, and back."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from math import ceil, floor
from typing import Any

import bpy
import numpy as np

from ....pipeline.performances.controls.design import PREFIX, ControlChannel, to_channels
from ....solver.model.arrays import Floats
from ....solver.model.errors import TransferError
from ...animation import all_curves, ensure_animation, key_animation, linked_head, nla_strips
from ...checks import check_editable, is_linked
from ...meshes import active_scene, key_blocks, keys_of, mesh_of
from ...temporary import set_for_now, swap_mesh
from ..actions import Channel, new_action
from ..sampling import played_weights
from .drivers import (
    bindings_of,
    channel_path,
    control_channels,
    control_drivers,
    controls_of,
    driven_objects,
    engage,
    has_keyframes,
    players,
)

# A baked curve misses no frame by more than this fraction of a key's full weight. It is tighter than for a take, since
# animation may be baked to and fro many times.
TOLERANCE = 0.003
_SUFFIX = " Controls"  # An action that was baked to the controls has this after its name.


def _rig_of(head: bpy.types.Object) -> Any:
    if (rig := controls_of(head)) is None:
        raise TransferError(f'"{head.name}" has no controls. Add them first')
    return rig


def _face_of(head: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the head and the parts that follow it or its controls, after checking that their animation can change."""
    rig = _rig_of(head)
    check_editable(head)
    meshes = (obj for obj in bpy.data.objects if obj.type == "MESH" and not is_linked(obj))
    linked = (obj for obj in meshes if any(linked_head(obj, name) == head for name in key_blocks(obj)))
    face = list({obj.data: obj for obj in (*driven_objects(head), *linked)}.values())
    for obj, animation in ((rig, rig.animation_data), *((obj, key_animation(obj)) for obj in face)):
        if animation and animation.use_tweak_mode:
            raise TransferError(f'A strip of "{obj.name}" is being tweaked. Leave Tweak Mode in the NLA editor first')
    return face


def _span(player: Any) -> tuple[float, float]:
    is_strip = isinstance(player, bpy.types.NlaStrip)
    return (player.frame_start, player.frame_end) if is_strip else player.action.frame_range[:]


def _what_plays(face: Sequence[bpy.types.Object], playing: Sequence[Any]) -> tuple[int, dict[str, Floats]]:
    """Return the first frame, and from it the weights of the controlled keys, for as long as the `playing` last.

    Cycles and constraints go on moving a face after that, so any motion within the scene's range counts too.
    """
    scene, spans = active_scene(), np.array([_span(player) for player in playing])
    first, last = floor(spans.min()), ceil(spans.max())
    frames = range(min(first, scene.frame_start), max(last, scene.frame_end) + 1)
    controlled = bindings_of(face[0])
    weights = {name: values for name, values in played_weights(face, frames).items() if name in controlled}
    changes = frames[0] + np.flatnonzero(np.any([np.diff(values) != 0 for values in weights.values()], axis=0))
    first, last = changes.min(initial=first), changes.max(initial=last - 1) + 1
    return int(first), {name: values[first - frames[0] : last + 1 - frames[0]] for name, values in weights.items()}


def _name(playing: Sequence[Any], head: bpy.types.Object) -> str:
    names = {player.action.name.removesuffix(_SUFFIX) for player in playing if player.action}
    return names.pop() if len(names) == 1 else head.name


def _stop(animation: Any) -> set[Any]:
    """Take away what plays, and return its actions. Stashed clips stay."""
    playing = players(animation)
    actions = {player.action for player in playing if player.action}
    if playing:
        animation.action = None
        for track in [track for track in animation.nla_tracks if any(strip in playing for strip in track.strips)]:
            animation.nla_tracks.remove(track)
    return actions


def _play(animation: Any, action: Any, slot: Any) -> None:
    animation.action, animation.action_influence, animation.action_extrapolation = action, 1, "HOLD"
    if slot:
        animation.action_slot = slot


def pose_controls(head: bpy.types.Object, weights: Mapping[str, float]) -> None:
    """Move the controls so that they give these keys these weights."""
    rig, bindings = controls_of(head), bindings_of(head)
    for channel, value in to_channels({bindings[name]: np.array(weight) for name, weight in weights.items()}).items():
        if bone := rig.pose.bones.get(channel.bone):
            getattr(bone, channel.kind)[channel.axis] = value


def bake_to_controls(head: bpy.types.Object) -> bpy.types.Action | None:
    """Mix all that plays on the keys and the controls into one action on the controls, and return it.

    Returns None if no key has keyframes. The actions that played stay in the file.
    """
    face, rig = _face_of(head), _rig_of(head)
    if not any(has_keyframes(obj, name) for obj in face for name in control_drivers(obj)):
        return None
    for obj in face:
        engage(obj)
    animations = [rig.animation_data_create(), *map(key_animation, face)]
    playing = [player for animation in animations for player in players(animation)]
    first, weights = _what_plays(face, playing)
    channels = control_channels(head, weights, TOLERANCE)[0]
    moving = [one for one in channels if (one.values != one.path.endswith("scale")).any()]
    with ExitStack() as undo:
        action, slot = new_action(_name(playing, head) + _SUFFIX, "OBJECT", moving, first, undo)
        undo.pop_all()
    for old in set().union(*map(_stop, animations)):
        old.use_fake_user = old.use_fake_user or not old.users
    pose_controls(head, dict.fromkeys(weights, 0.0))
    _play(rig.animation_data, action, slot)
    rig.animation_data.action_blend_type = "COMBINE"
    for obj in face:
        engage(obj)
    return action


def bake_to_keys(head: bpy.types.Object) -> bpy.types.Action | None:
    """Mix all that plays on the controls and the keys into one action on the keys, and return it.

    Returns None if nothing plays on the controls. Their stashed clips become stashed clips of the keys.
    """
    face, rig = _face_of(head), _rig_of(head)
    animation, baked = rig.animation_data, None
    playing = players(animation)
    stashed = _clips(rig, without=playing)
    with ExitStack() as undo:
        clips = {name: _key_action(name, face, *_alone(face, clip), TOLERANCE, undo) for name, clip in stashed.items()}
        if playing:
            everything = [*playing, *(player for obj in face for player in players(key_animation(obj)))]
            name, (first, weights) = _name(everything, head), _what_plays(face, everything)
            baked = _key_action(name, face, first, weights, TOLERANCE, undo)
        undo.pop_all()
    moved = _stop(animation) | {strip.action for strip in nla_strips(animation) if strip.action}
    for track in animation.nla_tracks[:] if animation else ():
        animation.nla_tracks.remove(track)
    for obj in face:
        if baked:
            for old in _stop(key_animation(obj)):
                old.use_fake_user = old.use_fake_user or not old.users
            _play(ensure_animation(keys_of(obj), ExitStack()), *baked)
            keys_of(obj).animation_data.action_blend_type = "REPLACE"  # type: ignore[union-attr]  # It was ensured.
        for clip_name, clip in clips.items():
            _stash(obj, clip_name, *clip)
        engage(obj)
    bpy.data.batch_remove([action for action in moved if not action.users])
    if baked:
        pose_controls(head, dict.fromkeys(weights, 0.0))
        baked[0].name = name  # The action that had this name may be gone now.
    return baked[0] if baked else None


def _clips(rig: Any, without: Collection[Any] = ()) -> dict[str, Any]:
    """Return, by name, a strip or the animation data for each action of the controls that none `without` plays."""
    skipped = {None, *(player.action for player in without)}
    users = [*nla_strips(rig.animation_data), *filter(None, [rig.animation_data])]
    return {user.action.name.removesuffix(_SUFFIX): user for user in users if user.action not in skipped}


def _alone(face: Sequence[bpy.types.Object], clip: Any) -> tuple[int, dict[str, Floats]]:
    """Return the first frame of one action of the controls, and from it the weights that it gives by itself.

    With None, return one frame of the face with no action.
    """
    rig = _rig_of(face[0])
    action, slot = clip and clip.action, getattr(clip, "action_slot", None)
    first, last = action.frame_range if action else (0, 0)
    with ExitStack() as undo:
        curves = (curve for one in _clips(rig).values() for curve in all_curves(one.action))
        animated = {(curve.data_path, curve.array_index) for curve in curves}
        for bone in (bone for bone in rig.pose.bones if bone.name.startswith(PREFIX)):
            for kind in ("location", "scale"):
                channels = (ControlChannel(bone.name, kind, axis) for axis in range(3))
                now = getattr(bone, kind)[:]
                undo.callback(setattr, bone, kind, now)
                rest = [one.rest if (channel_path(one), one.axis) in animated else now[one.axis] for one in channels]
                setattr(bone, kind, rest)
        _play_only(rig.animation_data_create(), action, slot, undo)
        for obj in face:
            for curve in control_drivers(obj).values():
                set_for_now(curve, "mute", False, undo)
        return floor(first), played_weights(face, range(floor(first), ceil(last) + 1))


def _play_only(animation: Any, action: Any, slot: Any, undo: ExitStack) -> None:
    if before := getattr(animation, "action_slot", None):
        undo.callback(setattr, animation, "action_slot", before)
    for attribute, value in (("use_tweak_mode", False), ("use_nla", False), ("action", action)):
        set_for_now(animation, attribute, value, undo)
    if slot:
        animation.action_slot = slot


def _key_action(
    name: str,
    face: Sequence[bpy.types.Object],
    first: int,
    weights: Mapping[str, Floats],
    tolerance: float,
    undo: ExitStack,
) -> tuple[Any, Any]:
    """Return a new action, and its slot, for the controlled keys that have any weight."""
    paths = {key: block.path_from_id("value") for obj in face for key, block in key_blocks(obj).items()}
    controlled = bindings_of(face[0])
    raised = [key for key in controlled if weights[key].any()] or list(controlled)[:1]
    channels = [
        Channel(paths[key], 0, controlled[key].drags[0].control.region, weights[key], tolerance) for key in raised
    ]
    return new_action(name, "KEY", channels, first, undo)


def _stash(obj: bpy.types.Object, name: str, action: Any, slot: Any) -> None:
    """Put an action on a muted track of this name, which exporters make a clip of."""
    track = ensure_animation(keys_of(obj), ExitStack()).nla_tracks.new()
    strip = track.strips.new(name, int(action.frame_range[0]), action)
    track.name, track.mute = name, True
    if slot:
        strip.action_slot = slot


def bake_for_export(objects: Collection[bpy.types.Object], undo: ExitStack) -> list[bpy.types.Object]:
    """Until `undo` closes, turn each action of the controls into a clip of the keys. Return the other objects."""
    meshes = [obj for obj in objects if obj.type == "MESH"]
    rigs = {controls_of(obj) for obj in meshes} - {None}
    for rig in rigs:
        face = [obj for obj in meshes if controls_of(obj) == rig]
        face.sort(key=lambda obj: -len(control_drivers(obj)))
        clips = {name: _key_action(name, face, *_alone(face, clip), 0, undo) for name, clip in _clips(rig).items()}
        at_rest = _alone(face, None)[1]
        _play_only(rig.animation_data_create(), None, None, undo)
        for obj in face:
            swap_mesh(obj, mesh_of(obj).copy(), undo)
            animation: Any = key_animation(obj)
            for name, curve in control_drivers(obj).items():
                animation.drivers.remove(curve)
                key_blocks(obj)[name].value = at_rest[name][0]
            for track in [track for track in animation.nla_tracks if track.name in clips]:
                animation.nla_tracks.remove(track)
            for name, clip in clips.items():
                _stash(obj, name, *clip)
    # The glTF exporter gives a file's only armature every action that has a curve for a bone of any name.
    for curve in (curve for action in bpy.data.actions if not action.library for curve in all_curves(action)):
        if curve.data_path.startswith(f'pose.bones["{PREFIX}') and rigs:
            set_for_now(curve, "data_path", "~" + curve.data_path, undo)
    return [obj for obj in objects if obj not in rigs]
