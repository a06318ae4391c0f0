"""Objects' marks to and from a mark file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import bpy

from ..formats.mark_files import read_mark_file, write_mark_file
from ..pipeline.topology import MeshMarks, match_marks, misfit_error
from ..solver.model.errors import TransferError
from . import checks
from .mark_transfer import ObjectTopology, marks_of, replace_marks
from .meshes import ensure_object_mode


def save_marks(objects: Sequence[bpy.types.Object], path: Path | str) -> None:
    """Save the marks of a head and its parts."""
    for obj in objects:
        checks.check_mesh(obj)
    ensure_object_mode(objects)
    meshes = [saved for saved in map(marks_of, objects) if saved]
    if not meshes:
        raise TransferError(f'"{objects[0].name}" has no marks to save')
    write_mark_file(Path(path), meshes)


def apply_marks(meshes: Sequence[MeshMarks], objects: Sequence[bpy.types.Object]) -> list[bpy.types.Object]:
    """Put each saved mesh's marks on the object of its topology, and return those objects."""
    found = match_marks(meshes, [ObjectTopology(obj) for obj in objects])
    for mesh in found:
        checks.check_editable(mesh.obj)
    for mesh, marks in found.items():
        replace_marks(mesh.obj, marks)
    return [mesh.obj for mesh in found]


def load_marks(objects: Sequence[bpy.types.Object], path: Path | str) -> list[bpy.types.Object]:
    """Replace the marks of a head and its parts with a file's, and return the objects that were marked."""
    for obj in objects:
        checks.check_mesh(obj)
    ensure_object_mode(objects)
    meshes = read_mark_file(Path(path))
    marked = apply_marks(meshes, objects)
    if not marked:
        raise misfit_error(meshes, [ObjectTopology(obj) for obj in objects])
    return marked
