"""Creates and edits marks from an object's selected vertices. Everything here needs Object Mode."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import count

import bpy
import numpy as np
from mathutils import Vector

from ...pipeline.marking import store_detected_marks, tracing_marks, with_all_marks
from ...pipeline.names.mark_names import group_name
from ...pipeline.stores.reading import read_face
from ...solver.detection import missing_marks
from ...solver.marks import mark_opening, mirror_eye
from ...solver.model.arrays import Ints
from ...solver.model.errors import TransferError
from ...solver.model.face import Face
from ...solver.model.names import LIP_PAIR_PREFIX, LIPS, POINT_PREFIX
from ..checks import check_editable
from ..marks import clear_mark, mark_names, read_marks, write_mark
from ..meshes import read_triangles, rest_positions
from ..store import stored_meshes
from .modes import returns_to_edit_mode
from .selection import select_vertices, selected_vertices


def write_marks(obj: bpy.types.Object, marks: Mapping[str, Ints]) -> None:
    """Store these marks, and remove any that has no vertices."""
    check_editable(obj)
    for mark, vertices in marks.items():
        if len(vertices):
            write_mark(obj, mark, vertices)
        else:
            drop_marks(obj, [mark])


def drop_marks(obj: bpy.types.Object, marks: Iterable[str]) -> None:
    """Remove these marks. If Blender will return to Edit Mode, they are only emptied, for the reason in `undo`."""
    check_editable(obj)
    for mark in set(marks).intersection(mark_names(obj)):
        if returns_to_edit_mode():
            write_mark(obj, mark, ())
        else:
            clear_mark(obj, mark)


def mark_loop(obj: bpy.types.Object, marks: tuple[str, str], world_up: Vector) -> dict[str, Ints]:
    """Complete the selection to a loop, and store its upper and lower half as `marks`."""
    loaded = read_face(stored_meshes([obj]), as_seen=False)
    up = np.array(obj.matrix_world.to_3x3().inverted_safe() @ world_up)
    with tracing_marks(target=loaded):
        halves = mark_opening(loaded.face, selected_vertices(obj), marks, up)
    write_marks(obj, halves)
    # Deselect, so that the mark's own colours show and the next clicks start a new selection.
    select_vertices(obj, ())
    return halves


def mirror_marks(obj: bpy.types.Object, side: str) -> None:
    """Mirror the marks of the eye on `side` onto the other eye."""
    loaded = read_face(stored_meshes([obj]), as_seen=False)
    with tracing_marks(target=loaded):
        write_marks(obj, mirror_eye(loaded.face, side))


def swap_marks(obj: bpy.types.Object, pairs: Iterable[tuple[str, str]]) -> None:
    marks, none = read_marks(obj), np.zeros(0, int)
    for one, other in pairs:
        write_marks(obj, {one: marks.get(other, none), other: marks.get(one, none)})


def detect_marks(head: bpy.types.Object, parts: Sequence[bpy.types.Object]) -> tuple[list[str], tuple[str, ...]]:
    """Detect and store the marks that the face lacks. Return their names and any warnings."""
    check_editable(head)
    marked = with_all_marks(read_face(stored_meshes([head, *parts]), keys=True), "target")
    store_detected_marks(marked, ExitStack())
    return list(marked.detected.marks), marked.detected.warnings


def point_at(head: bpy.types.Object, marks: tuple[str, str], vertices: Ints) -> None:
    """Replace an opening's marks with a vertex or two near it, which tell detection where to look."""
    write_marks(head, {marks[0]: vertices, marks[1]: vertices[:0]})


def is_pointing(obj: bpy.types.Object) -> bool:
    """Return whether the selection is so small that it only points at a feature, rather than marking it."""
    selected = selected_vertices(obj)
    face = Face(rest_positions(obj), read_triangles(obj), {LIPS[0]: selected})
    return len(selected) > 0 and LIPS[0] in missing_marks(face)


def _distinct_positions(obj: bpy.types.Object, vertices: Ints) -> int:
    """Return the number of distinct positions among the vertices, so that duplicates along a seam count once."""
    return len(np.unique(rest_positions(obj)[vertices], axis=0))


def _unused_name(prefix: str, taken: Iterable[str]) -> str:
    names = set(taken)
    return next(name for number in count(1) if (name := f"{prefix}{number}") not in names)


def add_lip_pair(obj: bpy.types.Object) -> str:
    """Store the two selected vertices as a lip pair, replacing any pair that holds either. Return its name."""
    pair = selected_vertices(obj)
    if len(pair) != 2 and _distinct_positions(obj, pair) != 2:
        raise TransferError(f"Select one vertex on the upper lip and one on the lower, not {len(pair)}")
    pairs = {mark: vertices for mark, vertices in read_marks(obj).items() if mark.startswith(LIP_PAIR_PREFIX)}
    replaced = {mark for mark, vertices in pairs.items() if np.isin(pair, vertices).any()}
    drop_marks(obj, replaced)
    mark = _unused_name(LIP_PAIR_PREFIX, pairs.keys() - replaced)
    write_mark(obj, mark, pair)
    select_vertices(obj, ())
    return mark


def place_landmark(edited: Sequence[bpy.types.Object], heads: Sequence[bpy.types.Object], name: str) -> str:
    """Put a landmark on the one selected vertex of each of the `edited` heads, and return its name.

    With no `name`, it completes the first landmark that only the other head has, or else starts a new one.
    """
    picks = {obj: vertices for obj in edited if len(vertices := selected_vertices(obj))}
    if not picks or any(_distinct_positions(obj, vertices) > 1 for obj, vertices in picks.items()):
        raise TransferError("Select one vertex on each face, or on one of them")
    marks = {obj: read_marks(obj) for obj in heads}
    everywhere = [mark for obj in heads for mark in marks[obj] if mark.startswith(POINT_PREFIX)]
    waiting = [mark for mark in everywhere if all(mark not in marks[obj] for obj in picks)]
    mark = POINT_PREFIX + name if name else waiting[0] if waiting else _unused_name(POINT_PREFIX, everywhere)
    group_name(mark)
    for obj in picks:
        check_editable(obj)
    for obj, vertices in picks.items():
        write_mark(obj, mark, vertices)
        select_vertices(obj, ())
    return mark.removeprefix(POINT_PREFIX)
