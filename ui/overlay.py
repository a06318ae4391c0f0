"""Draws outlines over the viewport, and marks, parts and problem areas while the sidebar shows the extension's tab.

An object's batches stay on the GPU until it changes. They hold at most a few thousand points, so drawing costs the same
on any size of mesh.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import blf
import bpy
import gpu
from bpy_extras.view3d_utils import location_3d_to_region_2d
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix, Vector

from ..scene.context import current
from ..solver.model.names import LIP_PAIR_PREFIX, POINT_PREFIX, Role
from ..state import labels, mark_cache
from ..state.labels import Color
from ..state.properties import State, is_in_scene, state_of
from ..state.session import session
from .panels.widgets import text_width

_gpu: Any = gpu  # The type stubs of `gpu` omit return types.

# Points and lines behind the surface are drawn with this alpha.
_HIDDEN_ALPHA = 0.4
_POINT_SHADER = "POINT_UNIFORM_COLOR" if bpy.app.version >= (4, 5, 0) else "UNIFORM_COLOR"
_LINE_SHADER = "POLYLINE_UNIFORM_COLOR"


@dataclass(frozen=True)
class Layer:
    """Vertices of one object that are drawn in one colour, as points of `size` pixels."""

    color: Color
    size: float
    vertices: Sequence[int]
    edges: Sequence[tuple[int, int]] = ()
    label: str = ""


@dataclass
class Drawing:
    """One object's GPU batches. They are rebuilt when the marks and highlights in `made_from` change."""

    made_from: tuple[object, ...]
    batches: list[tuple[Layer, Any, Any]] = field(default_factory=list)
    labels: list[tuple[str, Vector]] = field(default_factory=list)


_drawings: dict[str, Drawing] = {}
_handlers: list[object] = []


def changed(name: str | None = None) -> None:
    """Discard the drawing of the named object, whose vertices have moved, or all drawings if there is no name."""
    for stale in list(_drawings) if name is None else [name]:
        _drawings.pop(stale, None)


def mark_layers(marks: mark_cache.CachedMarks) -> Iterator[Layer]:
    for opening, (_, halves) in labels.OPENINGS.items():
        for mark, color in zip(halves, (labels.UPPER, labels.LOWER), strict=True):
            own = set(marks.members.get(mark, ()))
            label = opening if opening != "LIPS" and color == labels.UPPER else ""
            yield Layer(color, 4, sorted(own), [edge for edge in marks.edges if own.issuperset(edge)], label)
    for mark, vertices in marks.members.items():
        if mark.startswith(LIP_PAIR_PREFIX):
            yield Layer(labels.PAIR, 7, vertices, [(vertices[0], other) for other in vertices[1:]])
        elif mark.startswith(POINT_PREFIX):
            yield Layer(labels.LANDMARK, 8, vertices, label=mark.removeprefix(POINT_PREFIX))


def _is_rigging(state: State) -> bool:
    """Return whether the tools for marks and parts are in view. Elsewhere their colours would only cover the face."""
    return bool(state.step == "RIG" or (state.cure and current().edit_object))


def _highlights(state: State) -> Iterator[tuple[Color, float, str]]:
    """Yield the colour, point size and JSON-packed vertices of each highlight: parts, problems and faulty marks."""
    target, shown = state.character(state.target), state.character(state.shown_head())
    if shown and state.show_parts and _is_rigging(state):
        for role in (role for part in shown.parts if part.use for role in part.roles if role.name != Role.SKIN.value):
            yield labels.ROLES[Role(role.name)][2], 3, role.spots
    if target and state.show_trouble and (row := target.review_row()) and row.is_measured and row.problems:
        yield labels.TROUBLE, 5, row.spots
    if session.culprits:
        yield labels.TROUBLE, 10, json.dumps(session.culprits)


def _visible(context: Any) -> list[tuple[bpy.types.Object, Drawing]]:
    sidebar = next(region for region in context.area.regions if region.type == "UI")
    space = context.space_data
    if not (space.show_region_ui and sidebar.active_panel_category == labels.TAB and space.overlay.show_overlays):
        return []
    state = state_of(context)
    spots = tuple(_highlights(state))
    marked = state.heads() if state.show_marks and _is_rigging(state) else []
    parts = [row.object for one in state.characters if spots and one.head in state.heads() for row in one.parts]
    visible = []
    for obj in dict.fromkeys([*marked, *parts]):
        if is_in_scene(obj) and obj.visible_get(viewport=space):
            marks = mark_cache.marks_of(obj) if obj in marked else None
            if obj.name not in _drawings or _drawings[obj.name].made_from != (marks, spots):
                _drawings[obj.name] = _build(obj, marks, spots)
            visible.append((obj, _drawings[obj.name]))
    return visible


