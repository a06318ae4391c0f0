"""Finds and corrects the roles of a face's parts, and edits the protected region. This needs Object Mode."""

from __future__ import annotations

from collections.abc import Sequence

import bpy
import numpy as np

from ...pipeline.marking import tracing_marks, with_all_marks
from ...pipeline.names.mark_names import group_name
from ...pipeline.report import ObjectPart, parts_by_object
from ...pipeline.stores.reading import read_face
from ...solver import find_parts
from ...solver.model.arrays import Ints
from ...solver.model.names import PROTECT, Role
from ..checks import check_editable
from ..marks import mark_names, read_marks, write_mark
from ..meshes import mesh_of
from ..store import stored_meshes
from .marking import write_marks


def find_roles(head: bpy.types.Object, parts: Sequence[bpy.types.Object]) -> list[ObjectPart]:
    loaded = with_all_marks(read_face(stored_meshes([head, *parts])), "target")
    with tracing_marks(target=loaded):
        return parts_by_object(loaded, find_parts(loaded.face))


def set_role(obj: bpy.types.Object, vertices: Ints | None, role: Role | None) -> None:
    """Assign a role to the vertices, or to all if `vertices` is None. A role of None lets the solver decide again."""
    vertices = np.arange(len(mesh_of(obj).vertices)) if vertices is None else vertices
    marks = read_marks(obj)
    changed = {other.mark: np.setdiff1d(marks[other.mark], vertices) for other in Role if other.mark in marks}
    if role is not None:
        changed[role.mark] = np.union1d(marks.get(role.mark, vertices), vertices)
    write_marks(obj, changed)


def protected_group(obj: bpy.types.Object) -> bpy.types.VertexGroup:
    """Return the protected region's vertex group, adding it if needed."""
    check_editable(obj)
    if PROTECT not in mark_names(obj):
        write_mark(obj, PROTECT, ())
    return obj.vertex_groups[group_name(PROTECT)]


def protect(obj: bpy.types.Object, vertices: Ints, held: bool) -> None:
    """Add vertices to the protected region if `held`, or else remove them. Other vertices keep their weights."""
    group = protected_group(obj)
    if held:
        group.add(vertices.tolist(), 1.0, "REPLACE")
    else:
        group.remove(vertices.tolist())
