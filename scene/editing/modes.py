"""Moving between Blender's modes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

from ...solver.model.errors import TransferError
from .context import current
from .undo import remember_groups

_interrupted: list[str] = []


def current_mode() -> Any:
    """The active object's mode, as `set_mode` takes it."""
    active = current().view_layer.objects.active
    return active.mode if active else "OBJECT"


def set_mode(mode: Any) -> None:
    if current_mode() != mode and bpy.ops.object.mode_set.poll():  # type: ignore[call-arg]  # wrong in the stubs
        bpy.ops.object.mode_set(mode=mode)


@contextmanager
def object_mode() -> Iterator[None]:
    """A spell in Object Mode, where a mesh's data is current."""
    mode = current_mode()
    set_mode("OBJECT")
    _interrupted.append(mode)
    try:
        yield
    finally:
        set_mode(_interrupted.pop())
        remember_groups()


def returns_to_edit_mode() -> bool:
    """Whether this is a spell out of Edit Mode, which ends in one of its undo steps."""
    return "EDIT" in _interrupted


def select_objects(objects: Sequence[bpy.types.Object]) -> None:
    """Select only these objects, in Object Mode, with the first active. Hidden ones are shown."""
    layer = current().view_layer
    layer.update()
    for obj in objects:
        if obj.name in layer.objects:
            obj.hide_set(False)
        if not obj.visible_get():
            raise TransferError(f'"{obj.name}" is disabled in the viewport. Enable it and its collection first')
    set_mode("OBJECT")
    for obj in layer.objects:
        obj.select_set(obj in objects)
    layer.objects.active = objects[0]


def edit_vertices(objects: Sequence[bpy.types.Object]) -> None:
    """Enter Edit Mode on these objects, selecting by vertex."""
    select_objects(objects)
    current().scene.tool_settings.mesh_select_mode = (True, False, False)
    set_mode("EDIT")
