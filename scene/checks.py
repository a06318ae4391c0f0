"""Checks that objects can take part in a transfer. Each error names the cause and the remedy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ..pipeline.report import listed
from ..solver.model.errors import TransferError
from .meshes import key_blocks, mesh_of


def find_object(name: str) -> bpy.types.Object:
    obj = bpy.data.objects.get(name)
    if obj is None:
        meshes = [obj.name for obj in bpy.data.objects if obj.type == "MESH"]
        raise TransferError(f'There is no object named "{name}". The meshes are: {listed(meshes) or "none"}')
    return obj


def check_mesh(obj: bpy.types.Object) -> None:
    if obj.type != "MESH":
        raise TransferError(f'"{obj.name}" is not a mesh, but an object of type {obj.type.title()}')


def is_linked(obj: bpy.types.Object) -> bool:
    """Whether changes to the object's mesh would be lost on saving."""
    return bool(obj.library or mesh_of(obj).library or mesh_of(obj).override_library)


def check_editable(obj: bpy.types.Object) -> None:
    if is_linked(obj):
        raise TransferError(
            f'"{obj.name}" is linked from a library, so it cannot be changed here. '
            "Use Object > Relations > Make Local > Selected Objects and Data, or work in its own file"
        )


def check_not_mirrored(obj: bpy.types.Object) -> None:
    for modifier in obj.modifiers:
        is_on = modifier.show_viewport or modifier.show_render
        if isinstance(modifier, bpy.types.MirrorModifier) and is_on and any(modifier.use_axis):
            first = " (on a mesh with shape keys, Blender needs them removed first)" if key_blocks(obj) else ""
            raise TransferError(
                f'"{obj.name}" is half a mesh under a Mirror modifier, and one-sided keys need the whole mesh. '
                f'Apply the modifier "{modifier.name}"{first}, then transfer again'
            )


def check_relative(obj: bpy.types.Object) -> None:
    keys = mesh_of(obj).shape_keys
    if keys and not keys.use_relative:
        raise TransferError(
            f'"{obj.name}" has absolute shape keys, which play in sequence and cannot be mixed. '
            "Turn on Relative in its Shape Keys panel"
        )


@contextmanager
def objects_still_there() -> Iterator[None]:
    """Raise a clear error if the artist deletes an object, or undoes, while a modal operator is running."""
    try:
        yield
    except ReferenceError as error:
        raise TransferError("An object was removed during the transfer, so nothing was written") from error
