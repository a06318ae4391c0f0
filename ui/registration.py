"""Everything that the extension adds to Blender."""

from __future__ import annotations

import bpy

from .. import cli
from ..operators import files, landmarks, marks, parts, review, start, transfer
from . import handlers, overlay, state
from .panels import CLASSES as PANELS

OPERATORS = (start, marks, landmarks, parts, transfer, review, files)
CLASSES: tuple[type, ...] = (*state.CLASSES, *(cls for module in OPERATORS for cls in module.CLASSES), *PANELS)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    # The stubs know neither the new property nor what PointerProperty returns.
    bpy.types.Scene.expression_transfer = bpy.props.PointerProperty(type=state.State)  # type: ignore[attr-defined, func-returns-value]
    handlers.register()
    overlay.register()
    cli.register()


def unregister() -> None:
    cli.unregister()
    overlay.unregister()
    handlers.unregister()
    del bpy.types.Scene.expression_transfer  # type: ignore[attr-defined]  # added above
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
