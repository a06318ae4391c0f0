"""Finds what plays on a face and its controls, and samples the weights that it gives the keys."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from math import ceil, floor
from typing import Any

import bpy
import numpy as np

from ....solver.model.arrays import Floats
from ....solver.model.errors import TransferError
from ...animation import key_animation, key_driver, keyframes_in, nla_strips, play_only, slot_of
from ...meshes import active_scene, key_blocks
from ...temporary import set_for_now
from .. import layers
from ..layers import players
from ..sampling import played_weights
from .drivers import control_drivers, controls_of

SUFFIX = " Controls"  # An action that was baked to the controls has this after its name.


def required_controls(head: bpy.types.Object) -> Any:
    if (rig := controls_of(head)) is None:
        raise TransferError(f'"{head.name}" has no controls. Add them first')
    return rig


def playing_with_controls(face: Sequence[bpy.types.Object]) -> list[Any]:
    """Return what plays on the controls, and if anything does, also what plays on the keys."""
    own = players(required_controls(face[0]).animation_data)
    return own and [*own, *(player for obj in face for player in players(key_animation(obj)))]


def clips_of(rig: Any, without: Collection[Any] = ()) -> dict[str, Any]:
    """Return, by name, a strip or the animation data for each action of the controls that none `without` plays."""
    skipped = {None, *(player.action for player in without)}
    users = [*nla_strips(rig.animation_data), *filter(None, [rig.animation_data])]
    return {user.action.name.removesuffix(SUFFIX): user for user in users if user.action not in skipped}


def name_of(playing: Sequence[Any], otherwise: str) -> str:
    """Return the name of the one action that plays, if there is just one."""
    names = {player.action.name.removesuffix(SUFFIX) for player in playing if player.action}
    return names.pop() if len(names) == 1 else otherwise


def sample_playing(face: Sequence[bpy.types.Object], playing: Sequence[Any]) -> tuple[int, dict[str, Floats]]:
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


def sample_clip(face: Sequence[bpy.types.Object], clip: Any) -> tuple[int, dict[str, Floats]]:
    """Return the first frame of one action of the controls, and from it the weights that it gives by itself."""
    rig = required_controls(face[0])
    first, last = clip.action.frame_range
    with ExitStack() as undo:
        layers.rest(rig, layers.addresses(clips_of(rig).values()), undo)
        play_only(rig.animation_data, clip.action, slot_of(clip), undo)
        for obj in face:
            for curve in control_drivers(obj).values():
                set_for_now(curve, "mute", False, undo)
        return floor(first), played_weights(face, range(floor(first), ceil(last) + 1))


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


def _span(player: Any) -> tuple[float, float]:
    is_strip = isinstance(player, bpy.types.NlaStrip)
    return (player.frame_start, player.frame_end) if is_strip else player.action.frame_range[:]


def _shift(player: Any) -> float:
    return player.frame_start - player.action_frame_start if isinstance(player, bpy.types.NlaStrip) else 0.0
