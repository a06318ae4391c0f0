"""Everything that the extension adds to Blender."""

from __future__ import annotations

import bpy

from ..operators import marks, transfer
from . import handlers, overlay, state

CLASSES: tuple[type, ...] = (*state.CLASSES, *transfer.CLASSES, *marks.CLASSES)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    bpy.types.Scene.expression_transfer = bpy.props.PointerProperty(type=state.State)  # type: ignore[attr-defined]  # new
    handlers.register()
    overlay.register()


def unregister() -> None:
    overlay.unregister()
    handlers.unregister()
    del bpy.types.Scene.expression_transfer  # type: ignore[attr-defined]  # added above
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
