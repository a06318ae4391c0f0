"""Files that are either whole or not there, however the process ends."""

from __future__ import annotations

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from glob import escape
from pathlib import Path

from ..solver.model.errors import TransferError

SUFFIX = ".partial"

# Is shown each destination with its finished scratch file, before any is put in place. It raises to stop them all.
Approval = Callable[[Mapping[Path, Path]], None]


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Remove what a killed process had written towards this path. No other may be writing to it now."""
    for leftover in path.parent.glob(f".{escape(path.name)}.{'?' * 8}{SUFFIX}*"):
        _remove(leftover)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Puts the system's reason why a file cannot be written into words."""
    try:
        yield
    except OSError as error:
        raise TransferError(f"Cannot write {path}: {error.strerror or error}") from error


@contextmanager
def _scratch_beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{SUFFIX}")
    try:
        yield scratch
    finally:
        _remove(scratch)


def _publish(files: Mapping[Path, Path], approve: Approval | None) -> None:
    for written in files.values():
        with written.open("rb+") as file:
            os.fsync(file.fileno())
    if approve:
        approve(files)
    for path, written in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        written.replace(path)


@contextmanager
def atomic_file(path: Path, approve: Approval | None = None) -> Iterator[Path]:
    """A path in the same folder to write to, which becomes `path` if the block ends well."""
    with _scratch_beside(path) as scratch:
        yield scratch
        _publish({path: scratch}, approve)


@contextmanager
def atomic_files(path: Path, approve: Approval | None = None) -> Iterator[Path]:
    """For a writer that needs the true file name, and may put more files beside it. `path` appears last."""
    with _scratch_beside(path) as folder:
        folder.mkdir()
        main = folder / path.name
        yield main
        written = [*(file for file in folder.rglob("*") if file.is_file() and file != main), main]
        _publish({path.parent / file.relative_to(folder): file for file in written}, approve)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as scratch:
        scratch.write_text(text, "utf-8", errors="backslashreplace")


def write_json(path: Path, data: object) -> None:
    write_text(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n")


def create_file(path: Path, content: bytes | bytearray | memoryview) -> bool:
    """Write a file unless its name is taken, even by another job in the same moment. Returns whether it was free."""
    with _scratch_beside(path) as scratch:
        with scratch.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        try:
            os.link(scratch, path)
        except OSError:  # taken, or on a disk that has no hard links
            if os.path.lexists(path):
                return False
            scratch.replace(path)
    return True
