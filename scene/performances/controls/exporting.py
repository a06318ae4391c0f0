"""Bakes the controls into clips on copies of the meshes, since exporters do not follow drivers."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from typing import Any

import bpy

from ....pipeline.performances.controls.design import PREFIX
from ...animation import all_curves, key_animation, key_driver, keys_read_by, play_only
from ...links import linked_head
from ...meshes import active_scene, key_blocks, mesh_of
from ...temporary import set_for_now, swap_mesh
from .. import layers
from ..sampling import played_weights
from .baking import key_action, stash_on_keys, stop_playing
from .drivers import bindings_of, control_drivers, controls_of
from .playback import clips_of, name_of, playing_with_controls, required_controls, sample_clip, sample_playing


def bake_for_export(objects: Collection[bpy.types.Object], undo: ExitStack) -> tuple[list[bpy.types.Object], list[str]]:
    """Until `undo` closes, let the keys play as one take what their controls play, and give them each action as a clip.

    Returns the objects without the controls, and the names of the clips.
    """
    meshes = [obj for obj in objects if obj.type == "MESH"]
    rigs = [rig for rig in dict.fromkeys(map(controls_of, meshes)) if rig]
    heads_first = sorted(meshes, key=lambda obj: -len(control_drivers(obj)))
    faces = [[obj for obj in heads_first if controls_of(obj) == rig] for rig in rigs]
    names = [name for face in faces for name in _bake_copies(face, undo)]
    # The glTF exporter gives a file's only armature every action that has a curve for a bone of any name.
    for curve in (curve for action in bpy.data.actions for curve in all_curves(action)):
        if curve.data_path.startswith(f'pose.bones["{PREFIX}'):
            set_for_now(curve, "data_path", "~" + curve.data_path, undo)
    return [obj for obj in objects if obj not in rigs], names


def _bake_copies(face: Sequence[bpy.types.Object], undo: ExitStack) -> list[str]:
    """Swap the meshes for copies that have clips in place of the controls' drivers, and return the clips' names."""
    rig, controlled = required_controls(face[0]), bindings_of(face[0])
    # Exporters do not follow drivers, so corrective keys are baked with the keys that they read.
    drivers = ((key, key_driver(face[0], key)) for key in key_blocks(face[0]))
    following = [key for key, curve in drivers if curve and any(read in controlled for _, read in keys_read_by(curve))]
    keys, playing = [*controlled, *following], playing_with_controls(face)
    mix = name_of(playing, active_scene().name)
    sampled = {name: sample_clip(face, clip) for name, clip in clips_of(rig).items() if name != mix or not playing}
    sampled |= {mix: sample_playing(face, playing)} if playing else {}
    now = played_weights(face, [active_scene().frame_current])
    play_only(rig.animation_data_create(), None, None, undo)
    for obj in face:
        swap_mesh(obj, mesh_of(obj).copy(), undo)
        animation: Any = key_animation(obj)
        for key in keys:
            if (curve := key_driver(obj, key)) and not linked_head(obj, key):
                animation.drivers.remove(curve)
                key_blocks(obj)[key].value = now[key][0]
        if playing:
            stop_playing(animation)
            animation.use_nla = True
        for track in [track for track in animation.nla_tracks if track.name in sampled]:
            animation.nla_tracks.remove(track)
    for name, samples in sampled.items():
        action, slot = key_action(name, face, keys, *samples, 0, undo)
        for track in stash_on_keys(face, name, action, slot, undo):
            if playing and name == mix:
                action[layers.TAKE], track.mute, track.strips[0].extrapolation = True, False, "HOLD"
    return list(sampled)
