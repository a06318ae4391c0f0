"""Draws the outlines that are being placed, and what to click next."""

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

_gpu: Any = gpu  # its stubs leave out what functions return

_LINE, _POINT, _EDGE = (0.1, 0.9, 0.4, 1), (1, 1, 1, 1), (0, 0, 0, 1)
_handlers: list[object] = []


def _draw() -> None:
    if (work := session.outlining) is None:
        return
    context = current()
    region, scale = context.region, context.preferences.system.ui_scale

    def on_screen(points: Any) -> list[Any]:
        spots = (
            location_3d_to_region_2d(region, context.region_data, work.head.matrix_world @ point) for point in points
        )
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
        stroke("LINE_STRIP", on_screen(work.line(name)), 1.5, _LINE)
        for size, color in ((7, _EDGE), (5, _POINT)):
            ends = [(x + side * size * scale / 2, y, 0) for x, y, _ in on_screen(points) for side in (-1, 1)]
            stroke("LINES", ends, size, color)
    _gpu.state.blend_set("NONE")

    blf.size(0, 16 * scale)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 5, 0, 0, 0, 1)
    blf.position(0, (region.width - text_width(work.prompt)) / 2, 30 * scale, 0)
    blf.draw(0, work.prompt)
    blf.disable(0, blf.SHADOW)


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
