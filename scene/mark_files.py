"""Objects' marks to and from a mark file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import bpy

from ..formats.mark_files import read_marks_and_outlines, write_mark_file
from ..pipeline.topology import MeshMarks, match_marks, misfit_error
from ..solver.model.errors import TransferError
from . import checks
from .mark_transfer import ObjectTopology, marks_of, replace_marks
from .meshes import ensure_object_mode
from .outline_objects import sealed_mesh
from .outlines import from_saved, in_world, saved_outlines, show_outlines, write_outlines


def save_marks(objects: Sequence[bpy.types.Object], path: Path | str) -> None:
    """Save the marks and outlines of a head and its parts."""
    for obj in objects:
        checks.check_mesh(obj)
    ensure_object_mode(objects)
    meshes = [saved for saved in map(marks_of, objects) if saved]
    outlines = saved_outlines(objects[0])
    if not meshes and not outlines:
        raise TransferError(f'"{objects[0].name}" has no marks to save')
    write_mark_file(Path(path), meshes, outlines)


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
    meshes, outlines = read_marks_and_outlines(Path(path))
    marked = apply_marks(meshes, objects)
    if outlines and (not meshes or outlines.fits(in_world(objects[0]))):
        write_outlines(objects[0], from_saved(objects[0], outlines))
        show_outlines(objects[0], not sealed_mesh(objects[0]))
        marked = list(dict.fromkeys([objects[0], *marked]))
    if not marked:
        raise misfit_error(meshes, [ObjectTopology(obj) for obj in objects])
    return marked
