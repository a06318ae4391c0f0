"""Reads a mesh as the viewport shows it, in any mode.

Only `marked_edges`, `shown_in_world` and `nearest_shown_vertex` visit the whole mesh.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import bmesh
import bpy
import numpy as np

from ...pipeline.stores.placement import transformed
from ...solver.geometry.vectors import length, mask_of
from ...solver.model.arrays import Floats
from ..context import current
from ..meshes import mesh_of, vertex_positions

Point = tuple[float, ...]

# These modifiers may renumber vertices. Others that add vertices put them after the mesh's own.
_RENUMBERING_MODIFIERS = {
    "MASK",
    "DECIMATE",
    "REMESH",
    "WELD",
    "BOOLEAN",
    "BEVEL",
    "NODES",
    "SKIN",
    "WIREFRAME",
    "BUILD",
}

# Blender rebuilds all vertex data when Python first references a BMesh and again when it releases it, so the references
# are kept.
_bmesh_references: dict[str, bmesh.types.BMesh] = {}


def _edited(obj: bpy.types.Object) -> bmesh.types.BMesh | None:
    if not mesh_of(obj).is_editmode:
        return None
    edited = _bmesh_references[obj.name] = bmesh.from_edit_mesh(mesh_of(obj))
    edited.verts.ensure_lookup_table()
    return edited


def vertex_count(obj: bpy.types.Object) -> int:
    edited = _edited(obj)
    return len(mesh_of(obj).vertices if edited is None else edited.verts)


def memberships(obj: bpy.types.Object, start: int, stop: int) -> list[tuple[int, int]]:
    """Return (group index, vertex index) for each nonzero weight of the vertices from `start` to `stop`."""
    edited = _edited(obj)
    if edited is None:
        vertices = enumerate(mesh_of(obj).vertices[start:stop], start)
        return [(entry.group, index) for index, vertex in vertices for entry in vertex.groups if entry.weight]
    layer, verts = edited.verts.layers.deform.active, edited.verts
    indices = range(start, min(stop, len(verts))) if layer is not None else ()
    return [(group, index) for index in indices for group, weight in verts[index][layer].items() if weight]


def marked_edges(obj: bpy.types.Object, vertices: Iterable[int]) -> list[tuple[int, int]]:
    """Return the edges that have both ends among these vertices."""
    edited = _edited(obj)
    if edited is not None:
        index_of = {edited.verts[index]: index for index in vertices}
        ends = {tuple(edge.verts) for vertex in index_of for edge in vertex.link_edges}
        return [(index_of[a], index_of[b]) for a, b in ends if a in index_of and b in index_of]
    mesh = mesh_of(obj)
    edges = np.empty((len(mesh.edges), 2), np.int32)
    if len(edges):
        mesh.attributes[".edge_verts"].data.foreach_get("value", edges.ravel())  # type: ignore[attr-defined]
    marked = mask_of(np.fromiter(vertices, int), len(mesh.vertices))
    return [(a, b) for a, b in edges[marked[edges[:, 0]] & marked[edges[:, 1]]].tolist()]


def _shown_mesh(obj: bpy.types.Object) -> bpy.types.Mesh:
    """Return the mesh with keys and modifiers applied, or without them if the vertex indices would not survive."""
    mesh, posed = mesh_of(obj), mesh_of(obj.evaluated_get(current().view_layer.depsgraph))
    kinds = {modifier.type for modifier in obj.modifiers if modifier.show_viewport}
    grown = len(posed.vertices) > len(mesh.vertices) and not kinds & _RENUMBERING_MODIFIERS
    return posed if grown or len(posed.vertices) == len(mesh.vertices) else mesh


def shown_positions(obj: bpy.types.Object, vertices: Sequence[int]) -> list[Point]:
    """Return where these vertices are drawn, in object space."""
    edited = _edited(obj)
    shown: Any = _shown_mesh(obj).vertices if edited is None else edited.verts
    return [shown[index].co[:] for index in vertices]


def shown_in_world(obj: bpy.types.Object) -> Floats:
    """Return the (n, 3) world positions at which all vertices are drawn. This needs Object Mode."""
    return transformed(vertex_positions(_shown_mesh(obj))[: vertex_count(obj)], np.array(obj.matrix_world))


def nearest_shown_vertex(obj: bpy.types.Object, location: Sequence[float]) -> int:
    """Return the index of the vertex that is drawn nearest to a world-space location."""
    current().view_layer.update()
    return int(length(shown_in_world(obj) - np.array(location)).argmin())
