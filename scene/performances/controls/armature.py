"""Builds the armature that holds the controls: its bones, shapes, colours, limits and bone collections."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ....pipeline.performances.controls.design import PREFIX, Control, ControlChannel
from ....pipeline.performances.controls.layout import ROW, Placement
from ....pipeline.performances.controls.shapes import outline
from ....solver.model.arrays import Floats
from ...context import current
from ...meshes import text_mesh
from ...placement import rest_matrices
from .drivers import MARKER

BOARD = PREFIX + "labels"
_ROWS = 20  # A column of the board has this many sliders.
# These lengths are in the armature's units: of a bone, and of the gaps before the board and before a label.
_BONE_LENGTH, _BOARD_GAP, _LABEL_GAP = 0.25, 3.0, 0.3
_LETTERS = 0.9  # Letters are this fraction of a row high.
# The character's left is blue and its right is red, as on most rigs.
_COLOURS = {".L": (0.15, 0.55, 1.0), ".R": (1.0, 0.2, 0.2), "": (1.0, 0.8, 0.1)}
_SELECTED, _ACTIVE = (0.5, 1.0, 0.6), (1.0, 1.0, 1.0)


def new_rig(head: bpy.types.Object, carrier: tuple[Any, str], frame: Floats, undo: ExitStack) -> Any:
    """Return an armature without bones, whose space is the face's (4, 4) `frame` in the world at rest.

    `carrier` is the object that it goes with, and that object's bone or "".
    """
    data: Any = bpy.data.armatures.new(f"{head.name} Controls")
    undo.callback(bpy.data.armatures.remove, data)
    data[MARKER] = "{}"  # This is JSON for the sliders that were up before, which removal puts back.
    rig: Any = bpy.data.objects.new(data.name, data)
    undo.callback(bpy.data.objects.remove, rig)
    homes = (one for one in head.users_collection if not one.library and not one.override_library)
    next(homes, current().scene.collection).objects.link(rig)
    parent, bone = carrier
    rig.parent, held_by = parent, rest_matrices([parent])[0]
    if bone:
        rig.parent_type, rig.parent_bone = "BONE", bone
        at_rest = parent.data.bones[bone]
        held_by = held_by @ np.array(at_rest.matrix_local @ Matrix.Translation((0, at_rest.length, 0)))
    # The frame is not in the object's own transform, so clearing that does no harm.
    rig.matrix_parent_inverse = Matrix(np.linalg.solve(held_by, frame).tolist())
    rig.lock_location = rig.lock_rotation = rig.lock_scale = (True, True, True)
    rig.show_in_front = True
    rig.animation_data_create().action_blend_type = "COMBINE"  # Keys by hand add to the takes under them.
    return rig


def add_bones(rig: Any, places: Mapping[Control, Placement], sliders: Mapping[str, str], undo: ExitStack) -> None:
    """Add the controls that the armature lacks, and lay out the board anew. `sliders` has each bone's label."""
    new = {control: place for control, place in places.items() if control.name not in rig.data.bones}
    left = max(place.position[0] + place.size[0] for place in places.values()) + _BOARD_GAP
    corner = np.array([left, min(len(sliders), _ROWS) * ROW / 2, 0])
    if BOARD in rig.data.bones:
        corner = np.array(rig.data.bones[BOARD].head_local)
    rows, board = _board(list(sliders.values()))
    with ExitStack() as editing:
        bones = _edit_bones(rig, editing)
        for control, place in new.items():
            _set_bone(bones, control.name, place.position, (0, 1, 0)).parent = bones.get(control.parent)
        if sliders:
            _set_bone(bones, BOARD, corner, (0, 1, 0)).hide_select = True
        for name, row in zip(sliders, rows, strict=True):
            _set_bone(bones, name, corner + row, (1, 0, 0))
    for control, place in new.items():
        _set_look(rig, control.name, control.region, _loop(outline(control.shape, place.size)), undo)
    for name in (name for name in sliders if not rig.pose.bones[name].custom_shape):
        _set_look(rig, name, "Sliders", _loop(outline("slider", np.full(3, 0.3 * ROW))), undo)
    if sliders:
        _set_look(rig, BOARD, "Sliders", board, undo)
        rig.pose.bones[BOARD].custom_shape_wire_width = 1


