"""Draws the target's outlines. While they are being placed, it also draws their points and the next prompt."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import blf
import bpy
import gpu
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Vector
from mathutils.geometry import interpolate_bezier

from ..scene.editing.context import current
from ..scene.outline_objects import outline_objects
from ..state.properties import is_in_scene, state_of
from ..state.session import session
from .panels.widgets import text_width

# The type stubs of these omit their return types.
_gpu: Any = gpu
_bezier: Any = interpolate_bezier

_LINE_COLOR, _POINT_COLOR, _BORDER_COLOR = (0.1, 0.9, 0.4, 1), (1, 1, 1, 1), (0, 0, 0, 1)
_handlers: list[object] = []


def _stored_outlines(head: bpy.types.Object) -> Iterator[tuple[list[Vector], list[Vector]]]:
    """Yield each visible outline as a polyline in the head's space, with an empty list of handles.

    They are drawn here because Blender's own thin wire is hard to see on a textured face.
    """
    curves: Any = [curve for found in outline_objects(head).values() for curve in found if curve.visible_get()]
    for curve in curves:
        matrix = head.matrix_world.inverted_safe() @ curve.matrix_world
        for spline in curve.data.splines:
            points = list(spline.bezier_points or spline.points)
            points += points[:1] * spline.use_cyclic_u
            line = [point.co.xyz for point in points]
            if spline.bezier_points:
                segments = (_bezier(a.co, a.handle_right, b.handle_left, b.co, 8) for a, b in pairwise(points))
                line = [place for stretch in segments for place in stretch]
            yield [matrix @ place for place in line], []


def _draw() -> None:
    context, work = current(), session.outlining
    if work:
        head, outlines = work.head, [(work.line(name), points) for name, points in work.points.items()]
    elif is_in_scene(head := state_of(context).target) and context.space_data.overlay.show_overlays:
        outlines = list(_stored_outlines(head))
    else:
        return
    region, scale = context.region, context.preferences.system.ui_scale

    def on_screen(points: Any) -> list[Any]:
        spots = (location_3d_to_region_2d(region, context.region_data, head.matrix_world @ point) for point in points)
        return [(spot.x, spot.y, 0) for spot in spots if spot]

    if not outlines:
        return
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

    for line, points in outlines:
        stroke("LINE_STRIP", on_screen(line), 1.5, _LINE_COLOR)
        for size, color in ((7, _BORDER_COLOR), (5, _POINT_COLOR)):
            ends = [(x + side * size * scale / 2, y, 0) for x, y, _ in on_screen(points) for side in (-1, 1)]
            stroke("LINES", ends, size, color)
    _gpu.state.blend_set("NONE")
    if work:
        _prompt(work.prompt, region.width, scale)


def _prompt(text: str, width: int, scale: float) -> None:
    blf.size(0, 16 * scale)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 5, 0, 0, 0, 1)
    blf.position(0, (width - text_width(text)) / 2, 30 * scale, 0)
    blf.draw(0, text)
    blf.disable(0, blf.SHADOW)


def register() -> None:
    _handlers.append(bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_PIXEL"))


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
