"""Calls Blender's importers and exporters, and turns their failures into clear errors."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import bpy

from ...solver.model.errors import TransferError


def call(operator: Any, path: Path, *, needs_window: bool = True, **options: object) -> None:
    """Run an operator on a file, with those of the options that this Blender has."""
    known = operator.get_rna_type().properties
    silenced = logging.root.manager.disable
    logging.disable(max(silenced, logging.INFO))  # The glTF add-on logs each mesh, which buries a batch's progress.
    windows: Any = bpy.data.window_managers[0].windows
    window = {"window": windows[0]} if needs_window and bpy.context.window is None and windows else {}
    try:
        # A command that Blender starts on a file has no window in its context, and the add-ons need one.
        with bpy.context.temp_override(**window) if window else nullcontext():
            status = operator(filepath=str(path), **{name: options[name] for name in options if name in known})
    finally:
        logging.disable(silenced)
    if status != {"FINISHED"}:
        raise RuntimeError("Blender gave up on it")


@contextmanager
def explaining(what: str) -> Iterator[None]:
    """Turn an operator's or the system's error into a `TransferError` that starts with `what`."""
    try:
        yield
    except (RuntimeError, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            raise TransferError(f"{what}: {error.strerror}") from error
        # An add-on's exception arrives as its whole traceback, which ends with the cause and a location.
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
        cause = re.sub(r"^Error: |^OSError: \[Errno \d+\] ", "", lines[-1]) if lines else repr(error)
        raise TransferError(f"{what}: {cause}") from error
