"""Draws the outlines on a sealed face, with their points and the next prompt."""

from __future__ import annotations

from typing import Any

import blf
import bpy
import gpu
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader

from ..scene.editing.context import current
from ..state.session import session
from .panels.widgets import text_width

_gpu: Any = gpu  # Its type stubs omit the return types.

_LINE_COLOR, _POINT_COLOR, _BORDER_COLOR = (0.1, 0.9, 0.4, 1), (1, 1, 1, 1), (0, 0, 0, 1)
_handlers: list[object] = []


def _draw() -> None:
    context, work = current(), session.outlining
    if work is None or not work.is_valid():
        return
    region, scale = context.region, context.preferences.system.ui_scale

    def on_screen(points: Any) -> list[Any]:
        spots = (location_3d_to_region_2d(region, context.region_data, point) for point in points)
        return [(spot.x, spot.y, 0) for spot in spots if spot]

    shader = _gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    shader.bind()
    shader.uniform_float("viewportSize", _gpu.state.viewport_get()[2:])
    _gpu.state.blend_set("ALPHA")

    def stroke(kind: str, spots: list[Any], width: float, color: tuple[float, ...]) -> None:
        if len(spots) > 1:
            shader.uniform_float("lineWidth", width * scale)
            shader.uniform_float("color", color)
            batch: Any = batch_for_shader(shader, kind, {"pos": spots})
            batch.draw(shader)

    for name, points in work.points.items():
        line, handles = on_screen(work.line(name)), on_screen(work.in_world(points))
        stroke("LINE_STRIP", line, 1.5, _LINE_COLOR)
        for size, color in ((7, _BORDER_COLOR), (5, _POINT_COLOR)):
            ends = [(x + side * size * scale / 2, y, 0) for x, y, _ in handles for side in (-1, 1)]
            stroke("LINES", ends, size, color)
    _gpu.state.blend_set("NONE")
    keys = "Tab: skip this feature" if work.unfinished else "Ctrl+click: add a point"
    _write(work.prompt, 16, 42)
    _write(f"{keys}    Ctrl+Z: take back    Esc: not now", 12, 20)


def _write(text: str, size: int, height: int) -> None:
    """Draw a line of text at a height in pixels, in the middle of what the sidebar leaves of the viewport."""
    context, scale = current(), current().preferences.system.ui_scale
    width = context.region.width - sum(region.width for region in context.area.regions if region.type == "UI")
    blf.size(0, size * scale)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 5, 0, 0, 0, 1)
    blf.position(0, (width - text_width(text)) / 2, height * scale, 0)
    blf.draw(0, text)
    blf.disable(0, blf.SHADOW)


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
