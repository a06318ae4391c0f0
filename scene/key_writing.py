"""Changes an object's shape keys. Each function pushes a callback that reverses it onto `undo`."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from contextlib import ExitStack

import bpy
import numpy as np

from ..pipeline.stores.store import SliderRange
from ..solver.model.arrays import Floats, Ints
from .animation import is_animated
from .links import unlink_from_head
from .meshes import add_key, key_blocks, keys_of, mesh_of, read_key, set_sliders, write_key


def stop_sharing(obj: bpy.types.Object, neighbours: Iterable[bpy.types.Object], undo: ExitStack) -> list[str]:
    """Give the object a mesh of its own if it shares one with its `neighbours`, and return notes for the artist.

    Two eyeballs made from one mesh need different keys, while instances of a whole character rightly share them.
    """
    mesh = mesh_of(obj)
    if any(other.data == mesh for other in neighbours):
        obj.data = mesh.copy()
        undo.callback(_restore_mesh, obj, mesh)
        return [f'"{obj.name}" now has its own copy of the mesh "{mesh.name}", as it needs its own keys']
    is_shared = mesh.users - mesh.use_fake_user > 1
    return [f'Every object that shares the mesh "{mesh.name}" with "{obj.name}" has the keys too'] if is_shared else []


def _restore_mesh(obj: bpy.types.Object, mesh: bpy.types.Mesh) -> None:
    copy, obj.data = mesh_of(obj), mesh
    bpy.data.meshes.remove(copy)


def ensure_basis(obj: bpy.types.Object, names: Collection[str], undo: ExitStack) -> None:
    """Add a Basis, under a name that none of the coming keys has, if there is none."""
    if names and not mesh_of(obj).shape_keys:
        undo.callback(obj.shape_key_clear)
        basis = "Basis"
        while basis in names:
            basis += "_"
        obj.shape_key_add(name=basis, from_mix=False)


def set_key(obj: bpy.types.Object, name: str, positions: Floats, sliders: SliderRange, undo: ExitStack) -> None:
    """Add a key with these (n, 3) positions, or give them to the key of that name."""
    if block := keys_of(obj).key_blocks.get(name):
        undo.callback(set_sliders, block, (block.slider_min, block.slider_max), block.value)
        set_sliders(block, sliders, block.value)
        _move(obj, block, read_key(block), positions, {name}, undo)
    else:
        block = add_key(obj, name)
        undo.callback(_remove_key, obj, block, obj.active_shape_key_index or 0)
        set_sliders(block, sliders, 0.0)
        write_key(block, positions)


def _remove_key(obj: bpy.types.Object, block: bpy.types.ShapeKey, active: int) -> None:
    obj.shape_key_remove(block)
    obj.active_shape_key_index = active


def _relative_to(obj: bpy.types.Object, block: bpy.types.ShapeKey) -> list[bpy.types.ShapeKey]:
    return [other for other in key_blocks(obj).values() if other.relative_key == block and other != block]


def _move(
    obj: bpy.types.Object, block: bpy.types.ShapeKey, before: Floats, after: Floats, moved: set[str], undo: ExitStack
) -> None:
    """Set a key's positions. Keys that are relative to it go along, so that their own motion stays."""
    changed = np.flatnonzero(before.ravel() != after.ravel()).astype(np.int32)
    undo.callback(_restore_values, block, changed, before.ravel()[changed])
    write_key(block, after)
    for other in _relative_to(obj, block):
        if other.name not in moved:
            own = read_key(other)
            _move(obj, other, own, np.where(before == after, own, after + (own - before)), moved | {other.name}, undo)


def _restore_values(block: bpy.types.ShapeKey, changed: Ints, values: Floats) -> None:
    positions = read_key(block)
    positions.ravel()[changed] = values
    write_key(block, positions)


def remove_unused_key(obj: bpy.types.Object, name: str) -> None:
    block = keys_of(obj).key_blocks[name]
    unlink_from_head(obj, name)
    if not _relative_to(obj, block) and not is_animated(obj, name):
        obj.shape_key_remove(block)
