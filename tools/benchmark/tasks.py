"""Everything else that an artist or a script waits for."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import bpy
import numpy as np

from expression_transfer import api, solver
from expression_transfer.pipeline.names.spellings import ARKIT_NAMES
from expression_transfer.solver.geometry.vectors import mask_of
from expression_transfer.solver.model.arrays import Ints
from expression_transfer.solver.model.names import LIPS, lids

from ..heads import Head
from ..heads.objects import add_objects
from . import subjects
from .cost import Costs, cost_of
from .report import Row
from .subjects import operators


def _edit_with_selection(obj: Any, vertices: Ints) -> None:
    bpy.ops.object.mode_set(mode="OBJECT")
    for elements in (obj.data.polygons, obj.data.edges):
        elements.foreach_set("select", np.zeros(len(elements), bool))
    obj.data.vertices.foreach_set("select", mask_of(vertices, len(obj.data.vertices)))
    bpy.ops.object.mode_set(mode="EDIT")


def _marking(target: Head) -> Costs:
    skin = add_objects(target, "Target", marked=False)["head"]
    marks = target.only_object("head").marks
    _edit_with_selection(skin, np.concatenate([marks[lid] for lid in lids("L")]))
    yield "Mark a selected loop", cost_of(operators.mark_loop, opening="L")
    upper, lower = (marks[lip] for lip in LIPS)
    _edit_with_selection(skin, np.array([upper[0], upper[len(upper) // 2], upper[-1], lower[len(lower) // 2]]))
    yield "Complete a loop from four vertices", cost_of(operators.mark_loop, opening="LIPS")
    yield "Mirror an eye", cost_of(operators.mirror_eye, to="R")
    bpy.ops.object.mode_set(mode="OBJECT")


def _detection(target: Head) -> Costs:
    scene: Any = bpy.context.scene  # the stubs lack the extension's properties
    skin = scene.expression_transfer.target = add_objects(target, "Target", marked=False)["head"]
    yield "Detect marks", cost_of(operators.detect_marks)
    if len(skin.vertex_groups) != len(target.marks):
        raise RuntimeError("Not all marks were detected")


@cache
def _ten_minute_take() -> str:
    """As Live Link Face writes it, at 60 rows a second, with every weight changing in every row."""
    frames = np.arange(10 * 60 * 60)
    weights = np.random.default_rng(0).random((len(frames), 61))
    angles = [part + axis for part in ("Head", "LeftEye", "RightEye") for axis in ("Yaw", "Pitch", "Roll")]
    row = "12:%02d:%02d:%02d.500,61" + ",%.10f" * 61
    lines = (row % (frame // 3600, frame // 60 % 60, frame % 60, *weights[frame]) for frame in frames)
    return "\n".join([",".join(["Timecode", "BlendShapeCount", *ARKIT_NAMES, *angles]), *lines])


def _review(target: Head) -> Costs:
    skin, *parts = add_objects(target, "Target").values()
    report = api.transfer(None, skin, target_parts=parts)
    yield "Review all keys and mixes", cost_of(api.measure, report)
    with TemporaryDirectory() as folder:
        path = Path(folder, "take.csv")
        path.write_text(_ten_minute_take())
        yield "Import a take of ten minutes", cost_of(api.import_take, skin, parts, path)
    yield "Add ten minutes of life", cost_of(api.add_life, skin, parts, frames=(1, 10 * 60 * 24))


def _arrays(target: Head) -> Costs:
    yield "Transfer through the array API", cost_of(solver.transfer, subjects.source().face(), target.face())


def rows(case: str) -> list[Row]:
    return subjects.timed(subjects.target(case), _marking, _detection, _review, _arrays)
