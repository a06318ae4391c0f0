"""Outlines as curve objects, which are children of their head."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import bpy
import numpy as np

from ...pipeline.stores.outlines import SavedOutlines
from ...pipeline.stores.placement import transformed
from ...solver.model.arrays import Floats
from ...solver.model.errors import OutlineError
from ...solver.model.names import LEAST_OUTLINE_POINTS, MOUTH_OUTLINE, OUTLINE_PREFIX
from ..meshes import active_scene, rest_positions
from ..placement import rest_matrices
from .outline_objects import outline_objects

_COLOUR = (0.1, 0.9, 0.4, 1)


def read_outlines(head: bpy.types.Object) -> dict[str, Floats]:
    """Return the (k, 3) points of each of the head's outlines, in its own space."""
    found = {}
    for name, curves in outline_objects(head).items():
        splines = [spline for curve in curves for spline in curve.data.splines]
        if len(splines) != 1:
            names = " and ".join(f'"{curve.name}"' for curve in curves)
            raise OutlineError(f"An outline is one spline, and there are {len(splines)} in {names}", name)
        points = np.array([point.co[:3] for point in splines[0].bezier_points or splines[0].points], float)
        to_world, from_curve = rest_matrices([head, curves[0]])
        found[name] = transformed(points.reshape(-1, 3), np.linalg.pinv(to_world) @ from_curve)
    return found


def write_outlines(head: bpy.types.Object, outlines: Mapping[str, Floats]) -> None:
    """Give the head these outlines, from points in its own space, as hidden curves. It keeps any others."""
    remove_outlines(head, outlines)
    for name, points in outlines.items():
        curve: Any = bpy.data.curves.new(OUTLINE_PREFIX + name, "CURVE")
        curve.dimensions = "3D"
        spline = curve.splines.new("BEZIER")
        spline.use_cyclic_u = name != MOUTH_OUTLINE
        spline.bezier_points.add(len(points) - 1)
        for point, place in zip(spline.bezier_points, points.tolist(), strict=True):
            point.co, point.handle_left_type, point.handle_right_type = place, "AUTO", "AUTO"
        obj = bpy.data.objects.new(OUTLINE_PREFIX + name, curve)
        obj.parent, obj.color = head, _COLOUR
        obj.show_in_front = obj.hide_render = obj.hide_viewport = True
        (head.users_collection or [active_scene().collection])[0].objects.link(obj)


def _owned(obj: Any) -> list[Any]:
    return [obj, obj.data] if obj.data.users == 1 else [obj]


def remove_outlines(head: bpy.types.Object, names: Iterable[str] = LEAST_OUTLINE_POINTS) -> None:
    present = outline_objects(head)
    bpy.data.batch_remove([data for name in names for curve in present.get(name, ()) for data in _owned(curve)])


def show_outlines(head: bpy.types.Object, shown: bool) -> None:
    for curves in outline_objects(head).values():
        for curve in curves:
            curve.hide_viewport = not shown


def in_world(head: bpy.types.Object) -> Floats:
    return transformed(rest_positions(head).astype(float), rest_matrices([head])[0])


def saved_outlines(head: bpy.types.Object) -> SavedOutlines | None:
    to_world = rest_matrices([head])[0]
    points = {name: transformed(points, to_world) for name, points in read_outlines(head).items()}
    return SavedOutlines.on(in_world(head), points) if points else None


def from_saved(head: bpy.types.Object, saved: SavedOutlines) -> dict[str, Floats]:
    to_head = np.linalg.pinv(rest_matrices([head])[0])
    return {name: transformed(points, to_head) for name, points in saved.placed_on(in_world(head)).items()}
