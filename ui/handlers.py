"""Blender handlers that invalidate caches and cancel running work when the file changes."""

from __future__ import annotations

import sys
from typing import Any

import bpy
from bpy.app import handlers

from ..scene.editing import undo
from ..state import mark_cache
from ..state.properties import state_of
from ..state.session import redraw, session
from . import overlay


def _forget_deleted(*_: object) -> None:
    if not session.task and state_of(bpy.context).holds_deleted():
        state_of(bpy.context).forget_deleted()
        redraw()


def _on_update(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if depsgraph.id_type_updated("COLLECTION") and not bpy.app.timers.is_registered(_forget_deleted):
        # This waits for a timer, since a script may be halfway through moving an object between collections.
        bpy.app.timers.register(_forget_deleted)
    for update in depsgraph.updates:
        if update.is_updated_geometry and isinstance(update.id, bpy.types.Object):
            mark_cache.changed(update.id.name)
            overlay.changed(update.id.name)
    _follow_outlined_face()


def _on_frame(*_: object) -> None:
    overlay.changed()
    _follow_outlined_face()


def _follow_outlined_face() -> None:
    if session.outlining and session.outlining.is_valid():
        session.outlining.forget_pose()
    elif session.outlining:
        session.tell()


def _before_undo(*_: object) -> None:
    """Drop every reference to Blender's data, which an undo is about to replace."""
    if session.task:
        session.task.is_cancelled = True
    session.tell()
    mark_cache.clear()
    overlay.changed()


def _after_undo(*_: object) -> None:
    undo.restore_groups()


def _before_load(*_: object) -> None:
    _before_undo()
    undo.forget_groups()
    if transfer := sys.modules.get(f"{str(__package__).rpartition('.')[0]}.scene.transfer"):
        transfer.forget()


_HANDLERS: tuple[tuple[list[Any], Any], ...] = (
    (handlers.depsgraph_update_post, _on_update),
    (handlers.frame_change_post, _on_frame),
    (handlers.undo_pre, _before_undo),
    (handlers.redo_pre, _before_undo),
    (handlers.undo_post, _after_undo),
    (handlers.redo_post, _after_undo),
    (handlers.save_pre, _forget_deleted),
    (handlers.load_pre, _before_load),
)


def register() -> None:
    for event, handler in _HANDLERS:
        event.append(handlers.persistent(handler))


def unregister() -> None:
    _before_load()
    # Blender removes a running operator without telling it. Its task would disable every button after re-enabling.
    session.task = None
    if bpy.app.timers.is_registered(_forget_deleted):
        bpy.app.timers.unregister(_forget_deleted)
    for event, handler in _HANDLERS:
        event.remove(handler)
