"""Writes files through a scratch file and a rename, so that a crash never leaves one half written."""

from __future__ import annotations

import json
import os
import shutil
import stat
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from glob import escape
from pathlib import Path

from ..solver.model.errors import TransferError

SUFFIX = ".partial"
# Windows cannot replace a file while any program has it open, as virus scanners and indexers briefly do.
_FILE_IN_USE = (5, 32, 33)  # These are its codes for denied access, a sharing violation and a lock violation.
_IN_USE_WAIT_SECONDS, _RETRY_SECONDS = 5.0, 0.1

# This callback gets each destination with its finished scratch file, before any is moved. It raises to cancel them all.
Approval = Callable[[Mapping[Path, Path]], None]


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_leftovers(path: Path) -> None:
    """Remove the scratch files that a killed process left for this path. The caller must be its only writer."""
    for leftover in path.parent.glob(f".{escape(path.name)}.{'?' * 8}{SUFFIX}*"):
        _remove(leftover)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn an `OSError` into a message that names the file and the cause."""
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


def check_replaceable(path: Path) -> None:
    """Refuse a read-only file or a device. A rename would replace either, since it needs only a writable folder."""
    if not path.exists():
        return
    if not path.is_file():
        raise TransferError(f"{path} is not a regular file. Write elsewhere")
    if not (path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH) and os.access(path, os.W_OK)):
        raise TransferError(f"{path} is read-only. Make it writable, or write elsewhere")


def check_same_kind(path: Path, kind: str, is_of_kind: Callable[[Path], bool], force: bool = False) -> None:
    """Refuse to replace a file unless it is empty or of the `kind` that is being written, such as "report"."""
    check_replaceable(path)
    if not force and path.is_file() and path.stat().st_size and not is_of_kind(path):
        raise TransferError(f"{path} is there already, and is not a {kind}. Move it away, or write elsewhere")


def _copy_permissions(old: Path, new: Path) -> None:
    """Copy the group, owner, mode and access lists, as far as this user and this file system can."""
    if hasattr(os, "chown"):
        status = old.stat()
        with suppress(OSError):
            os.chown(new, -1, status.st_gid)
            os.chown(new, status.st_uid, -1)
    with suppress(OSError):
        shutil.copystat(old, new)
    os.utime(new)  # copystat also copied the old modification time


def _replace(path: Path, written: Path) -> None:
    if path.is_symlink():
        real = Path(os.path.realpath(path))
        if real.is_symlink():
            raise TransferError(f"{path} is a link that leads in a circle")
        with _scratch_beside(real) as scratch:  # The link may lead to another disk, and a rename cannot cross disks.
            shutil.copyfile(written, scratch)
            _flush(scratch)
            _replace(real, scratch)
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_file():
        _copy_permissions(path, written)
    written.replace(path)


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())


def _publish(files: Mapping[Path, Path], approve: Approval | None) -> None:
    """Move each scratch file to its destination, in order."""
    for path, written in files.items():
        check_replaceable(path)
        _flush(written)
    waiting, deadline = dict(files), time.monotonic() + _IN_USE_WAIT_SECONDS
    while waiting:
        if approve:  # Every retry asks again, since the program that had the file open may have saved it.
            approve(waiting)
        try:
            for path in list(waiting):
                _replace(path, waiting[path])
                del waiting[path]
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _FILE_IN_USE:
                raise
            if time.monotonic() > deadline:
                raise TransferError(f"Cannot replace {path}. Close the program that has it open") from error
            time.sleep(_RETRY_SECONDS)


@contextmanager
def atomic_file(path: Path, approve: Approval | None = None) -> Iterator[Path]:
    """Yield a scratch path in the same folder, and rename it to `path` unless the block raises."""
    with _scratch_beside(path) as scratch:
        yield scratch
        _publish({path: scratch}, approve)


@contextmanager
def atomic_files(path: Path, approve: Approval | None = None) -> Iterator[Path]:
    """Like `atomic_file`, for a writer that needs the final name and may write side files. `path` is moved last."""
    with _scratch_beside(path) as folder:
        folder.mkdir()
        main = folder / path.name
        yield main
        written = [*(file for file in folder.rglob("*") if file.is_file() and file != main), main]
        _publish({path.parent / file.relative_to(folder): file for file in written}, approve)


def write_text(path: Path, text: str) -> None:
    with writing(path), atomic_file(path) as scratch:
        scratch.write_text(text, "utf-8", errors="backslashreplace")


def write_json(path: Path, data: object) -> None:
    write_text(path, json.dumps(data, indent=2, ensure_ascii=False) + "\n")


def create_file(path: Path, content: bytes | bytearray | memoryview, like: Path) -> bool:
    """Create a file and return True, or return False if it exists. This is safe against concurrent jobs.

    The file gets the permissions of `like` if that exists, so that a private model's new side file is private too.
    """
    with _scratch_beside(path) as scratch:
        with scratch.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if like.is_file():
            _copy_permissions(like, scratch)
        try:
            os.link(scratch, path)
        except OSError:  # The name is taken, or the file system has no hard links.
            if os.path.lexists(path):
                return False
            scratch.replace(path)
    return True
