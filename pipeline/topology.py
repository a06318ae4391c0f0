"""Copies the marks of one mesh to another of the same topology.

Where the vertices are numbered alike, their indices carry over. An exporter splits and renumbers
vertices but keeps the triangles in order, so each marked vertex is also known by the triangle
corners that use it. In a mesh of the same topology, those corners meet in one point again.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..solver.model.arrays import Ints
from ..solver.model.checksums import checksum
from ..solver.model.errors import TransferError
from .names.mark_names import group_name, is_head_mark
from .report import listed
from .stores.store import Marks, StoredMesh

# This fraction of the corners must agree. An exporter may cut a few quads along their other diagonal.
LEAST_AGREEMENT = 0.9


@dataclass(frozen=True, eq=False)
class MeshMarks:
    """The marks of one mesh, and what recognises its topology.

    edges:   a checksum of the mesh's edges, or None to trust the vertex count.
    corners: the triangle corners that use each marked vertex, as indices into `_corner_vertices`.
    """

    name: str
    vertices: int
    marks: Marks
    edges: int | None = None
    triangles: int | None = None
    corners: Mapping[int, Sequence[int]] = field(default_factory=dict)


def _corner_vertices(mesh: StoredMesh) -> Ints:
    """Return the vertex at each triangle corner, with the triangles grouped by material as exporters write them."""
    return np.asarray(mesh.triangles[np.argsort(mesh.material_slots(), kind="stable")].ravel())


def _edge_checksum(mesh: StoredMesh) -> int:
    edges = mesh.edges()
    return checksum(np.sort(edges.min(axis=1).astype("<i8") << 32 | edges.max(axis=1)))


def describe_marks(meshes: Sequence[StoredMesh]) -> list[MeshMarks]:
    """Return the marks of those meshes that have any."""
    return [_described(mesh, marks) for mesh in meshes if (marks := mesh.marks())]


def _described(mesh: StoredMesh, marks: Marks) -> MeshMarks:
    at_corner = _corner_vertices(mesh)
    marked = np.concatenate([vertices for vertices, _ in marks.values()])
    corners: dict[int, list[int]] = {vertex: [] for vertex in np.unique(marked).tolist()}
    for corner in np.flatnonzero(np.isin(at_corner, marked)).tolist():
        corners[int(at_corner[corner])].append(corner)
    return MeshMarks(mesh.name, mesh.vertex_count, marks, _edge_checksum(mesh), len(at_corner) // 3, corners)


def _twins_by_corners(saved: MeshMarks, mesh: StoredMesh) -> dict[int, list[int]] | None:
    """Map each marked vertex to the vertices that it was split into, or return None if its corners do not meet."""
    at_corner, positions = _corner_vertices(mesh), mesh.rest
    twins: dict[int, list[int]] = {}
    agreeing = total = 0
    for vertex, corners in saved.corners.items():
        places = [(index, positions[index].tobytes()) for index in at_corner[list(corners)].tolist()]
        place, votes = Counter(place for _, place in places).most_common(1)[0] if places else (b"", 0)
        twins[vertex] = sorted({index for index, its_place in places if its_place == place})
        agreeing, total = agreeing + votes, total + len(places)
    return twins if total and agreeing >= LEAST_AGREEMENT * total else None


def fitted_marks(saved: MeshMarks, mesh: StoredMesh) -> Marks | None:
    """Return the marks in this mesh's vertex indices, or None if its topology differs."""
    if mesh.vertex_count == saved.vertices and saved.edges in (None, _edge_checksum(mesh)):
        return saved.marks
    twins = _twins_by_corners(saved, mesh) if mesh.triangle_count == saved.triangles else None
    if twins is None:
        return None
    fitted = {}
    for mark, (vertices, weights) in saved.marks.items():
        if unknown := [vertex for vertex in vertices.tolist() if vertex not in twins]:
            raise TransferError(
                f'"{mesh.name}" numbers its vertices differently from "{saved.name}", and vertex {unknown[0]} of '
                f"{group_name(mark)} was added to the file by hand. Mark it in Blender, and save the marks again"
            )
        pairs = zip(vertices.tolist(), weights.tolist(), strict=True)
        weight_of = {twin: weight for vertex, weight in pairs for twin in twins[vertex]}
        fitted[mark] = np.array(list(weight_of), np.intp), np.array(list(weight_of.values()), np.float32)
    return fitted


def match_marks(saved_meshes: Sequence[MeshMarks], meshes: Sequence[StoredMesh]) -> dict[StoredMesh, Marks]:
    """Return each saved mesh's marks on the mesh of its topology. Nothing is returned unless the head is found."""
    found = {}
    for saved in saved_meshes:
        # Two eyeballs have one topology, and only their names tell them apart.
        for mesh in sorted(meshes, key=lambda mesh: mesh.name != saved.name):
            if mesh not in found and (marks := fitted_marks(saved, mesh)) is not None:
                found[mesh] = marks
                break
        else:
            if any(map(is_head_mark, saved.marks)):
                return {}
    return found


def misfit_error(saved_meshes: Sequence[MeshMarks], meshes: Sequence[StoredMesh]) -> TransferError:
    saved = listed([f'"{mesh.name}" with {mesh.vertices:,} vertices' for mesh in saved_meshes])
    present = listed([f'"{mesh.name}" with {mesh.vertex_count:,}' for mesh in meshes])
    return TransferError(f"The marks are for another topology. They were saved from {saved}, and here is {present}")
