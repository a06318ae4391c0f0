"""Marks of one mesh, put on another of the same topology.

Where the vertices are numbered alike, their indices carry over. An exporter splits and renumbers
vertices but keeps the triangles in order, so each marked vertex is also known by the triangle
corners that use it. In a mesh of the same topology, those corners meet in one point again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import bpy
import numpy as np

from ..solver.model.arrays import Ints
from ..solver.model.errors import TransferError
from . import checks
from .fingerprints import checksum
from .marks import Group, clear_all_marks, group_name, read_mark_groups, write_mark
from .meshes import ensure_object_mode, mesh_of, read_triangles, rest_positions

# A concave quad is cut along its other diagonal, which moves a few corners on any head.
LEAST_AGREEMENT = 0.9


@dataclass(frozen=True, eq=False)
class MeshMarks:
    """The marks of one mesh, and what recognises its topology.

    edges:   a checksum of the mesh's edges, or None to trust the vertex count.
    corners: marked vertex to the triangle corners that use it, in the order of `_corner_vertices`.
    """

    name: str
    vertices: int
    marks: Mapping[str, Group]
    edges: int | None = None
    triangles: int | None = None
    corners: Mapping[int, Sequence[int]] = field(default_factory=dict)


def _edge_checksum(obj: bpy.types.Object) -> int:
    edges = np.empty((len(mesh_of(obj).edges), 2), np.int32)
    mesh_of(obj).edges.foreach_get("vertices", edges.ravel())
    return checksum(np.sort(edges.min(axis=1).astype("<i8") << 32 | edges.max(axis=1)))


def _corner_vertices(obj: bpy.types.Object) -> Ints:
    """The vertex at each triangle corner, with the triangles grouped by material as exporters write them."""
    triangles = read_triangles(obj)
    materials = np.empty(len(triangles), np.int32)
    mesh_of(obj).loop_triangles.foreach_get("material_index", materials)
    return np.asarray(triangles[np.argsort(materials, kind="stable")].ravel())


def describe_marks(obj: bpy.types.Object) -> MeshMarks | None:
    """The object's marks, or None if it has none."""
    marks = read_mark_groups(obj)
    if not marks:
        return None
    at_corner = _corner_vertices(obj)
    marked = np.concatenate([vertices for vertices, _ in marks.values()])
    corners: dict[int, list[int]] = {vertex: [] for vertex in np.unique(marked).tolist()}
    for corner in np.flatnonzero(np.isin(at_corner, marked)).tolist():
        corners[int(at_corner[corner])].append(corner)
    return MeshMarks(obj.name, len(mesh_of(obj).vertices), marks, _edge_checksum(obj), len(at_corner) // 3, corners)


def _twins_by_corners(saved: MeshMarks, obj: bpy.types.Object) -> dict[int, list[int]] | None:
    """Each marked vertex as the vertices that it has become, or None if the corners do not meet."""
    at_corner, positions = _corner_vertices(obj), rest_positions(obj)
    twins: dict[int, list[int]] = {}
    agreeing = total = 0
    for vertex, corners in saved.corners.items():
        places = [(index, positions[index].tobytes()) for index in at_corner[list(corners)].tolist()]
        place, votes = Counter(place for _, place in places).most_common(1)[0] if places else (b"", 0)
        twins[vertex] = sorted({index for index, its_place in places if its_place == place})
        agreeing, total = agreeing + votes, total + len(places)
    return twins if total and agreeing >= LEAST_AGREEMENT * total else None


def fitted_marks(saved: MeshMarks, obj: bpy.types.Object) -> Mapping[str, Group] | None:
    """The marks as this object's vertices, or None if its topology is another."""
    mesh = mesh_of(obj)
    if len(mesh.vertices) == saved.vertices and saved.edges in (None, _edge_checksum(obj)):
        return saved.marks
    twins = _twins_by_corners(saved, obj) if len(mesh.loop_triangles) == saved.triangles else None
    if twins is None:
        return None
    fitted = {}
    for mark, (vertices, weights) in saved.marks.items():
        if unknown := [vertex for vertex in vertices.tolist() if vertex not in twins]:
            raise TransferError(
                f'"{obj.name}" numbers its vertices differently from "{saved.name}", and vertex {unknown[0]} of '
                f"{group_name(mark)} was added to the file by hand. Mark it in Blender, and save the marks again"
            )
        pairs = zip(vertices.tolist(), weights.tolist(), strict=True)
        weight_of = {twin: weight for vertex, weight in pairs for twin in twins[vertex]}
        fitted[mark] = np.array(list(weight_of), np.intp), np.array(list(weight_of.values()), np.float32)
    return fitted


def replace_marks(obj: bpy.types.Object, marks: Mapping[str, Group]) -> None:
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
    saved = describe_marks(source)
    if saved is None:
        raise TransferError(f'"{source.name}" has no marks to copy')
    marks = fitted_marks(saved, target)
    if marks is None:
        raise TransferError(
            f'"{target.name}" ({len(mesh_of(target).vertices):,} vertices) does not have the topology of '
            f'"{source.name}" ({saved.vertices:,} vertices), so its marks do not fit'
        )
    replace_marks(target, marks)
    return list(marks)
