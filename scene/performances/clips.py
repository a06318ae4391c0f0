"""Readies the animation of shape keys for an exporter, so that a head and its parts play as one clip."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import bpy
import numpy as np

from ...pipeline.performances.clips import WeightsClip
from ...pipeline.stores.standing import can_stand
from ...solver.model.arrays import Floats
from ..animation import action_curves, key_animation, key_driver, keyframes_in, nla_strips, set_action, slot_of
from ..context import frame_rate
from ..links import linked_head, unlink_from_head
from ..meshes import key_blocks, keys_of, mesh_of
from ..temporary import set_for_now, swap_mesh
from .layers import add_track, is_take

_UNNAMED_TRACKS = ("NlaTrack", "[Action Stash]")


@dataclass(frozen=True)
class _ActionClip:
    """An action, its slot (None before Blender 4.4), and the name that its exported clip gets."""

    name: str
    action: bpy.types.Action
    action_slot: Any


def _clips(animation: Any) -> list[_ActionClip]:
    """Return the actions of the NLA strips, and the active action. One that is alone on a named track gets its name."""
    if animation is None:
        return []
    users = [(track, strip) for track in animation.nla_tracks for strip in track.strips if not strip.mute]
    clips: dict[bpy.types.Action, _ActionClip] = {}
    for track, user in (*users, (None, animation)):
        if user.action:
            is_named = track and len(track.strips) == 1 and not track.name.startswith(_UNNAMED_TRACKS)
            name = track.name if track and is_named else user.action.name
            clips.setdefault(user.action, _ActionClip(name, user.action, slot_of(user)))
    return list(clips.values())


def sampled_clips(objects: Sequence[bpy.types.Object]) -> list[WeightsClip]:
    """Sample the actions on a face's keys at every frame, so that they can be added to the original file."""
    found: dict[str, dict[str, tuple[Floats, Floats]]] = {}
    for obj in reversed(objects):  # The head comes last, so that its curves replace those of its parts.
        for clip in _clips(key_animation(obj)):
            first, last = clip.action.frame_range[0], clip.action.frame_range[1]
            frames = np.arange(max(floor(first), 0), max(ceil(last), 0) + 1)
            for name in key_blocks(obj):
                if curve := keyframes_in(clip, name):
                    values = np.array([curve.evaluate(frame) for frame in frames.tolist()])
                    found.setdefault(clip.name, {})[name] = frames / frame_rate(), values
    return [WeightsClip.of_curves(name, curves) for name, curves in found.items()]


def rest_keys(obj: bpy.types.Object, players: Sequence[Any], undo: ExitStack) -> None:
    """Set to 0 the sliders that these actions animate. Blender leaves a slider where an action last put it.

    `players` are NLA strips or animation data. A key that shapes the character and is held at one value is kept.
    """
    for name, block in key_blocks(obj).items():
        curves = [curve for player in players if (curve := keyframes_in(player, name))] if block.value else []
        values = (point.co[1] for curve in curves for point in curve.keyframe_points)
        if curves and not (can_stand(name) and all(value == block.value for value in values)):
            set_for_now(block, "value", 0.0, undo)


def _rest_stashed_clips(obj: bpy.types.Object, undo: ExitStack) -> None:
    """Stop the active action if a muted track has it too, so that the exported rest weights hold no frame of a clip."""
    animation: Any = key_animation(obj)
    stashed = [strip for track in animation.nla_tracks if track.mute for strip in track.strips] if animation else []
    if any(strip.action and strip.action == animation.action for strip in stashed):
        set_action(animation, None, None, undo)
        rest_keys(obj, stashed, undo)


def _add_track(owner: Any, clip: _ActionClip, start: int, undo: ExitStack) -> Any:
    return add_track(owner, clip.name, clip.action, clip.action_slot, start, undo)


def share_clips(meshes: Collection[bpy.types.Object], undo: ExitStack) -> None:
    """Give each part the head's clips for a glTF export.

    The exporter does not follow drivers between keys, but it merges NLA tracks of the same name into one clip.
    """
    for obj in meshes:
        _rest_stashed_clips(obj, undo)
    for part in meshes:
        links = {name: head for name in key_blocks(part) if (head := linked_head(part, name))}
        head = next(iter(links.values()), None)
        if head is None:
            continue
        swap_mesh(part, mesh_of(part).copy(), undo)
        for name, block in key_blocks(part).items():
            if name in links and not key_driver(head, name):  # Keys that bones drive are baked into the bones' clips.
                unlink_from_head(part, name)
                block.value = key_blocks(head)[name].value if name in key_blocks(head) else 0
        clips, animation = _clips(key_animation(head)), keys_of(part).animation_data_create()
        if not clips:
            continue
        # The part's own keyframes are copies of the head's, so they are dropped.
        animation.action = None
        for track in [track for track in animation.nla_tracks if track.name in {clip.name for clip in clips}]:
            animation.nla_tracks.remove(track)
        for clip in clips:
            for keys in (keys_of(head), keys_of(part)):
                if not keys.animation_data or clip.name not in keys.animation_data.nla_tracks:
                    _add_track(keys, clip, int(clip.action.frame_range[0]), undo).mute = True


