"""Lays a take in the NLA of a head and its parts, or of their controls, and of the bones that it turns."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import bpy
import numpy as np

from ...pipeline.performances.clips import is_numbered_copy
from ...pipeline.performances.life import life
from ...pipeline.performances.takes import ImportedTake, Take, is_articulation, region_of
from ...pipeline.performances.thinning import TOLERANCE
from ...pipeline.report import listed, quoted
from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError
from ..animation import action_curves, check_not_tweaked, ensure_animation, key_driver, key_path, nla_strips, slot_of
from ..checks import is_linked
from ..context import current, frame_rate
from ..links import is_link
from ..meshes import key_blocks, keys_of, read_array
from ..temporary import set_for_now
from . import layers
from .actions import Channel, new_action
from .clips import rest_keys
from .controls.baking import bake_to_controls
from .controls.drivers import control_channels, controls_of, rig_read_by
from .turning import armature_of, turning_channels

# Lip sync is made up rather than measured, and moves in nearly every frame, so it is thinned further than a capture.
_LIP_SYNC_TOLERANCE, _MAX_TOLERANCE = 0.03, 0.1
_LIPS_APART = 0.03  # Lips count as shut up to this weight of `jawOpen`.
_LAST_FRAME = 1_048_574  # Blender's timeline ends here.


@dataclass(frozen=True)
class _Layer:
    """The curves of one new action, and the objects that play it, either themselves or on their keys.

    `claimed` are the channels on which it hides the strips below it. Only their addresses are used.
    """

    id_type: str
    objects: Sequence[bpy.types.Object]
    channels: Sequence[Channel]
    blend: str
    claimed: Sequence[Channel] = ()

    def owners(self) -> list[Any]:
        return list(dict.fromkeys(map(keys_of, self.objects) if self.id_type == "KEY" else self.objects))

    def addresses(self) -> set[layers.Address]:
        return {channel.address for channel in self.channels}


def add_life(
    objects: Sequence[bpy.types.Object],
    frames: tuple[int, int] | None = None,
    seed: int = 0,
    regions: str | Iterable[str] | None = None,
    strength: float = 1.0,
) -> ImportedTake:
    """Add blinks, eye darts and brow moves to what plays between two frames, or in the whole scene."""
    first, last = frames or (current().scene.frame_start, current().scene.frame_end)
    take = life((last - first) / frame_rate(), seed).limited(regions, strength)
    return add_take(objects, take, first, blend="COMBINE")


def add_take(
    objects: Sequence[bpy.types.Object],
    take: Take,
    start: int | None = None,
    *,
    bones: bool = False,
    alone: bool = False,
    tolerance: float | None = None,
    blend: str = "REPLACE",
) -> ImportedTake:
    """Lay the take over the earlier ones, from `start` or the playhead. `objects` are a head and then its parts.

    With `bones`, its angles turn the head and eye bones. If it is to play `alone`, earlier takes are muted, and an
    action that moves the same keys is stashed. The curves are thinned to within `tolerance`, or with 0 not at all.
    After an error nothing has changed.
    """
    scene = current().scene
    start = scene.frame_current if start is None else start
    take, turning = take.at_rate(frame_rate()), []
    if not -_LAST_FRAME <= start <= _LAST_FRAME - len(take.times):
        raise TransferError(f"A take that starts at frame {start:,} does not fit on Blender's timeline")
    if tolerance is None:
        tolerance = _LIP_SYNC_TOLERANCE if take.is_lip_sync else TOLERANCE
    if not 0 <= tolerance <= _MAX_TOLERANCE:
        raise TransferError(f"The tolerance must be from 0 to {_MAX_TOLERANCE:g}, not {tolerance:g}")
    if bones:
        armature, (channels, take) = armature_of(objects[0]), turning_channels(objects, take)
        # A head's turn adds to the body's own clips, but replaces an earlier take's.
        has_clips = not all(map(layers.is_take, layers.playing_strips(armature.animation_data)))
        turning = [_Layer("OBJECT", [armature], channels, "COMBINE" if has_clips else blend)] if channels else []
    clip, notes = take.as_clip([list(key_blocks(obj)) for obj in objects], objects[0].name, frame_rate())
    weights = {name: values for name, values in clip.values.items() if values.any()} or dict(clip.values)
    new = [*_face_layers(objects, weights, blend, tolerance, take.closures("mouth", -_LIPS_APART).tolist()), *turning]
    if not new:
        raise TransferError(f'"{take.name}" leaves the face at rest')
    playing = [obj for layer in new for obj in layer.objects]
    around = [*objects, *_rigs(objects[0])] if alone else []
    _check_editable([*playing, *around], playing)
    if controls_of(objects[0]) and (baked := bake_to_controls(objects[0])):  # Keyed keys ignore their controls.
        notes.append(f'The keys\' animation was baked to the controls, as "{baked.name}"')
    with ExitStack() as undo:
        stopped = _stop_others(around, new, undo)
        name, repeated = "", []
        for layer in map(_hiding_lower_strips, new):
            title = f"{name} {'Keys' if layer.id_type == 'KEY' else 'Bones'}" if name else take.name
            action, slot = _action(layer, title, scene.frame_start, undo)
            name = name or action.name
            for owner in layer.owners():
                repeated += _lay(owner, name, action, slot, start, layer.blend, undo)
        undo.pop_all()
    for animation, track in repeated:
        animation.nla_tracks.remove(track)
    if others := [one for one in stopped if one != name]:
        notes.append(f"Muted in the NLA editor: {quoted(others)}")
    last = start + len(clip.times) - 1
    scene.frame_end = max(scene.frame_end, last)
    warnings = [*take.warnings, *_overrides(objects, weights, new)]
    return ImportedTake(name, (start, last), list(weights), warnings, notes)


def _face_layers(
    objects: Sequence[bpy.types.Object], weights: dict[str, Floats], blend: str, tolerance: float, closures: list[int]
) -> list[_Layer]:
    """Return the layers on the controls and on the other keys. Parts get the latter, as exporters ignore drivers."""
    head, rig = objects[0], controls_of(objects[0])
    paths = {name: key_path(name) for obj in objects for name in key_blocks(obj)}

    def channels(weights: dict[str, Floats]) -> tuple[list[Channel], list[Channel]]:
        on_controls, covered = control_channels(head, weights, tolerance) if rig else ([], [])
        left = [name for name in weights if name not in covered]
        return on_controls, [
            Channel(paths[name], 0, region_of(name).title(), weights[name], tolerance) for name in left
        ]

    def channels_of(names: list[str]) -> list[Channel]:
        """Return every channel that these keys can move. Each key is raised alone, and then all together."""
        return [*chain(*channels(dict(zip(names, np.c_[np.eye(len(names)), np.ones(len(names))], strict=True))))]

    # Two takes cannot speak at once, so one that speaks claims all the keys of speech.
    speech = channels_of(list(filter(is_articulation, paths)) if any(map(is_articulation, weights)) else [])
    claimed = list({one.address: one for one in (*speech, *channels_of(list(weights)))}.values())
    spoken = {one.address for one in speech}
    on_controls, on_keys = (
        [replace(one, exact=closures) if one.address in spoken else one for one in own] for own in channels(weights)
    )
    moved = {channel.path for channel in on_keys}
    keyed = [obj for obj in objects if any(paths[name] in moved for name in key_blocks(obj))]
    new = [_Layer("OBJECT", [rig], on_controls, blend, claimed), _Layer("KEY", keyed, on_keys, blend, claimed)]
    return [layer for layer in new if layer.channels]


def _hiding_lower_strips(layer: _Layer) -> _Layer:
    """Return the layer with a curve at rest for each `claimed` channel through which a strip below it would show."""
    strips = (strip for owner in layer.owners() for strip in layers.playing_strips(owner.animation_data))
    showing = layers.addresses(strips) - layer.addresses() if layer.blend == "REPLACE" else set()
    count = len(layer.channels[0].values)
    at_rest = [
        replace(one, values=np.full(count, float(one.path.endswith(".scale"))))
        for one in layer.claimed
        if one.address in showing
    ]
    return replace(layer, channels=[*layer.channels, *at_rest])


def _rigs(head: bpy.types.Object) -> list[bpy.types.Object]:
    """Return the armatures on which an earlier take of this face may play."""
    return [rig for rig in (controls_of(head), armature_of(head)) if rig]


def _animation(obj: Any) -> Any:
    return (obj if obj.pose else obj.data.shape_keys or obj).animation_data


def _check_editable(changed: Sequence[bpy.types.Object], playing: Sequence[bpy.types.Object]) -> None:
    for obj in changed:
        if obj in playing and (obj.library if obj.pose else is_linked(obj)):
            raise TransferError(f'"{obj.name}" is linked from another file. Make it local to animate it')
        check_not_tweaked(obj, _animation(obj))


def _stop_others(objects: Sequence[bpy.types.Object], new: Sequence[_Layer], undo: ExitStack) -> list[str]:
    """Mute the earlier takes, and stash the clips and the keyframes that would add to this one. Return their names."""
    moved = set().union(*(layer.addresses() for layer in new))
    names = []
    for obj in (obj for obj in objects if _animation(obj)):
        animation = _animation(obj)
        names += layers.mute_takes(animation, undo)
        is_clip = any(strip.action == animation.action for strip in nla_strips(animation))
        is_face = not obj.pose or obj == controls_of(objects[0])
        if is_face and animation.action and (is_clip or layers.addresses([animation]) & moved):
            names.append(animation.action.name)
            if obj.pose:
                layers.rest(obj, layers.addresses([animation]), undo)
            else:
                rest_keys(obj, [animation], undo)
            layers.stash_active_action(animation, undo)
    return list(dict.fromkeys(names))


def _action(layer: _Layer, name: str, first_frame: int, undo: ExitStack) -> tuple[bpy.types.Action, Any]:
    """Return an action with the layer's curves, and its slot. An earlier import's is used again if it is unedited."""

    def is_same(strip: Any) -> bool:
        curves = {(curve.data_path, curve.array_index): curve for curve in action_curves(strip) or ()}
        return curves.keys() == layer.addresses() and all(
            np.array_equal(
                read_array(curves[channel.address].keyframe_points, "co", 2),
                (channel.keyframes[:, :2] + (first_frame, 0)).astype(np.float32),
            )
            for channel in layer.channels
        )

    for strip in nla_strips(layer.owners()[0].animation_data):
        if layers.is_take(strip) and is_numbered_copy(strip.action.name, name) and is_same(strip):
            return strip.action, slot_of(strip)
    action, slot = new_action(name, layer.id_type, layer.channels, first_frame, undo)
    action[layers.TAKE] = True
    return action, slot


def _lay(
    owner: Any, name: str, action: bpy.types.Action, slot: Any, start: int, blend: str, undo: ExitStack
) -> list[tuple[Any, Any]]:
    """Play the action on a new top track. Return each track that had it at that frame, with its animation data."""
    animation = ensure_animation(owner, undo)
    places = {track: [(strip.action, strip.frame_start) for strip in track.strips] for track in animation.nla_tracks}
    set_for_now(animation, "use_nla", True, undo)
    layers.keep_keyframes_on_top(animation, undo)
    layers.add_track(owner, name, action, slot, start, undo).strips[0].blend_type = blend
    return [(animation, track) for track, place in places.items() if place == [(action, start)]]


def _overrides(objects: Sequence[bpy.types.Object], weights: dict[str, Floats], new: Sequence[_Layer]) -> list[str]:
    """Return warnings of what keeps the take from playing."""
    drivers = ((name, key_driver(obj, name)) for name in weights for obj in objects)
    driven = [name for name, curve in drivers if curve and not (curve.mute or is_link(curve) or rig_read_by(curve))]
    warnings = [f"Drivers override the take on {listed(list(dict.fromkeys(driven)))}"] if driven else []
    for layer in new:
        animation = layer.owners()[0].animation_data
        if animation.action_blend_type == "REPLACE" and layers.addresses([animation]) & layer.addresses():
            warnings.append(f'"{animation.action.name}" overrides the take. Set its Blending to Combine in the NLA')
        warnings += [
            f'"{one.name}" is soloed in the NLA, and hides the take' for one in animation.nla_tracks if one.is_solo
        ]
    return warnings
