"""Changes to the scene that last only while something is read or exported."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy

from .meshes import mesh_of


def set_for_now(owner: object, attribute: str, value: object, undo: ExitStack) -> None:
    if (before := getattr(owner, attribute)) != value:
        undo.callback(setattr, owner, attribute, before)
        setattr(owner, attribute, value)


def set_property_for_now(owner: Any, name: str, value: object, undo: ExitStack) -> None:
    """Set a custom property, or with None remove it."""

    def put(value: object) -> None:
        if value is None:
            owner.pop(name, None)
        else:
            owner[name] = value

    undo.callback(put, owner.get(name))
    put(value)


def swap_mesh(obj: bpy.types.Object, stand_in: bpy.types.Mesh, undo: ExitStack) -> None:
    """Swap the object's mesh for `stand_in` until `undo` closes. It takes the mesh's name unless that is shared."""
    mesh, name = mesh_of(obj), mesh_of(obj).name
    if not mesh.library and mesh.users - mesh.use_fake_user == 1:
        set_for_now(mesh, "name", f"~{name}", undo)
        stand_in.name = name
    undo.callback(bpy.data.meshes.remove, stand_in)
    undo.callback(setattr, obj, "active_shape_key_index", obj.active_shape_key_index)
    set_for_now(obj, "data", stand_in, undo)


@contextmanager
def rest_pose() -> Iterator[None]:
    posed = [armature for armature in bpy.data.armatures if armature.pose_position == "POSE"]
    try:
        for armature in posed:
            armature.pose_position = "REST"
        bpy.context.evaluated_depsgraph_get()
        yield
    finally:
        for armature in posed:
            armature.pose_position = "POSE"
        bpy.context.evaluated_depsgraph_get()
