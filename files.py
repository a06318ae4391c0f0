"""The API for scripts without Blender, which works on files. See docs/reference/python.md."""

from __future__ import annotations

import os
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from .cli.arguments import parse_or_raise
from .cli.batch import prepare
from .cli.combinations import saves_only_takes
from .cli.host import Host
from .cli.plan import plan_tasks
from .cli.presets import SETTING_NAMES
from .cli.running import entry_for, run_task
from .cli.takes import save_only_takes
from .pipeline.names.meanings import LEFT_OUT
from .solver.model.errors import TransferError, explaining_memory_errors

__all__ = ["TransferError", "save_speech", "transfer_file"]


@explaining_memory_errors()
def transfer_file(
    target: str | os.PathLike[str], output: str | os.PathLike[str], *, head: str | None = None, **options: Any
) -> dict[str, Any]:
    """Write a copy of a .glb, .gltf or .vrm with expressions added, and return its entry of the batch's report.

    The options are the command's, such as `platform=["vrchat"]`, `strength={"jawOpen": 0.8}` or `force=True`.
    `head` is its `--target`. After a `TransferError`, no output has been written.
    """
    if unfit := {"report", "jobs", "target_file"} & options.keys():
        raise TransferError(f"{min(unfit)} is an option of batches, and this call does one file")
    parsed = _parsed({"target_file": target, "output": output, "target": head, **options})
    host, start = Host(), time.perf_counter()
    try:
        with tempfile.TemporaryDirectory(prefix="expression_transfer_") as scratch:
            tasks, inputs = plan_tasks(parsed, host)
            if len(tasks) > 1:
                raise TransferError(f"{os.fspath(target)} is {len(tasks)} files, and this call does one")
            outcome = run_task(prepare(parsed, inputs, host, Path(scratch)), tasks[0], host)
    except OSError as error:
        raise TransferError(str(error)) from error
    return entry_for(tasks[0], host, outcome, time.perf_counter() - start)


@explaining_memory_errors()
def save_speech(sound: str | os.PathLike[str], output: str | os.PathLike[str], **options: Any) -> list[str]:
    """Write a sound's lip sync as a CSV of ARKit weights, or a folder of sounds as a folder. Return the warnings.

    The options are the command's: `speech_text`, `speech_strength`, `speech_emotion` and `force`.
    """
    parsed = _parsed({"speech": sound, "save_take": output, **options})
    if not saves_only_takes(parsed):
        raise TransferError("save_speech takes only the options of speech. To animate a face, use transfer_file")
    try:
        return [warning for take in save_only_takes(parsed).values() for warning in take.warnings]
    except OSError as error:
        raise TransferError(str(error)) from error


def _parsed(options: Mapping[str, Any]) -> Namespace:
    return parse_or_raise([word for name, value in options.items() for word in _arguments(name, value)])


def _arguments(name: str, value: Any) -> Iterator[str]:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, Mapping):
        value = [f"{key}={LEFT_OUT if one is None else one}" for key, one in value.items()]
    if value is False and name in SETTING_NAMES:
        yield f"--no-{flag[2:]}"
    elif value is True or value in ([], ()):
        yield flag
    elif value is not None and value is not False:
        yield from (f"{flag}={one}" for one in (value if isinstance(value, list | tuple | set) else [value]))
