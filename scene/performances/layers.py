"""Takes as strips in the NLA. Each has a track of its own, and the artist's keyframes play on top of them all."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack, suppress
from operator import setitem
from typing import Any

import bpy

from ..animation import action_curves, ensure_animation, key_animation, key_path, nla_strips, set_action, slot_of
from ..checks import is_linked
from ..copied_animation import copy_strip_settings
from ..meshes import key_blocks, keys_of
from ..temporary import set_for_now

TAKE = "expression_transfer_take"  # The action of a take has this property.
# An F-curve's address is its data path and its index.
Address = tuple[str, int]


def is_take(player: Any) -> bool:
    return bool(player.action and TAKE in player.action)


def playing_tracks(animation: Any) -> list[Any]:
    tracks = list(animation.nla_tracks) if animation and animation.use_nla else []
    return [track for track in tracks if track.is_solo] or [track for track in tracks if not track.mute]


def playing_strips(animation: Any) -> list[Any]:
    return [strip for track in playing_tracks(animation) for strip in track.strips if not strip.mute]


def players(animation: Any) -> list[Any]:
    """Return the NLA strips that play, and then the animation data itself if it has an active action."""
    return [*playing_strips(animation), *([animation] if animation and animation.action else [])]


def is_unaltered(player: Any) -> bool:
    """Whether a strip, or animation data's active action, plays at full strength and at the action's own speed."""
    if not isinstance(player, bpy.types.NlaStrip):
        return bool(player.action_influence == 1 and player.action_blend_type in ("REPLACE", "COMBINE"))
    return (
        player.action is not None
        and player.blend_type in ("REPLACE", "COMBINE")
        and player.scale == player.repeat == 1
        and not (player.blend_in or player.blend_out or player.use_reverse or player.modifiers)
        and not (player.use_animated_influence or player.use_animated_time)
    )


def addresses(users: Iterable[Any]) -> set[Address]:
    """Return what these strips, or this animation data's active action, animate."""
    return {(curve.data_path, curve.array_index) for user in users for curve in action_curves(user) or ()}


def add_track(owner: Any, name: str, action: bpy.types.Action, slot: Any, start: int, undo: ExitStack) -> Any:
    """Add a top track whose one strip plays the action from `start`. `owner` is an object or shape key data."""
    tracks = ensure_animation(owner, undo).nla_tracks
    track = tracks.new(prev=tracks[-1] if tracks else None)
    undo.callback(tracks.remove, track)
    track.name = name
    strip = track.strips.new(name, start, action)
    strip.name, strip.extrapolation = name, "NOTHING"
    if slot:
        strip.action_slot = slot
    return track


def stash_active_action(animation: Any, undo: ExitStack) -> Any:
    """Stop the active action, and return the track that holds it. If there is none, a muted one is added."""
    action, slot = animation.action, slot_of(animation)
    track = next((one for one in animation.nla_tracks if any(strip.action == action for strip in one.strips)), None)
    if track is None:
        track = add_track(animation.id_data, action.name, action, slot, int(action.frame_range[0]), undo)
        track.mute = True
    set_action(animation, None, None, undo)
    return track


def keep_keyframes_on_top(animation: Any, undo: ExitStack) -> None:
    """Make the active action add to the takes that are laid under it. Otherwise one keyframe would freeze a curve.

    An active action that is also a strip is a clip, as importers leave them, so it moves down into the NLA.
    Nothing changes in what plays now: an action that overrides a strip goes on doing so.
    """
    strips = [strip for strip in nla_strips(animation) if strip.action and strip.action == animation.action]
    if strips and not playing_strips(animation):
        set_for_now(stash_active_action(animation, undo), "mute", False, undo)
    if animation.action_blend_type == "REPLACE" and not addresses([animation]) & addresses(playing_strips(animation)):
        set_for_now(animation, "action_blend_type", "COMBINE", undo)


def mute_takes(animation: Any, undo: ExitStack) -> list[str]:
    """Mute the tracks of the takes that play, and return their names. What only they moved goes back to rest."""
    tracks = [track for track in playing_tracks(animation) if track.strips and all(map(is_take, track.strips))]
    for track in tracks:
        set_for_now(track, "is_solo", False, undo)
        set_for_now(track, "mute", True, undo)
    muted = addresses(strip for track in tracks for strip in track.strips)
    if muted:
        rest(animation.id_data, muted - addresses(players(animation)), undo)
    return [track.name for track in tracks]


def rest(owner: Any, stopped: Iterable[Address], undo: ExitStack) -> None:
    """Reset sliders and bones that are no longer animated. Blender leaves each where an action last put it."""
    for path, index in stopped:
        holder_path, _, name = path.rpartition(".")
        with suppress(ValueError, KeyError):  # The artist may have deleted the key or the bone since.
            holder = owner.path_resolve(holder_path) if holder_path else owner
            if (about := holder.bl_rna.properties[name]).type != "FLOAT":
                continue
            if about.is_array:
                undo.callback(setitem, getattr(holder, name), index, getattr(holder, name)[index])
                getattr(holder, name)[index] = about.default_array[index]
            else:
                set_for_now(holder, name, about.default, undo)


def share_takes(head: bpy.types.Object, parts: Iterable[bpy.types.Object]) -> None:
    """Give the head's takes to the parts that have gained keys since those were laid."""
    animation: Any = key_animation(head)
    takes = [
        (track, strip) for track in getattr(animation, "nla_tracks", ()) for strip in track.strips if is_take(strip)
    ]
    for part in (part for part in parts if takes and key_blocks(part) and not is_linked(part)):
        own = {strip.action for strip in nla_strips(key_animation(part))}
        paths = {(key_path(name), 0) for name in key_blocks(part)}
        for track, strip in takes:
            if strip.action not in own and addresses([strip]) & paths:
                start = int(strip.frame_start)
                copy = add_track(keys_of(part), track.name, strip.action, slot_of(strip), start, ExitStack())
                copy.mute = track.mute
                copy_strip_settings(strip, copy.strips[0])
