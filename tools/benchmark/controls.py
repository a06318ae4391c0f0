"""What the face controls cost: to add, on each frame, and to bake a long capture to and from."""

from __future__ import annotations

import time
from statistics import median
from typing import Any

import bpy
import numpy as np

from expression_transfer import api
from expression_transfer.pipeline.names.spellings import ARKIT_NAMES

from ..heads.objects import add_objects
from . import subjects
from .cost import cost_of, duration
from .report import Row

RATE, SECONDS = 60, 600


def _capture() -> api.Take:
    """Every key wanders all the time, and jitters by about 1% as a tracker's weights do."""
    random, times = np.random.default_rng(0), np.arange(RATE * SECONDS) / RATE
    knots = times[:: RATE // 4]

    def curve() -> Any:
        return (np.interp(times, knots, random.random(len(knots))) + random.normal(0, 0.01, len(times))).clip(0, 1)

    return api.Take("Capture", times, {name: curve() for name in ARKIT_NAMES})


def _frame_seconds(scene: Any) -> float:
    times = []
    for frame in range(1, 300):
        start = time.perf_counter()
        scene.frame_set(frame)
        times.append(time.perf_counter() - start)
    return median(times)


def rows(case: str) -> list[Row]:
    subjects.start_afresh()
    scene: Any = bpy.context.scene
    scene.render.fps = RATE
    skin, *parts = add_objects(target := subjects.target(case), "Target").values()
    api.transfer(None, skin, target_parts=parts)
    api.import_take(skin, parts, _capture())
    by_keys = _frame_seconds(scene)
    adding, baking = cost_of(api.add_controls, skin, parts), cost_of(api.bake_to_controls, skin)
    by_controls = _frame_seconds(scene)
    return [
        {
            "Vertices": f"{len(target.vertices):,}",
            "Add controls": duration(adding.seconds),
            "A frame, by keys": f"{by_keys * 1000:.1f} ms",
            "A frame, by controls": f"{by_controls * 1000:.1f} ms",
            "Bake to controls": duration(baking.seconds),
            "Bake to keys": duration(cost_of(api.bake_to_keys, skin).seconds),
        }
    ]