def _build(
    obj: bpy.types.Object, marks: mark_cache.CachedMarks | None, spots: Sequence[tuple[Color, float, str]]
) -> Drawing:
    from ..scene.editing import display

    count = display.vertex_count(obj)
    layers = list(mark_layers(marks)) if marks and marks.vertex_count == count else []
    for color, size, packed in spots:
        layers.append(Layer(color, size, [vertex for vertex in json.loads(packed).get(obj.name, ()) if vertex < count]))
    drawing = Drawing((marks, spots))
    for layer in (layer for layer in layers if layer.vertices):
        points = display.shown_positions(obj, layer.vertices)
        place = dict(zip(layer.vertices, points, strict=True))
        ends = [place[vertex] for edge in layer.edges for vertex in edge]
        dots = batch_for_shader(_gpu.shader.from_builtin(_POINT_SHADER), "POINTS", {"pos": points})
        lines = _lines("LINES", ends) if ends else None
        drawing.batches.append((layer, dots, lines))
        if layer.label:
            drawing.labels.append((layer.label, sum(map(Vector, points), Vector()) / len(points)))
    return drawing


def _draw_shapes() -> None:
    context = current()
    if not (visible := _visible(context)):
        return
    view, scale = context.region_data, context.preferences.system.ui_scale
    point_shader = _gpu.shader.from_builtin(_POINT_SHADER)
    # Shift the marks slightly towards the viewer, so that they do not z-fight with the surface.
    nearer = Matrix.Scale(0.997, 4) if view.is_perspective else Matrix.Translation((0, 0, 0.003 * view.view_distance))
    _gpu.state.blend_set("ALPHA")
    _gpu.state.depth_mask_set(False)
    for obj, drawing in visible:
        with _gpu.matrix.push_pop():
            _gpu.matrix.load_matrix(nearer @ view.view_matrix @ obj.matrix_world)
            # Draw the occluded marks faintly first, since shut lips hide their own loop.
            for depth_test, alpha in (("NONE", _HIDDEN_ALPHA), ("LESS_EQUAL", 1.0)):
                _gpu.state.depth_test_set(depth_test)
                for layer, dots, lines in drawing.batches:
                    color = (*layer.color[:3], alpha)
                    if lines:
                        _stroke(lines, 2, color)
                    point_shader.bind()
                    point_shader.uniform_float("color", color)
                    _gpu.state.point_size_set(layer.size * scale)
                    dots.draw(point_shader)
    _gpu.state.point_size_set(1)
    _gpu.state.depth_test_set("NONE")
    _gpu.state.blend_set("NONE")


def _lines(kind: str, points: Sequence[Any]) -> Any:
    return batch_for_shader(_gpu.shader.from_builtin(_LINE_SHADER), kind, {"pos": points})


def _stroke(lines: Any, pixels: float, color: tuple[float, ...]) -> None:
    shader = _gpu.shader.from_builtin(_LINE_SHADER)
    shader.bind()
    shader.uniform_float("viewportSize", _gpu.state.viewport_get()[2:])
    shader.uniform_float("lineWidth", pixels * current().preferences.system.ui_scale)
    shader.uniform_float("color", color)
    lines.draw(shader)


def _write(text: str, size: int, x: float, y: float) -> None:
    """Draw a line of text that is centred on `x`, and one line's height above `y`."""
    height = size * current().preferences.system.ui_scale
    blf.size(0, height)
    blf.color(0, 1, 1, 1, 1)
    blf.enable(0, blf.SHADOW)
    blf.shadow(0, 3, 0, 0, 0, 1)
    blf.position(0, x - text_width(text) / 2, y + height, 0)
    blf.draw(0, text)
    blf.disable(0, blf.SHADOW)


def _on_screen(points: Sequence[Vector]) -> list[tuple[float, float, float]]:
    spots = (location_3d_to_region_2d(current().region, current().region_data, point) for point in points)
    return [(spot.x, spot.y, 0) for spot in spots if spot]


def _draw_labels() -> None:
    for obj, drawing in _visible(current()):
        for text, place in drawing.labels:
            for x, y, _ in _on_screen([obj.matrix_world @ place]):
                _write(text, 13, x, y)


def _draw_outlines() -> None:
    context, work = current(), session.outlining
    if work is None or not work.is_valid():
        return
    scale = context.preferences.system.ui_scale
    _gpu.state.blend_set("ALPHA")
    for name, points in work.points.items():
        if len(line := _on_screen(work.line(name))) > 1:
            _stroke(_lines("LINE_STRIP", line), 2, labels.LANDMARK)
        handles = _on_screen(work.in_world(points))
        for size, color in ((8, (0, 0, 0, 1)), (6, (1, 1, 1, 1))) if handles else ():  # A handle has a black border.
            ends = [(x + side * size * scale / 2, y, 0) for x, y, _ in handles for side in (-1, 1)]
            _stroke(_lines("LINES", ends), size, color)
    _gpu.state.blend_set("NONE")
    middle = (context.region.width - sum(region.width for region in context.area.regions if region.type == "UI")) / 2
    keys = "Tab: skip this feature" if work.unfinished else "Ctrl+click: add a point"
    _write(work.prompt, 16, middle, 26 * scale)
    _write(f"{keys}    Ctrl+Z: take back    Esc: not now", 12, middle, 8 * scale)


def register() -> None:
    for draw, stage in ((_draw_shapes, "POST_VIEW"), (_draw_labels, "POST_PIXEL"), (_draw_outlines, "POST_PIXEL")):
        _handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage))


def unregister() -> None:
    while _handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_handlers.pop(), "WINDOW")
    changed()
