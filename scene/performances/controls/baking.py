"""Moves a face's animation from its keys to its controls, and back."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from math import ceil, floor
from typing import Any

import bpy
import numpy as np

from ....pipeline.performances.controls.design import PREFIX, to_channels
from ....pipeline.performances.takes import region_of
from ....solver.model.arrays import Floats
from ....solver.model.errors import TransferError
from ...animation import all_curves, key_animation, key_driver, keyframes_in, keys_read_by, linked_head, nla_strips
from ...checks import check_editable, is_linked
from ...meshes import active_scene, key_blocks, keys_of, mesh_of
from ...temporary import set_for_now, swap_mesh
from .. import layers
from ..actions import Channel, new_action
from ..layers import players
from ..sampling import played_weights
from .drivers import (
    bindings_of,
    control_channels,
    control_drivers,
    controls_of,
    driven_objects,
    engage,
    has_keyframes,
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
    """Return the first frame, and from it the weights of the keys, for as long as the `playing` last.

    Cycles and constraints go on moving a face after that, so any motion within the scene's range counts too.
    """
    scene, spans = active_scene(), np.array([_span(player) for player in playing])
    first, last = floor(spans.min()), ceil(spans.max())
    frames = range(min(first, scene.frame_start), max(last, scene.frame_end) + 1)
    weights = _lone_action(face, playing, frames) or played_weights(face, frames)
    changes = frames[0] + np.flatnonzero(np.any([np.diff(values) != 0 for values in weights.values()], axis=0))
    first, last = changes.min(initial=first), changes.max(initial=last - 1) + 1
    return int(first), {name: values[first - frames[0] : last + 1 - frames[0]] for name, values in weights.items()}


def _lone_action(face: Sequence[bpy.types.Object], playing: Sequence[Any], frames: range) -> dict[str, Floats]:
    """Return the same as `played_weights` if just one action plays on the keys, as it is, and otherwise nothing.

    Reading its curves is several times as quick as having Blender play them, which matters for a long capture.
    """
    own = players(key_animation(face[0]))
    if len(own) != 1 or not all(map(layers.is_unaltered, playing)):
        return {}
    if any((one.action, _span(one), _shift(one)) != (own[0].action, _span(own[0]), _shift(own[0])) for one in playing):
        return {}
    numbers = np.array(frames)
    is_inside = (numbers > _span(own[0])[0]) & (numbers < _span(own[0])[1])
    edges, times = played_weights(face, numbers[~is_inside].tolist()), (numbers[is_inside] - _shift(own[0])).tolist()
    weights = {name: np.interp(numbers, numbers[~is_inside], values) for name, values in edges.items()}
    for name, block in {name: block for obj in face[::-1] for name, block in key_blocks(obj).items()}.items():
        curve, driver = keyframes_in(own[0], name), key_driver(face[0], name)
        if curve and not curve.mute and (driver is None or driver.mute) and not (curve.group and curve.group.mute):
            values = np.fromiter(map(curve.evaluate, times), float)
            weights[name][is_inside] = values.clip(block.slider_min, block.slider_max)
    return weights


def _shift(player: Any) -> float:
    return player.frame_start - player.action_frame_start if isinstance(player, bpy.types.NlaStrip) else 0.0


def _name(playing: Sequence[Any], otherwise: str) -> str:
    """Return the name of the one action that plays, if there is just one."""
    names = {player.action.name.removesuffix(_SUFFIX) for player in playing if player.action}
    return names.pop() if len(names) == 1 else otherwise


def _stop(*animations: Any) -> set[Any]:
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
    rig = _rig_of(head)
    if not any(has_keyframes(obj, name) for obj in driven_objects(head) for name in control_drivers(obj)):
        for obj in driven_objects(head):  # The artist may have deleted the keyframes that held a driver off.
            engage(obj)
        return None
    face = _face_of(head)
    for obj in face:
        engage(obj)
    animations = [rig.animation_data_create(), *map(key_animation, face)]
    playing = [player for animation in animations for player in players(animation)]
    first, weights = _what_plays(face, playing)
    channels = control_channels(head, weights, TOLERANCE)[0]
    moving = [one for one in channels if (one.values != one.path.endswith("scale")).any()]
    with ExitStack() as undo:
        action, slot = new_action(_name(playing, head.name) + _SUFFIX, "OBJECT", moving, first, undo)
        undo.pop_all()
    _keep(_stop(*animations))
    pose_controls(head, dict.fromkeys(weights, 0.0))
    _play(rig, action, slot, "COMBINE")
    for obj in face:
        engage(obj)
    return action


def bake_to_keys(head: bpy.types.Object) -> bpy.types.Action | None:
    """Mix all that plays on the controls and the keys into one action on the keys, and return it.

    Returns None if nothing plays on the controls. Their stashed clips become stashed clips of the keys.
    """
    face, rig = _face_of(head), _rig_of(head)
    animation, keys, baked = rig.animation_data_create(), list(bindings_of(head)), None
    with ExitStack() as undo:
        for name, clip in _clips(rig, without=players(animation)).items():
            _stash(face, name, *_key_action(name, face, keys, *_alone(face, clip), TOLERANCE, undo), undo)
        if playing := _playing(face):
            name = _name(playing, head.name)
            baked = _key_action(name, face, keys, *_what_plays(face, playing), TOLERANCE, undo)
        undo.pop_all()
    moved = _stop(animation) | {strip.action for strip in nla_strips(animation) if strip.action}
    for track in animation.nla_tracks[:]:
        animation.nla_tracks.remove(track)
    bpy.data.batch_remove([action for action in moved if not action.users])
    if baked is None:
        return None
    _keep(_stop(*map(key_animation, face)))
    pose_controls(head, dict.fromkeys(keys, 0.0))
    for obj in face:
        _play(keys_of(obj), *baked, "REPLACE")
        engage(obj)
    baked[0].name = name  # The action that had this name may be gone now.
    return baked[0]


def _playing(face: Sequence[bpy.types.Object]) -> list[Any]:
    """Return what plays on the controls, and if anything does, also what plays on the keys."""
    own = players(_rig_of(face[0]).animation_data)
    return own and [*own, *(player for obj in face for player in players(key_animation(obj)))]


def _clips(rig: Any, without: Collection[Any] = ()) -> dict[str, Any]:
    """Return, by name, a strip or the animation data for each action of the controls that none `without` plays."""
    skipped = {None, *(player.action for player in without)}
    users = [*nla_strips(rig.animation_data), *filter(None, [rig.animation_data])]
    return {user.action.name.removesuffix(_SUFFIX): user for user in users if user.action not in skipped}


def _alone(face: Sequence[bpy.types.Object], clip: Any) -> tuple[int, dict[str, Floats]]:
    """Return the first frame of one action of the controls, and from it the weights that it gives by itself."""
    rig = _rig_of(face[0])
    first, last = clip.action.frame_range
    with ExitStack() as undo:
        layers.rest(rig, layers.addresses(_clips(rig).values()), undo)
        _play_only(rig.animation_data, clip.action, getattr(clip, "action_slot", None), undo)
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
    keys: Sequence[str],
    first: int,
    weights: Mapping[str, Floats],
    tolerance: float,
    undo: ExitStack,
) -> tuple[bpy.types.Action, Any]:
    """Return a new action, and its slot, for those of the `keys` that are ever raised."""
    paths = {key: block.path_from_id("value") for obj in face for key, block in key_blocks(obj).items()}
    present = [key for key in keys if key in paths]
    raised = [key for key in present if weights[key].any()] or present[:1]  # An empty action would have no length.
    channels = [Channel(paths[key], 0, region_of(key).title(), weights[key], tolerance) for key in raised]
    return new_action(name, "KEY", channels, first, undo)


def _stash(face: Sequence[bpy.types.Object], name: str, action: Any, slot: Any, undo: ExitStack) -> list[Any]:
    """Put an action on a muted track of each mesh's keys, which exporters make a clip of, and return the tracks."""
    tracks = [layers.add_track(keys_of(obj), name, action, slot, int(action.frame_range[0]), undo) for obj in face]
    for track in tracks:
        track.mute = True
    return tracks


