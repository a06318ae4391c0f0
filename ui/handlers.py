"""Keeps caches and running work in step with changes to the file."""

from __future__ import annotations

import sys
from typing import Any

import bpy
from bpy.app import handlers

from . import mark_cache, overlay
from .session import session


def _on_update(_: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    for update in depsgraph.updates:
        if update.is_updated_geometry and isinstance(update.id, bpy.types.Object):
            mark_cache.changed(update.id.name)
            overlay.changed(update.id.name)


def _on_frame(*_: object) -> None:
    overlay.changed()


def _before_undo(*_: object) -> None:
    """All data is about to be replaced, so nothing that refers to it may be used again."""
    if session.task:
        session.task.is_cancelled = True
    session.tell()
    mark_cache.clear()
    overlay.changed()


def _before_load(*_: object) -> None:
    _before_undo()
    if pipeline := sys.modules.get(f"{str(__package__).rpartition('.')[0]}.scene.pipeline"):
        pipeline.forget()


_HANDLERS: tuple[tuple[list[Any], Any], ...] = (
    (handlers.depsgraph_update_post, _on_update),
    (handlers.frame_change_post, _on_frame),
    (handlers.undo_pre, _before_undo),
    (handlers.redo_pre, _before_undo),
    (handlers.load_pre, _before_load),
)


def register() -> None:
    for event, handler in _HANDLERS:
        event.append(handlers.persistent(handler))


def unregister() -> None:
    _before_load()
    for event, handler in _HANDLERS:
        event.remove(handler)
