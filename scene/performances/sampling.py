"""Reads the weights that a face's keys have over time, with its NLA, drivers and controls all taken into account."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

import bpy
import numpy as np

from ...solver.model.arrays import Floats
from ..links import is_link
from ..meshes import key_blocks, mesh_of


def played_weights(objects: Sequence[bpy.types.Object], frames: Sequence[int]) -> dict[str, Floats]:
    """Return each key's (k,) weights at k frames, from the first of the objects that has it. Nothing is changed.

    Blender itself plays the frames, but in a scene that holds only copies of the keys without their geometry. That
    takes microseconds a frame, where the real scene would take milliseconds.
    """
    with ExitStack() as undo:
        scene = _empty_scene(undo)
        copies: list[Any] = []
        names: set[str] = set()
        for obj in objects:
            if not names.issuperset(key_blocks(obj)):
                names.update(key_blocks(obj))
                copies.append(_keys_alone(obj, scene, undo))
        scene.frame_set(frames[0])
        played = [keys.evaluated_get(scene.view_layers[0].depsgraph).key_blocks for keys in copies]
        tables = [np.empty((len(frames), len(blocks)), np.float32) for blocks in played]
        for row, frame in enumerate(frames):
            scene.frame_set(frame)
            for blocks, table in zip(played, tables, strict=True):
                blocks.foreach_get("value", table[row])
        columns = [
            zip(keys.key_blocks.keys()[1:], table.T[1:], strict=True)
            for keys, table in zip(copies, tables, strict=True)
        ]
        return {name: values.astype(float) for column in reversed(columns) for name, values in column}


def played_values(
    obj: Any, addresses: Iterable[tuple[str, int]], frames: Sequence[int]
) -> dict[tuple[str, int], Floats]:
    """Return the (k,) values at k frames of those of an object's properties that exist, by data path and index."""
    paths = {}
    for path, index in sorted(addresses):
        with suppress(ValueError):  # An action may have been made for bones that this object lacks.
            is_array = hasattr(obj.path_resolve(path), "__len__")
            if isinstance(obj.path_resolve(full := f"{path}[{index}]" if is_array else path), int | float):
                paths[path, index] = full
    with ExitStack() as undo:
        scene = _empty_scene(undo)
        copy: Any = obj.copy()
        undo.callback(bpy.data.objects.remove, copy)
        copy.parent, copy.hide_viewport = None, False
        scene.collection.objects.link(copy)
        table = np.empty((len(frames), len(paths)))
        for row, frame in enumerate(frames):
            scene.frame_set(frame)
            played = copy.evaluated_get(scene.view_layers[0].depsgraph)
            table[row] = [played.path_resolve(path) for path in paths.values()]
        return dict(zip(paths, table.T, strict=True))


def _keys_alone(obj: bpy.types.Object, scene: Any, undo: ExitStack) -> Any:
    mesh: Any = mesh_of(obj).copy()
    undo.callback(bpy.data.meshes.remove, mesh)  # This removes its object too.
    mesh.clear_geometry()
    scene.collection.objects.link(bpy.data.objects.new("Sampling", mesh))
    drivers = mesh.shape_keys.animation_data.drivers if mesh.shape_keys.animation_data else ()
    # Blender evaluates whatever a driver reads, even if it is muted. A part's link would bring in the whole head.
    for curve in [curve for curve in drivers if curve.mute or is_link(curve)]:
        mesh.shape_keys.animation_data.drivers.remove(curve)
    return mesh.shape_keys


def _empty_scene(undo: ExitStack) -> Any:
    scene = bpy.data.scenes.new("Sampling")
    undo.callback(bpy.data.scenes.remove, scene)
    return scene