def bake_for_export(objects: Collection[bpy.types.Object], undo: ExitStack) -> tuple[list[bpy.types.Object], list[str]]:
    """Until `undo` closes, let the keys play as one take what their controls play, and give them each action as a clip.

    Returns the objects without the controls, and the names of the clips.
    """
    meshes = [obj for obj in objects if obj.type == "MESH"]
    rigs = [rig for rig in dict.fromkeys(map(controls_of, meshes)) if rig]
    faces = (sorted((obj for obj in meshes if controls_of(obj) == rig), key=_fewest_keys_last) for rig in rigs)
    names = [name for face in list(faces) for name in _bake_copies(face, undo)]
    # The glTF exporter gives a file's only armature every action that has a curve for a bone of any name.
    for curve in (curve for action in bpy.data.actions for curve in all_curves(action)):
        if curve.data_path.startswith(f'pose.bones["{PREFIX}'):
            set_for_now(curve, "data_path", "~" + curve.data_path, undo)
    return [obj for obj in objects if obj not in rigs], names


def _fewest_keys_last(obj: bpy.types.Object) -> int:
    return -len(control_drivers(obj))


def _bake_copies(face: Sequence[bpy.types.Object], undo: ExitStack) -> list[str]:
    """Swap the meshes for copies that have clips in place of the controls' drivers, and return the clips' names."""
    rig, controlled = _rig_of(face[0]), bindings_of(face[0])
    # Exporters do not follow drivers, so corrective keys are baked with the keys that they read.
    drivers = ((key, key_driver(face[0], key)) for key in key_blocks(face[0]))
    following = [key for key, curve in drivers if curve and any(read in controlled for _, read in keys_read_by(curve))]
    keys, playing = [*controlled, *following], _playing(face)
    mix = _name(playing, active_scene().name)
    sampled = {name: _alone(face, clip) for name, clip in _clips(rig).items() if name != mix or not playing}
    sampled |= {mix: _what_plays(face, playing)} if playing else {}
    now = played_weights(face, [active_scene().frame_current])
    _play_only(rig.animation_data_create(), None, None, undo)
    for obj in face:
        swap_mesh(obj, mesh_of(obj).copy(), undo)
        animation: Any = key_animation(obj)
        for key in keys:
            if (curve := key_driver(obj, key)) and not linked_head(obj, key):
                animation.drivers.remove(curve)
                key_blocks(obj)[key].value = now[key][0]
        if playing:
            _stop(animation)
            animation.use_nla = True
        for track in [track for track in animation.nla_tracks if track.name in sampled]:
            animation.nla_tracks.remove(track)
    for name, samples in sampled.items():
        action, slot = _key_action(name, face, keys, *samples, 0, undo)
        for track in _stash(face, name, action, slot, undo):
            if playing and name == mix:
                action[layers.TAKE], track.mute, track.strips[0].extrapolation = True, False, "HOLD"
    return list(sampled)