def add_fbx_takes(meshes: Collection[bpy.types.Object], objects: Collection[bpy.types.Object], undo: ExitStack) -> None:
    """Give each shape key clip an NLA strip on its object, since the FBX exporter makes takes only from objects.

    The strips are laid out after all other animation, so that each take holds one clip. Keys that play along with an
    object's active action are in that action's take already.
    """
    playing = [data.action.frame_range[:] for obj in objects if (data := obj.animation_data) and data.action]
    takes: dict[str, list[tuple[bpy.types.Object, _ActionClip]]] = {}
    start = ceil(max((action.frame_range[1] for action in bpy.data.actions), default=0))
    for obj in meshes:
        animation = key_animation(obj)
        if animation is None or any(linked_head(obj, name) for name in key_blocks(obj)):
            continue
        start = ceil(max([start, *(strip.frame_end for strip in nla_strips(animation))]))
        for clip in _clips(animation):
            first, last = clip.action.frame_range[:]
            if clip.action != animation.action or not any(low <= first and last <= high for low, high in playing):
                takes.setdefault(clip.name, []).append((obj, clip))
    bodies = {clip.name: (obj, clip) for obj in objects for clip in _clips(obj.animation_data)}
    for name, players in takes.items():
        start += 2
        length = max(clip.action.frame_range[1] - clip.action.frame_range[0] for _, clip in players)
        for obj, clip in players:
            own: Any = key_animation(obj)
            if clip.action == own.action:
                _rest_stashed_clips(obj, undo)
            set_for_now(own, "action_extrapolation", "NOTHING", undo)
            _add_track(keys_of(obj), clip, start, undo)
        if name in bodies and (strip := _strip_of(*bodies[name])):  # The body has a clip of this name, so they join.
            set_for_now(strip, "mute", True, undo)
            set_for_now(strip, "name", f"~{name}", undo)  # A take is named after its strip, whose name must be unique.
            if is_take(strip):  # The exporter makes another take of each action whose paths all resolve on an object.
                curves = action_curves(strip)
                undo.callback(curves.remove, curves.new('["take"]'))
            _add_track(*bodies[name], start, undo)
        else:
            _add_track(players[0][0], _ActionClip(name, _placeholder_action(length, undo), None), start, undo)
        start += ceil(max(length, bodies[name][1].action.frame_range[1] if name in bodies else 0))


def pin_actions(undo: ExitStack) -> None:
    """Keep the FBX exporter from playing one object's action on other objects.

    The exporter makes a take of each action on every object where its data paths resolve, and transform paths resolve
    everywhere. So each action gets a keyframe on an inactive constraint that only its own object has.
    """
    objects: Any = bpy.data.objects
    for obj in objects:
        action = obj.animation_data and obj.animation_data.action
        if not action or action.library or obj.library:
            continue
        constraint = obj.constraints.new("LIMIT_SCALE")
        undo.callback(obj.constraints.remove, constraint)
        constraint.name, frame = f"Pin {action.session_uid}", action.frame_range[0]
        constraint.keyframe_insert("influence", frame=frame)
        undo.callback(constraint.keyframe_delete, "influence", frame=frame)


def _strip_of(obj: Any, clip: _ActionClip) -> Any:
    return next((strip for strip in nla_strips(obj.animation_data) if strip.action == clip.action), None)


def _placeholder_action(frames: float, undo: ExitStack) -> bpy.types.Action:
    """Return a placeholder action of this length. It moves nothing, and its data path resolves on no object."""
    holder: Any = bpy.data.objects.new("Take", None)
    holder["take"] = 0.0
    for frame in (0, frames):
        holder.keyframe_insert('["take"]', frame=frame)
    action: bpy.types.Action = holder.animation_data.action
    undo.callback(bpy.data.actions.remove, action)
    bpy.data.objects.remove(holder)
    return action
