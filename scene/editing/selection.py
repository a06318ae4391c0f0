"""Reads and sets a mesh's vertex selection. This needs Object Mode."""

from __future__ import annotations

from collections.abc import Sequence

import bpy
import numpy as np

from ...solver.geometry.vectors import mask_of
from ...solver.model.arrays import Ints
from ..meshes import mesh_of, read_array


def selected_vertices(obj: bpy.types.Object) -> Ints:
    return np.flatnonzero(read_array(mesh_of(obj).vertices, "select", 1, bool))


def select_vertices(obj: bpy.types.Object, vertices: Sequence[int] | Ints) -> None:
    """Select and unhide only these vertices. Blender derives the edge and face selection on entering Edit Mode."""
    mesh = mesh_of(obj)
    for elements in (mesh.edges, mesh.polygons):
        elements.foreach_set("select", np.zeros(len(elements), bool))
    selected = mask_of(np.asarray(vertices, int), len(mesh.vertices))
    hidden = read_array(mesh.vertices, "hide", 1, bool).ravel()
    mesh.vertices.foreach_set("select", selected)
    if (selected & hidden).any():
        mesh.vertices.foreach_set("hide", hidden & ~selected)
