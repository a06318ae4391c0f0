"""Heads as Blender objects. Only for use inside Blender."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from expression_transfer.scene.built_in import write_marks_and_keys
from expression_transfer.scene.meshes import active_scene, key_blocks, new_mesh, paint, read_key, rest_positions
from expression_transfer.solver.model.arrays import Floats

from .dressing import add_armature, add_materials, bind
from .head import Head


def _add_mesh(head: Head, name: str, marked: bool, armature: bpy.types.Object | None) -> bpy.types.Object:
    mesh = new_mesh(name, head.vertices, head.face_sizes, head.face_vertices)
    if head.texturing:
        add_materials(mesh, head)
    if not head.texturing or any(material.image is None for material in head.baked.materials):
        paint(mesh, head.colours)
    obj = bpy.data.objects.new(name, mesh)
    active_scene().collection.objects.link(obj)
    write_marks_and_keys(obj, head.face(marked, shape_only=True))
    if armature:
        bind(obj, head, armature)
    return obj


def add_object(head: Head, name: str, marked: bool = True) -> bpy.types.Object:
    """All of the head as one object in the scene, with its keys, its colours or materials, and its marks as groups.

    If it has bones, its parent is the armature `name.rig`.
    """
    return _add_mesh(head, name, marked, add_armature(head, f"{name}.rig"))


def add_objects(head: Head, name: str, marked: bool = True) -> dict[str, bpy.types.Object]:
    """One object for each of the head's, which alone are selected, with the skin active.

    The skin is called `name`, and the others `name.eyes` and so on.
    """
    armature = add_armature(head, f"{name}.rig")
    layer: Any = bpy.context.view_layer  # optional in the stubs
    for other in layer.objects.selected[:]:
        other.select_set(False)
    added = {}
    for part in map(str, dict.fromkeys(head.objects)):
        added[part] = _add_mesh(head.only_object(part), name if part == "head" else f"{name}.{part}", marked, armature)
        added[part].select_set(True)
    layer.objects.active = added["head"]
    layer.update()
    return added


def read_keys(head: Head, objects: dict[str, bpy.types.Object]) -> dict[str, Floats]:
    """The keys that the objects from `add_objects` have now, as offsets of the head's vertices."""
    keys = {name: np.zeros(head.vertices.shape, np.float32) for name in key_blocks(objects["head"])}
    for part, obj in objects.items():
        for name, block in key_blocks(obj).items():
            keys[name][head.objects == part] = read_key(block) - rest_positions(obj)
    return keys
