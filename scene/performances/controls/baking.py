"""Moves a face's animation from its keys to its controls, and back."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np

from ....pipeline.performances.controls.design import to_channels
from ....pipeline.performances.takes import region_of
from ....solver.model.arrays import Floats
from ...animation import check_not_tweaked, key_animation, key_path, nla_strips
from ...checks import check_editable, is_linked
from ...links import linked_head
from ...meshes import key_blocks, keys_of
from .. import layers
from ..actions import Channel, new_action
from ..layers import players
from .drivers import (
    bindings_of,
    control_channels,
    control_drivers,
    controls_of,
    driven_objects,
    has_keyframes,
    update_driver_mutes,
)
from .playback import (
    SUFFIX,
    clips_of,
    name_of,
    playing_with_controls,
    required_controls,
    sample_clip,
    sample_playing,
)

# A baked curve misses no frame by more than this fraction of a key's full weight. It is tighter than for a take, since
# animation may be baked to and fro many times.
TOLERANCE = 0.003


def _face_of(head: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the head and the parts that follow it or its controls, after checking that their animation can change."""
    rig = required_controls(head)
    check_editable(head)
    meshes = (obj for obj in bpy.data.objects if obj.type == "MESH" and not is_linked(obj))
    linked = (obj for obj in meshes if any(linked_head(obj, name) == head for name in key_blocks(obj)))
    face = list({obj.data: obj for obj in (*driven_objects(head), *linked)}.values())
    check_not_tweaked(rig, rig.animation_data)
    for obj in face:
        check_not_tweaked(obj, key_animation(obj))
    return face


def stop_playing(*animations: Any) -> set[Any]:
    """Take away what plays, and return its actions. Stashed clips stay."""
    actions = {player.action for animation in animations for player in players(animation) if player.action}
    for animation in filter(None, animations):
        animation.action = None
        for track in layers.playing_tracks(animation):
            if not all(strip.mute for strip in track.strips):
                animation.nla_tracks.remove(track)
    return actions


def _keep(actions: Collection[Any]) -> None:
    """Make sure that these actions are saved with the file."""
    for action in actions:
        action.use_fake_user = action.use_fake_user or not action.users


def _play(owner: Any, action: Any, slot: Any, blend: str) -> None:
    animation = owner.animation_data_create()
    animation.action, animation.action_blend_type = action, blend
    animation.action_influence, animation.action_extrapolation = 1, "HOLD"
    if slot:
        animation.action_slot = slot


def pose_controls(head: bpy.types.Object, weights: Mapping[str, float]) -> None:
    """Move the controls so that they give these keys these weights."""
    rig, bindings = controls_of(head), bindings_of(head)
    wanted = {binding: np.array(weights[name]) for name, binding in bindings.items() if name in weights}
    for channel, value in to_channels(wanted).items():
        if bone := rig.pose.bones.get(channel.bone):
            getattr(bone, channel.kind)[channel.axis] = value


def bake_to_controls(head: bpy.types.Object) -> bpy.types.Action | None:
    """Mix all that plays on the keys and the controls into one action on the controls, and return it.

    Returns None if no key has keyframes. The actions that played stay in the file.
    """
    rig = required_controls(head)
    if not any(has_keyframes(obj, name) for obj in driven_objects(head) for name in control_drivers(obj)):
        for obj in driven_objects(head):  # The artist may have deleted the keyframes that held a driver off.
            update_driver_mutes(obj)
        return None
    face = _face_of(head)
    for obj in face:
        update_driver_mutes(obj)
    animations = [rig.animation_data_create(), *map(key_animation, face)]
    playing = [player for animation in animations for player in players(animation)]
    first, weights = sample_playing(face, playing)
    channels = control_channels(head, weights, TOLERANCE)[0]
    moving = [one for one in channels if (one.values != one.path.endswith("scale")).any()]
    with ExitStack() as undo:
        action, slot = new_action(name_of(playing, head.name) + SUFFIX, "OBJECT", moving, first, undo)
        undo.pop_all()
    _keep(stop_playing(*animations))
    pose_controls(head, dict.fromkeys(weights, 0.0))
    _play(rig, action, slot, "COMBINE")
    for obj in face:
        update_driver_mutes(obj)
    return action


def bake_to_keys(head: bpy.types.Object) -> bpy.types.Action | None:
    """Mix all that plays on the controls and the keys into one action on the keys, and return it.

    Returns None if nothing plays on the controls. Their stashed clips become stashed clips of the keys.
    """
    face, rig = _face_of(head), required_controls(head)
    animation, keys, baked = rig.animation_data_create(), list(bindings_of(head)), None
    with ExitStack() as undo:
        for name, clip in clips_of(rig, without=players(animation)).items():
            stash_on_keys(face, name, *key_action(name, face, keys, *sample_clip(face, clip), TOLERANCE, undo), undo)
        if playing := playing_with_controls(face):
            name = name_of(playing, head.name)
            baked = key_action(name, face, keys, *sample_playing(face, playing), TOLERANCE, undo)
        undo.pop_all()
    moved = stop_playing(animation) | {strip.action for strip in nla_strips(animation) if strip.action}
    for track in animation.nla_tracks[:]:
        animation.nla_tracks.remove(track)
    bpy.data.batch_remove([action for action in moved if not action.users])
    if baked is None:
        return None
    _keep(stop_playing(*map(key_animation, face)))
    pose_controls(head, dict.fromkeys(keys, 0.0))
    for obj in face:
        _play(keys_of(obj), *baked, "REPLACE")
        update_driver_mutes(obj)
    baked[0].name = name  # The action that had this name may be gone now.
    return baked[0]


def key_action(
    name: str,
    face: Sequence[bpy.types.Object],
    keys: Sequence[str],
    first: int,
    weights: Mapping[str, Floats],
    tolerance: float,
    undo: ExitStack,
) -> tuple[bpy.types.Action, Any]:
    """Return a new action, and its slot, for those of the `keys` that are ever raised."""
    names = {key for obj in face for key in key_blocks(obj)}
    present = [key for key in keys if key in names]
    raised = [key for key in present if weights[key].any()] or present[:1]  # An empty action would have no length.
    channels = [Channel(key_path(key), 0, region_of(key).title(), weights[key], tolerance) for key in raised]
    return new_action(name, "KEY", channels, first, undo)


def stash_on_keys(face: Sequence[bpy.types.Object], name: str, action: Any, slot: Any, undo: ExitStack) -> list[Any]:
    """Put an action on a muted track of each mesh's keys, which exporters make a clip of, and return the tracks."""
    tracks = [layers.add_track(keys_of(obj), name, action, slot, int(action.frame_range[0]), undo) for obj in face]
    for track in tracks:
        track.mute = True
    return tracks
