"""Blender's own way to carry shape keys over, as an artist would script it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy
import numpy as np

from ..heads import Head, triangulated
from ..heads.objects import add_object, add_objects
from . import subjects
from .cost import Cost, cost_of


def add_fitted_source(source: Head, target: Head) -> bpy.types.Object:
    """The source moved and scaled along each axis to fit the target's marks. It binds only to convex faces."""
    ours, theirs = (
        np.array([head.vertices[head.marks[mark]][[0, len(head.marks[mark]) // 2, -1]] for mark in target.marks])
        for head in (source, target)
    )
    scale = theirs.std(axis=(0, 1)) / ours.std(axis=(0, 1))
    shift = theirs.mean(axis=(0, 1)) - scale * ours.mean(axis=(0, 1))
    return add_object(triangulated(source).moved(lambda points: points * scale + shift), "Fitted", marked=False)


def transfer(source: Any, targets: Iterable[Any]) -> None:
    """Bind each target once, then store what the modifier makes of each key. Takes mesh objects."""
    targets = list(targets)
    for obj in targets:
        modifier = obj.modifiers.new("Surface Deform", "SURFACE_DEFORM")
        modifier.target = source
        with bpy.context.temp_override(object=obj):
            bpy.ops.object.surfacedeform_bind(modifier=modifier.name)
        if not modifier.is_bound:
            raise RuntimeError(f"Surface Deform does not bind {obj.name}")
    shapes = []
    for key in source.data.shape_keys.key_blocks:
        key.value = 1
        graph = bpy.context.evaluated_depsgraph_get()
        for obj in targets:
            positions = np.empty(3 * len(obj.data.vertices), np.float32)
            obj.evaluated_get(graph).data.attributes["position"].data.foreach_get("vector", positions)
            shapes.append((obj, key.name, positions))
        key.value = 0
    # Only now, since every new key would have the target evaluated afresh.
    for obj, name, positions in shapes:
        obj.shape_key_add(name=name, from_mix=False).points.foreach_set("co", positions)


def cost(source: Head, target: Head) -> Cost:
    """Of a transfer in a new scene."""
    subjects.start_afresh()
    donor, objects = add_fitted_source(source, target), add_objects(target, "Target")
    return cost_of(transfer, donor, objects.values())
