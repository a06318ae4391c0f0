"""Switches between Blender's modes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

from ...solver.model.errors import TransferError
from ..context import current
from .undo import remember_groups

_modes_to_restore: list[str] = []


def current_mode() -> Any:
    """Return the active object's mode, in the spelling that `set_mode` takes."""
    active = current().view_layer.objects.active
    return active.mode if active else "OBJECT"


def set_mode(mode: Any) -> None:
    if current_mode() != mode and bpy.ops.object.mode_set.poll():  # type: ignore[call-arg]  # The stubs are wrong.
        bpy.ops.object.mode_set(mode=mode)


@contextmanager
def object_mode() -> Iterator[None]:
    """Switch to Object Mode, where a mesh's data is up to date, and restore the previous mode afterwards."""
    mode = current_mode()
    set_mode("OBJECT")
    _modes_to_restore.append(mode)
    try:
        yield
    finally:
        set_mode(_modes_to_restore.pop())
        remember_groups()


def returns_to_edit_mode() -> bool:
    """Return whether an `object_mode` block will return to Edit Mode, whose undo will then record the change."""
    return "EDIT" in _modes_to_restore


def select_objects(objects: Sequence[bpy.types.Object]) -> None:
    """Select only these objects, in Object Mode, and make the first active. Hidden ones are unhidden."""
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
    """Enter Edit Mode on these objects, in vertex select mode."""
    select_objects(objects)
    current().scene.tool_settings.mesh_select_mode = (True, False, False)
    set_mode("EDIT")
