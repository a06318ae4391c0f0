"""Marks of one object, put on another of the same topology."""

from __future__ import annotations

import bpy
import numpy as np

from ..pipeline.faces import Marks
from ..pipeline.topology import MeshMarks, Topology, describe_marks, fitted_marks
from ..solver.model.arrays import Floats, Ints
from ..solver.model.errors import TransferError
from . import checks
from .marks import clear_all_marks, read_mark_groups, write_mark
from .meshes import ensure_object_mode, mesh_of, read_triangles, rest_positions


class ObjectTopology(Topology):
    def __init__(self, obj: bpy.types.Object) -> None:
        self.obj, self.name = obj, obj.name
        self.vertex_count = len(mesh_of(obj).vertices)
        self.triangle_count = len(mesh_of(obj).loops) - 2 * len(mesh_of(obj).polygons)

    def positions(self) -> Floats:
        return rest_positions(self.obj)

    def edges(self) -> Ints:
        edges = np.empty((len(mesh_of(self.obj).edges), 2), np.int32)
        mesh_of(self.obj).edges.foreach_get("vertices", edges.ravel())
        return edges

    def corner_vertices(self) -> Ints:
        triangles = read_triangles(self.obj)
        materials = np.empty(len(triangles), np.int32)
        mesh_of(self.obj).loop_triangles.foreach_get("material_index", materials)
        return np.asarray(triangles[np.argsort(materials, kind="stable")].ravel())


def marks_of(obj: bpy.types.Object) -> MeshMarks | None:
    """The object's marks, or None if it has none."""
    marks = read_mark_groups(obj)
    return describe_marks(ObjectTopology(obj), marks) if marks else None


def replace_marks(obj: bpy.types.Object, marks: Marks) -> None:
    """Make these the object's only marks. An older lip pair left among them would contradict the new lips."""
    clear_all_marks(obj)
    for mark, (vertices, weights) in marks.items():
        write_mark(obj, mark, vertices, None if (weights == 1).all() else weights)


def copy_marks(source: bpy.types.Object, target: bpy.types.Object) -> list[str]:
    """Replace the target's marks with the source's, and return their names."""
    for obj in (source, target):
        checks.check_mesh(obj)
    checks.check_editable(target)
    ensure_object_mode([source, target])
    saved = marks_of(source)
    if saved is None:
        raise TransferError(f'"{source.name}" has no marks to copy')
    marks = fitted_marks(saved, ObjectTopology(target))
    if marks is None:
        raise TransferError(
            f'"{target.name}" ({len(mesh_of(target).vertices):,} vertices) does not have the topology of '
            f'"{source.name}" ({saved.vertices:,} vertices), so its marks do not fit'
        )
    replace_marks(target, marks)
    return list(marks)
