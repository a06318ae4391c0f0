"""A folder of unmarked glTF files by each way of rigging it, from a process's start to its end."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import bpy

from ..heads.objects import add_objects
from ..workspace import EXTENSION_ID, EXTENSION_MODULE, ROOT, Command, scratch_folder
from . import subjects
from .cost import duration, megabytes
from .report import Row

HEADS = {"small": 8, "medium": 4}
PEER = "Only import and export of the results"
WITHOUT_BLENDER = "import sys, tools; from expression_transfer.cli import standalone; sys.exit(standalone())"
# From a small process, since a child's peak memory starts at its parent's.
WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""
ROUND_TRIP = f"""
import sys, bpy
from {EXTENSION_MODULE} import api
for path in sys.argv[sys.argv.index("--") + 1 :]:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=path)
    api.transfer(None, "Head", candidates=bpy.data.objects[:])
    bpy.ops.export_scene.gltf(filepath=path + ".out.glb")
"""
IMPORT_AND_EXPORT = """
import sys, bpy
for path in sys.argv[sys.argv.index("--") + 1 :]:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.import_scene.gltf(filepath=path)
    bpy.ops.export_scene.gltf(filepath=path + ".out.glb")
"""


def process_cost(command: Command) -> tuple[float, float, float]:
    """Seconds on the clock and on the processors, and the peak bytes of the largest process."""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(
        [sys.executable, "-c", WATCH, *command], cwd=ROOT, env=environment, stdout=subprocess.PIPE, check=True
    )
    seconds, busy, peak = map(float, done.stdout.split())
    return seconds, busy, peak * (1 if sys.platform == "darwin" else 1024)


def _ways(files: list[Path]) -> dict[str, Command]:
    done = files[0].parent / "done"
    options: Command = ["--target-file", *files, "--force", "--output", done]
    blender: Command = [bpy.app.binary_path, "-b"]
    script: Command = [*blender, "--python-exit-code", "1", "--python-expr"]
    return {
        "`expression-transfer`": [sys.executable, "-c", WITHOUT_BLENDER, *options],
        "The same with `--jobs 1`": [sys.executable, "-c", WITHOUT_BLENDER, *options, "--jobs", "1"],
        "The same with `--report`": [
            sys.executable,
            "-c",
            WITHOUT_BLENDER,
            *options,
            "--report",
            files[0].parent / "r",
        ],
        "`blender -c`": [*blender, "--command", EXTENSION_ID, *options],
        "Import, transfer, export": [*script, ROUND_TRIP, "--", *files],
        PEER: [*script, IMPORT_AND_EXPORT, "--", *(done / f.name for f in files)],
    }


def rows(case: str) -> list[Row]:
    with scratch_folder() as folder:
        files = [folder / f"head_{seed}.glb" for seed in range(1, HEADS[case] + 1)]
        for seed, path in enumerate(files, 1):
            subjects.start_afresh()
            head = subjects.target(case, seed)
            add_objects(head, "Head", marked=False)
            bpy.ops.export_scene.gltf(filepath=str(path))
        costs = {way: process_cost(command) for way, command in _ways(files).items()}
    return [
        {
            "Heads": f"{len(files)} of {len(head.vertices):,} vertices",
            "Way": way,
            "Whole run": f"{duration(seconds)} ({seconds / costs[PEER][0]:.2f}×)",
            "Processor time": f"{duration(busy)} ({busy / costs[PEER][1]:.2f}×)",
            "Peak memory": megabytes(peak),
        }
        for way, (seconds, busy, peak) in costs.items()
    ]
