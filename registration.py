"""Everything that the extension adds to Blender."""

from __future__ import annotations

import bpy

from . import cli
from .operators import (
    controls,
    delivery,
    landmarks,
    mark_files,
    marks,
    matching,
    opening,
    outlining,
    parts,
    pointing,
    review,
    speech,
    start,
    takes,
    transfer,
)
from .state import properties
from .ui import handlers, overlay
from .ui.panels import CLASSES as PANELS

OPERATORS = (
    *(start, outlining, opening, marks, pointing, landmarks, parts),
    *(transfer, review, matching, controls, takes, speech, mark_files, delivery),
)
_OPERATOR_CLASSES = [cls for module in OPERATORS for name, cls in vars(module).items() if "_OT_" in name]
CLASSES: tuple[type, ...] = (*properties.CLASSES, *_OPERATOR_CLASSES, *PANELS)


def _react(name: str, owner: bpy.types.PropertyGroup, context: bpy.types.Context) -> None:
    from .state import reactions  # It is imported only now, since it needs numpy.

    reactions.react(getattr(reactions, name), owner, context)


def register() -> None:
    for cls in CLASSES:
        bpy.utils.register_class(cls)
    # The stubs know neither the new property nor what PointerProperty returns.
    bpy.types.Scene.expression_transfer = bpy.props.PointerProperty(type=properties.State)  # type: ignore[attr-defined, func-returns-value]
    properties.listeners.append(_react)
    handlers.register()
    overlay.register()
    cli.register()


def unregister() -> None:
    cli.unregister()
    overlay.unregister()
    handlers.unregister()
    properties.listeners.remove(_react)
    del bpy.types.Scene.expression_transfer  # type: ignore[attr-defined]  # added above
    for cls in reversed(CLASSES):
        bpy.utils.unregister_class(cls)
