"""Saves and loads the marks of objects, and copies them from one object to another."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import bpy

from ..formats.mark_files import read_marks_and_outlines, write_mark_file
from ..pipeline.topology import describe_marks, fitted_marks, match_marks, misfit_error
from ..solver.model.errors import TransferError
from . import checks
from .sealed.outline_objects import sealed_mesh
from .sealed.outlines import from_saved, saved_outlines, show_outlines, write_outlines
from .store import object_mode_meshes, objects_of


def save_marks(objects: Sequence[bpy.types.Object], path: Path | str) -> None:
    """Save the marks and outlines of a head and its parts."""
    saved, outlines = describe_marks(object_mode_meshes(objects)), saved_outlines(objects[0])
    if not saved and not outlines:
        raise TransferError(f'"{objects[0].name}" has no marks to save')
    write_mark_file(Path(path), saved, outlines)


def load_marks(objects: Sequence[bpy.types.Object], path: Path | str) -> list[bpy.types.Object]:
    """Replace the marks of a head and its parts with a file's, and return the objects that were marked."""
    meshes, (saved, outlines) = object_mode_meshes(objects), read_marks_and_outlines(Path(path))
    found = match_marks(saved, meshes)
    for obj in (marked := objects_of(found)):
        checks.check_editable(obj)
    for mesh, marks in found.items():
        mesh.replace_marks(marks)
    if outlines and (not saved or outlines.fits(meshes[0].in_world())):
        write_outlines(objects[0], from_saved(objects[0], outlines))
        show_outlines(objects[0], not sealed_mesh(objects[0]))
        marked = list(dict.fromkeys([objects[0], *marked]))
    if not marked:
        raise misfit_error(saved, meshes)
    return marked


def copy_marks(source: bpy.types.Object, target: bpy.types.Object) -> list[str]:
    """Replace the target's marks with the source's, and return their names."""
    marked, other = object_mode_meshes([source, target])
    checks.check_editable(target)
    if not (saved := describe_marks([marked])):
        raise TransferError(f'"{source.name}" has no marks to copy')
    if (marks := fitted_marks(saved[0], other)) is None:
        raise TransferError(
            f'"{target.name}" ({other.vertex_count:,} vertices) does not have the topology of '
            f'"{source.name}" ({marked.vertex_count:,} vertices), so its marks do not fit'
        )
    other.replace_marks(marks)
    return list(marks)
