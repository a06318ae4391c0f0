"""Taking the artist to a place on the mesh."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import bpy
from mathutils import Euler, Vector

from ..pipeline.report import SceneMarkError
from ..scene.checks import is_linked
from ..scene.editing.context import current
from ..scene.editing.modes import edit_vertices, object_mode, set_mode
from ..scene.editing.selection import select_vertices
from ..scene.marks import read_marks
from ..solver.model.arrays import Ints
from ..solver.model.errors import MarkError, TransferError
from ..state.session import session

_MAX_CULPRITS = 2000


def show_vertices(obj: bpy.types.Object, vertices: Sequence[int] | Ints) -> None:
    """Enter Edit Mode with these vertices selected."""
    set_mode("OBJECT")
    select_vertices(obj, vertices)
    edit_vertices([obj])


def show_culprits(error: MarkError, *, edit: bool) -> None:
    """Select and highlight what is wrong with a mark. Only `edit` changes the mode, which a script would not expect."""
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
        with suppress(TransferError):  # a hidden object; the mark's error is the one to tell
            edit_vertices([obj])


def bounds(objects: Sequence[bpy.types.Object]) -> tuple[Vector, Vector]:
    """The lowest and the highest corner of the box round these objects, in the world."""
    current().view_layer.update()
    corners = [obj.matrix_world @ Vector(corner) for obj in objects for corner in obj.bound_box]
    low, high = (Vector([pick(axis) for axis in zip(*corners, strict=True)]) for pick in (min, max))
    return low, high


def frame(objects: Sequence[bpy.types.Object]) -> None:
    """Look at these objects from the front, in the viewport that the button is in."""
    space = bpy.context.space_data
    if not isinstance(space, bpy.types.SpaceView3D) or space.region_3d is None:
        return
    low, high = bounds(objects)
    view, size = space.region_3d, (high - low).length
    view.view_perspective = "ORTHO"
    view.view_rotation = Euler((1.5708, 0, 0)).to_quaternion()
    view.view_distance = 1.05 * size
    view.view_location = (low + high) / 2 + Vector((0.15 * size, 0, 0))  # clear of the sidebar