def _edit_bones(rig: Any, leave: ExitStack) -> Any:
    """Return the armature's edit bones. They are edited through a stand-in, as the armature may be hidden."""
    layer = current().view_layer
    stand_in = bpy.data.objects.new("Controls", rig.data)
    leave.callback(layer.update)
    leave.callback(bpy.data.objects.remove, stand_in)
    current().scene.collection.objects.link(stand_in)
    for obj in (obj for obj in layer.objects if obj and obj.select_get()):  # Selected armatures would be edited too.
        leave.callback(obj.select_set, True)
        obj.select_set(False)
    leave.callback(setattr, layer.objects, "active", layer.objects.active)
    layer.objects.active = stand_in
    bpy.ops.object.mode_set(mode="EDIT")
    leave.callback(bpy.ops.object.mode_set, mode="OBJECT")
    return rig.data.edit_bones


def _set_bone(bones: Any, name: str, position: Floats, direction: Sequence[float]) -> Any:
    bone = bones.get(name) or bones.new(name)
    bone.head, bone.tail = position, position + _BONE_LENGTH * np.array(direction)
    bone.align_roll((0, 0, 1))
    bone.use_deform, bone.inherit_scale, bone.select = False, "NONE", False
    bone.select_head = bone.select_tail = False
    return bone


_Drawing = tuple[list[Any], list[Any], list[Any]]  # These are a mesh's vertices, edges and faces.


def _loop(points: Floats) -> _Drawing:
    count = len(points) - 1
    return [(x, y, 0) for x, y in points[:-1].tolist()], [(one, (one + 1) % count) for one in range(count)], []


def _board(labels: Sequence[str]) -> tuple[list[Floats], _Drawing]:
    """Return where each slider starts, and a drawing of their tracks and labels."""
    starts: list[Floats] = []
    drawing: _Drawing = [], [], []
    vertices, edges, faces = drawing
    left = 0.0
    for first in range(0, len(labels), _ROWS):
        column = labels[first : first + _ROWS]
        for row in range(len(column)):
            starts.append(np.array([left, -row * ROW, 0]))
            edges.append((len(vertices), len(vertices) + 1))
            vertices += [starts[-1], starts[-1] + (1, 0, 0)]
        text = "\n".join(" ".join(label.split()) for label in column)
        points, triangles = text_mesh(text, resolution_u=2, size=_LETTERS, space_line=1 / _LETTERS)
        faces += (triangles + len(vertices)).tolist()
        vertices += list(points * ROW + (left + 1 + _LABEL_GAP, -ROW / 4, 0))
        left += 1 + 3 * _LABEL_GAP + ROW * points[:, 0].max(initial=0)
    return starts, drawing


def _set_look(rig: Any, name: str, collection: str, drawing: _Drawing, undo: ExitStack) -> None:
    bone = rig.pose.bones[name]
    if bone.custom_shape is None:
        bone.custom_shape = bpy.data.objects.new(f"WGT-{name}", bpy.data.meshes.new(f"WGT-{name}"))
        undo.callback(bpy.data.batch_remove, [bone.custom_shape, bone.custom_shape.data])
    bone.custom_shape.data.clear_geometry()
    bone.custom_shape.data.from_pydata(*drawing)
    bone.use_custom_shape_bone_size, bone.custom_shape_wire_width, bone.rotation_mode = False, 2.0, "XYZ"
    colour = bone.bone.color
    colour.palette = "CUSTOM"
    colour.custom.normal = _COLOURS.get(name[-2:], _COLOURS[""])
    colour.custom.select, colour.custom.active = _SELECTED, _ACTIVE
    (rig.data.collections_all.get(collection) or rig.data.collections.new(collection)).assign(bone)


def set_limits(rig: Any, limits: Mapping[ControlChannel, tuple[float, float]]) -> None:
    """Keep each control within its channels' limits, and lock the channels that have none."""
    for bone in (bone for bone in rig.pose.bones if bone.name.startswith(PREFIX)):
        bone.lock_rotation = (True, True, True)
        for kind in ("location", "scale"):
            channels = [ControlChannel(bone.name, kind, axis) for axis in range(3)]
            setattr(bone, f"lock_{kind}", [channel not in limits for channel in channels])
            if limits.keys().isdisjoint(channels):
                continue
            limit = bone.constraints.get(f"Limit {kind.title()}") or bone.constraints.new(f"LIMIT_{kind.upper()}")
            limit.name, limit.owner_space, limit.use_transform_limit = f"Limit {kind.title()}", "LOCAL", True
            for axis, channel in zip("xyz", channels, strict=True):
                for end, value in zip(("min", "max"), limits.get(channel, (channel.rest,) * 2), strict=True):
                    setattr(limit, f"use_{end}_{axis}", True)
                    setattr(limit, f"{end}_{axis}", value)
