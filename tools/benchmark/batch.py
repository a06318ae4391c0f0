"""The batch command on unmarked glTF files, from Blender's start to its end."""

from __future__ import annotations

import resource
import sys

import bpy

from ..heads.objects import add_objects
from ..workspace import EXTENSION_ID, run_step, scratch_folder
from . import subjects
from .cost import cost_of, duration, megabytes
from .report import Row

HEADS = {"small": 8, "medium": 4}


def rows(case: str) -> list[Row]:
    with scratch_folder() as folder:
        files = [folder / f"head_{seed}.glb" for seed in range(1, HEADS[case] + 1)]
        for seed, path in enumerate(files, 1):
            subjects.start_afresh()
            head = subjects.target(case, seed)
            add_objects(head, "Head", marked=False)
            bpy.ops.export_scene.gltf(filepath=str(path))
        options = ["--target-file", *files, "--output", folder / "done", "--report", folder / "report.json"]
        seconds = cost_of(run_step, [bpy.app.binary_path, "-b", "--command", EXTENSION_ID, *options]).seconds
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return [
        {
            "Heads": str(len(files)),
            "Vertices each": f"{len(head.vertices):,}",
            "Whole run": duration(seconds),
            "Per head": duration(seconds / len(files)),
            "Peak memory of the process": megabytes(peak),
        }
    ]
