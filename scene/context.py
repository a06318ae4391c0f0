"""Shortcuts into Blender's context. They need no numpy, so the panel may use them."""

from collections.abc import Iterable
from typing import Any

import bpy


def current() -> Any:
    """Return `bpy.context` untyped. Its stubs make every member optional, which would need a check at each use."""
    return bpy.context


def frame_rate() -> float:
    render = current().scene.render
    return float(render.fps / render.fps_base)


def viewports(screens: Iterable[Any] = ()) -> list[Any]:
    """Return the 3D viewport areas of these screens, or by default of every workspace."""
    return [area for screen in screens or bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"]
