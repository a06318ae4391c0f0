"""Lip sync by the command, from a process's start to its end, beside Rhubarb's stated speed."""

from __future__ import annotations

import sys

import numpy as np
import soundfile

from .. import voices
from ..workspace import Command, scratch_folder
from .batch import WITHOUT_BLENDER, process_cost
from .cost import megabytes
from .report import Row

SECONDS = {"minute": 60}
RHUBARB = 0.50  # This is in processor seconds for each second of sound.
TIME = "Processor time for each second of sound"


def rows(case: str) -> list[Row]:
    samples, rate = soundfile.read(voices.recording(voices.STORY))
    repeats = round(SECONDS[case] * rate / len(samples))
    found = [{"Way": "Rhubarb Lip Sync 1.14, as stated", TIME: f"{RHUBARB:.2f} s", "Peak memory": ""}]
    with scratch_folder() as folder:
        soundfile.write(folder / "line.wav", np.tile(samples, repeats), rate)
        (folder / "line.txt").write_text(" ".join([voices.STORY] * repeats), "utf-8")
        command: Command = [sys.executable, "-c", WITHOUT_BLENDER, "--speech", folder / "line.wav"]
        command += ["--save-take", folder / "line.csv"]
        ways: dict[str, Command] = {"From the sound alone": [], "With the text": ["--speech-text", folder / "line.txt"]}
        for way, options in ways.items():
            _, busy, peak = process_cost([*command, *options])
            ours = busy * rate / (repeats * len(samples))
            found.append({"Way": way, TIME: f"{ours:.2f} s ({ours / RHUBARB:.2f}×)", "Peak memory": megabytes(peak)})
    return found
