"""Selects and frames places on the mesh, to show them to the artist."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ..pipeline.report import SceneMarkError
from ..scene.checks import is_linked
from ..scene.context import current
from ..scene.editing.display import shown_positions
from ..scene.editing.marking import write_marks
from ..scene.editing.modes import edit_vertices, object_mode, set_mode
from ..scene.editing.selection import select_vertices
from ..scene.marks import read_marks
from ..solver.geometry.vectors import unit
from ..solver.model.arrays import Floats, Ints
from ..solver.model.errors import MarkError, TransferError
from ..state.session import session

_MAX_CULPRITS = 2000
_FACE_CORNERS = ("lid_upper.L", "lid_upper.R", "lip_upper")


def show_vertices(obj: bpy.types.Object, vertices: Sequence[int] | Ints) -> None:
    """Enter Edit Mode with these vertices selected."""
    set_mode("OBJECT")
    select_vertices(obj, vertices)
    edit_vertices([obj])


def show_culprits(error: MarkError, *, edit: bool) -> None:
    """Select and highlight the vertices that a mark error is about.

    Edit Mode is entered only with `edit`, since a script would not expect its mode to change.
    """
    obj = bpy.data.objects.get(error.object_name) if isinstance(error, SceneMarkError) else None
    if obj is None or is_linked(obj):
        return
    with object_mode():
        vertices = error.vertices or [int(vertex) for vertex in read_marks(obj).get(error.mark, ())]
        if not vertices:
            return
        select_vertices(obj, vertices)
    session.culprits = {obj.name: vertices[:_MAX_CULPRITS]}
    if edit:
        with suppress(TransferError):  # The object may be hidden. The mark's error is still the one to report.
            edit_vertices([obj])


def keep_found_marks(error: MarkError) -> bool:
    """Store the marks that a failed detection did find, and return whether there were any."""
    if not isinstance(error, SceneMarkError) or error.vertices:
        return False
    owners = [obj for name in error.found_on if not is_linked(obj := bpy.data.objects[name])]
    with object_mode():
        for obj in owners:
            write_marks(obj, {mark: np.array(vertices) for mark, vertices in error.found_on[obj.name].items()})
    return bool(owners)


def bounds(objects: Sequence[bpy.types.Object]) -> tuple[Vector, Vector]:
    """Return the minimum and maximum corners of the objects' world-space bounding box."""
    current().view_layer.update()
    corners = [obj.matrix_world @ Vector(corner) for obj in objects for corner in obj.bound_box]
    low, high = (Vector([pick(axis) for axis in zip(*corners, strict=True)]) for pick in (min, max))
    return low, high


def frame_vertices(obj: bpy.types.Object, vertices: Sequence[int], head: bpy.types.Object) -> None:
    """Frame these vertices as they are posed, from the front of the face and with some of the face around them."""
    if not vertices:
        return
    current().view_layer.update()
    points = _in_world(obj, vertices)
    marks = {name: _in_world(head, mark.tolist()).mean(axis=0) for name, mark in read_marks(head).items() if len(mark)}
    if all(name in marks for name in _FACE_CORNERS):
        left, right, mouth = (marks[name] for name in _FACE_CORNERS)
        forward = np.cross(left - right, (left + right) / 2 - mouth)
        look_at(points, np.cross(forward, left - right), forward, 1.3 * float(np.linalg.norm(left - right)))
    else:
        look_at(points)


def look_at(
    points: Floats, up: Floats | None = None, forward: Floats | None = None, size: float = 0, distance: float = 2.5
) -> None:
    """Frame (k, 3) world points, as if they spanned at least `size`, from `distance` times their span."""
    space = bpy.context.space_data
    if not isinstance(space, bpy.types.SpaceView3D) or (view := space.region_3d) is None:
        return
    if up is not None and forward is not None:
        axes = unit(np.array([np.cross(up, forward), up, forward]))
        view.view_rotation = Matrix(axes.T.tolist()).to_quaternion()
    if view.view_perspective == "CAMERA":
        view.view_perspective = "PERSP"
    size = max(float(np.linalg.norm(np.ptp(points, axis=0))), size)
    view.view_distance = distance * size or view.view_distance
    # Shift the view so that the sidebar does not cover them.
    beside = view.view_rotation @ Vector((distance * size / 10, 0, 0))
    view.view_location = Vector((points.min(axis=0) + points.max(axis=0)) / 2) + beside


def _in_world(obj: bpy.types.Object, vertices: Sequence[int]) -> Floats:
    return np.array([obj.matrix_world @ Vector(point) for point in shown_positions(obj, vertices)])


def frame(objects: Sequence[bpy.types.Object]) -> None:
    """Frame these objects from the front, in the current viewport."""
    look_at(np.array(bounds(objects)), np.array((0.0, 0, 1)), np.array((0.0, -1, 0)), distance=1.2)
    if isinstance(space := bpy.context.space_data, bpy.types.SpaceView3D) and space.region_3d:
        space.region_3d.view_perspective = "ORTHO"
