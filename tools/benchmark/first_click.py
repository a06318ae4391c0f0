"""The first click in a new Blender, on a head with no marks, beside Surface Deform."""

from __future__ import annotations

import subprocess
from statistics import median

import bpy

from ..heads.objects import add_object, add_objects
from ..workspace import scratch_folder
from . import subjects, surface_deform
from .cost import duration, typical
from .report import Row

CLICK = """
import sys, time, bpy
assert "scipy" not in sys.modules
start = time.perf_counter()
assert bpy.ops.expression_transfer.transfer(source="Source", target="Target") == {"FINISHED"}
print(time.perf_counter() - start, file=sys.stderr)
"""


def rows(case: str) -> list[Row]:
    source, target = subjects.source(), subjects.target(case)
    subjects.start_afresh()
    add_object(source, "Source")
    for obj in add_objects(target, "Target", marked=False).values():
        obj.select_set(True)
    with scratch_folder() as folder:
        path = str(folder / "scene.blend")
        bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
        command = [bpy.app.binary_path, "-b", path, "--python-exit-code", "1", "--python-expr", CLICK]
        runs = (subprocess.run(command, capture_output=True, check=True) for _ in subjects.rounds(case))
        click = median(float(run.stderr.split()[-1]) for run in runs)
    peer = typical(surface_deform.cost(source, target) for _ in subjects.rounds(case)).seconds
    return [
        {
            "Target": case,
            "Vertices": f"{len(target.vertices):,}",
            "Surface Deform": duration(peer),
            "First click": f"{duration(click)} ({click / peer:.2f}×)",
        }
    ]
