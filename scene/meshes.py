"""Bulk reading and writing of one mesh. Buffers have Blender's own types, which makes each call a plain copy."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, cast

import bpy
import numpy as np

from ..solver.model.arrays import AnyArray, Floats, Ints


def mesh_of(obj: bpy.types.Object) -> bpy.types.Mesh:
    """The data of an object that is known to be a mesh."""
    return cast("bpy.types.Mesh", obj.data)


def keys_of(obj: bpy.types.Object) -> bpy.types.Key:
    """The shape key data of a mesh that is known to have a Basis."""
    return cast("bpy.types.Key", mesh_of(obj).shape_keys)


def active_scene() -> bpy.types.Scene:
    return cast("bpy.types.Scene", bpy.context.scene)


def key_blocks(obj: bpy.types.Object) -> dict[str, bpy.types.ShapeKey]:
    """The object's shape keys by name and in order, without the Basis."""
    keys = mesh_of(obj).shape_keys
    return {block.name: block for block in keys.key_blocks[1:]} if keys else {}


def read_array(items: Any, field: str, width: int, dtype: Any = np.float32) -> AnyArray:
    """Read one field of each of a collection's k items, as (k, width) values."""
    values = np.empty((len(items), width), dtype)
    items.foreach_get(field, values.ravel())
    return values


def read_key(block: bpy.types.ShapeKey) -> Floats:
    """(n, 3) positions of a shape key."""
    return read_array(block.points, "co", 3)


def write_key(block: bpy.types.ShapeKey, positions: Floats) -> None:
    """Set the (n, 3) positions of a shape key. The mesh needs an `update()` afterwards."""
    block.points.foreach_set("co", np.ascontiguousarray(positions, np.float32).ravel())


def add_key(obj: bpy.types.Object, name: str) -> bpy.types.ShapeKey:
    """Add a shape key with its slider at zero, which is not the default in every Blender."""
    block = obj.shape_key_add(name=name, from_mix=False)
    block.value = 0.0
    return block


def set_sliders(block: bpy.types.ShapeKey, sliders: tuple[float, float], value: float) -> None:
    """Set the range of a key's slider, and then its value."""
    if (block.slider_min, block.slider_max) != sliders:
        # Each end is clamped by the other, so the lower one is set again once the upper has made room.
        block.slider_min, block.slider_max = sliders
        block.slider_min = sliders[0]
        block.value = value


def rest_positions(obj: bpy.types.Object) -> Floats:
    """(n, 3) positions at rest. Where the Basis and the mesh's vertices differ, Blender shows the Basis."""
    mesh = mesh_of(obj)
    if mesh.shape_keys:
        return read_key(mesh.shape_keys.reference_key)
    return vertex_positions(mesh)


def vertex_positions(mesh: bpy.types.Mesh) -> Floats:
    if not mesh.vertices:  # An empty mesh may lack the attribute.
        return np.empty((0, 3), np.float32)
    return read_array(cast("bpy.types.FloatVectorAttribute", mesh.attributes["position"]).data, "vector", 3)


def read_triangles(obj: bpy.types.Object) -> Ints:
    """(m, 3) vertex indices of Blender's own triangulation, which copes with concave faces."""
    return read_array(mesh_of(obj).loop_triangles, "vertices", 3, np.uint32).view(np.int32)


def triangle_polygons(mesh: bpy.types.Mesh) -> Ints:
    """(m,) the polygon that each triangle is part of."""
    return read_array(mesh.loop_triangle_polygons, "value", 1, np.int32).ravel()


def polygon_slots(mesh: bpy.types.Mesh) -> Ints:
    """(p,) each polygon's material slot. Its attribute is a hundred times as quick to read as its property."""
    layer: Any = mesh.attributes.get("material_index")
    return read_array(layer.data, "value", 1, np.int32).ravel() if layer else np.zeros(len(mesh.polygons), np.int32)


def new_mesh(name: str, vertices: Floats, face_sizes: Ints, face_vertices: Ints) -> bpy.types.Mesh:
    """Make a smooth-shaded mesh from (n, 3) vertices, (p,) polygon sizes, and the polygons' concatenated corners."""
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(vertices))
    mesh.vertices.foreach_set("co", np.ascontiguousarray(vertices, np.float32).ravel())
    mesh.loops.add(len(face_vertices))
    mesh.loops.foreach_set("vertex_index", np.ascontiguousarray(face_vertices, np.int32).ravel())
    mesh.polygons.add(len(face_sizes))
    mesh.polygons.foreach_set("loop_start", (np.cumsum(face_sizes) - face_sizes).astype(np.int32))
    mesh.update(calc_edges=True)
    mesh.shade_smooth()
    return mesh


def text_mesh(text: str, **settings: object) -> tuple[Floats, Ints]:
    """Return the (n, 3) vertices and (m, 3) triangles of a text object with these settings."""
    curve: Any = bpy.data.curves.new("Text", "FONT")
    obj = bpy.data.objects.new("Text", curve)
    try:
        for name, value in {"body": text, **settings}.items():
            setattr(curve, name, value)
        mesh = obj.to_mesh()
        points = np.array([vertex.co for vertex in mesh.vertices] if mesh else []).reshape(-1, 3)
        return points, np.array([face.vertices for face in mesh.loop_triangles] if mesh else [], np.intp).reshape(-1, 3)
    finally:
        bpy.data.objects.remove(obj)
        bpy.data.curves.remove(curve)


def paint(mesh: bpy.types.Mesh, colours: Floats) -> None:
    """Give the vertices these (n, 3) linear colours."""
    layer = cast("bpy.types.ByteColorAttribute", mesh.color_attributes.new("Color", "BYTE_COLOR", "POINT"))
    layer.data.foreach_set("color", np.c_[colours, np.ones(len(colours))].astype(np.float32).ravel())
    mesh.color_attributes.active_color = layer


def ensure_object_mode(objects: Iterable[bpy.types.Object]) -> None:
    """Leave Edit or Sculpt Mode, where mesh data is stale and writes to shape keys are lost."""
    # The mode is left even on an unrelated object, since undo in it takes back only that mode's own edits.
    edited = (obj.mode != "OBJECT" or mesh_of(obj).is_editmode for obj in objects)
    if bpy.context.mode not in ("OBJECT", "POSE") or any(edited):
        bpy.ops.object.mode_set(mode="OBJECT")
