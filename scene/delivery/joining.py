"""Joins a face's objects into one mesh during an export. VRChat plays visemes and eyelids on one mesh only."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from typing import Any

import bpy

from ..meshes import active_scene, key_blocks, mesh_of
from ..temporary import rest_pose, set_for_now


def _bone_of(obj: Any) -> tuple[bpy.types.Object, str] | None:
    """Return the armature and the bone that an unskinned object is parented to, if any."""
    if any(modifier.type == "ARMATURE" for modifier in obj.modifiers):
        return None
    while obj.parent and obj.parent_type != "BONE":
        obj = obj.parent
    return (obj.parent, obj.parent_bone) if obj.parent else None


def _copy(obj: bpy.types.Object, head: bpy.types.Object) -> Any:
    """Return an unparented copy in the same place, skinned to its former parent bone, with the head's UV map names."""
    copy: Any = obj.copy()
    copy.data, copy.parent, copy.hide_viewport = mesh_of(obj).copy(), None, False
    copy.constraints.clear()
    copy.animation_data_clear()
    copy.matrix_world = obj.matrix_world
    active_scene().collection.objects.link(copy)
    if bone := _bone_of(obj):
        copy.vertex_groups.clear()
        copy.vertex_groups.new(name=bone[1]).add(range(len(copy.data.vertices)), 1, "REPLACE")
        copy.modifiers.new("Armature", "ARMATURE").object = bone[0]
    for number, layer in enumerate(copy.data.uv_layers[: len(mesh_of(head).uv_layers)]):
        layer.name = mesh_of(head).uv_layers[number].name
    return copy


def join_face(
    face: Sequence[bpy.types.Object], objects: Collection[bpy.types.Object], undo: ExitStack
) -> list[bpy.types.Object]:
    """Return `objects` with the head and its keyed parts replaced by one new object, which has the head's name."""
    head = face[0]
    members = [obj for obj in face if obj is head or key_blocks(obj)]
    # A mesh that is parented to a bone through one of these would lose its parent, so it is joined too.
    children = [child for obj in members for child in obj.children_recursive if child in objects and _bone_of(child)]
    members = list(dict.fromkeys([*members, *(obj for obj in children if obj.type == "MESH")]))
    with rest_pose():
        copies = [_copy(obj, head) for obj in members]
    joined, meshes = copies[0], [copy.data for copy in copies]
    undo.callback(bpy.data.batch_remove, meshes)  # This removes their objects too.
    bpy.context.evaluated_depsgraph_get()
    if len(copies) > 1:
        with bpy.context.temp_override(active_object=joined, selected_editable_objects=copies):
            bpy.ops.object.join()
    if armature := joined.find_armature():
        joined.parent, joined.parent_type = armature, "OBJECT"
        joined.matrix_parent_inverse = armature.matrix_world.inverted_safe()
    name = head.name
    set_for_now(head, "name", f"~{name}", undo)
    joined.name = name
    undo.callback(setattr, joined, "name", "~")
    return [joined, *(obj for obj in objects if obj not in members)]
