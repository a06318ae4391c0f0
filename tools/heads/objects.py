"""Heads as Blender objects. Only for use inside Blender."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from expression_transfer.solver.names import GROUP_PREFIX

from .head import Head


def add_object(head: Head, name: str, marked: bool = True) -> bpy.types.Object:
    """All of the head as one object in the scene, with its keys, its colours, and its marks as vertex groups."""
    mesh: Any = bpy.data.meshes.new(name)  # the stubs' foreach_set refuses arrays
    mesh.vertices.add(len(head.vertices))
    mesh.loops.add(len(head.face_vertices))
    mesh.polygons.add(len(head.face_sizes))
    rest = head.vertices.astype(np.float32)
    mesh.attributes["position"].data.foreach_set("vector", rest.ravel())
    mesh.loops.foreach_set("vertex_index", head.face_vertices.astype(np.int32))
    mesh.polygons.foreach_set("loop_start", head.face_starts.astype(np.int32))
    mesh.update(calc_edges=True)
    mesh.shade_smooth()
    colours = mesh.color_attributes.active_color = mesh.color_attributes.new("Color", "BYTE_COLOR", "POINT")
    colours.data.foreach_set("color", np.c_[head.colours, np.ones(len(rest))].astype(np.float32).ravel())

    obj = bpy.data.objects.new(name, mesh)
    scene: Any = bpy.context.scene
    scene.collection.objects.link(obj)
    for mark, chain in head.marks.items() if marked else ():
        obj.vertex_groups.new(name=GROUP_PREFIX + mark).add(chain.tolist(), 1, "REPLACE")
    if head.keys:
        obj.shape_key_add(name="Basis")
    for key_name, offsets in head.keys.items():
        key: Any = obj.shape_key_add(name=key_name, from_mix=False)
        key.value = 0
        key.points.foreach_set("co", (rest + offsets).astype(np.float32).ravel())
    return obj


def add_objects(head: Head, name: str, marked: bool = True) -> dict[str, bpy.types.Object]:
    """One object for each of the head's, which alone are selected, with the skin active.

    The skin is called `name`, and the others `name.eyes` and so on.
    """
    layer: Any = bpy.context.view_layer
    for other in layer.objects.selected[:]:
        other.select_set(False)
    added = {}
    for part in map(str, dict.fromkeys(head.objects)):
        added[part] = add_object(head.only(head.objects == part), name if part == "head" else f"{name}.{part}", marked)
        added[part].select_set(True)
    layer.objects.active = added["head"]
    layer.update()
    return added
