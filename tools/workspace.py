"""The checkout, and the cache that all checkouts share."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
MANIFEST = ROOT / "blender_manifest.toml"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "expression-transfer"
EXTENSION_ID = "expression_transfer"
EXTENSION_MODULE = f"bl_ext.user_default.{EXTENSION_ID}"

Command = list[str | Path]


class SetupError(Exception):
    """Something is missing on this machine. The message says what to do."""


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(path.read_text(encoding="utf-8"))


def fingerprint(*things: object) -> str:
    """A short name that changes whenever one of `things` does."""
    return hashlib.sha256(repr(things).encode()).hexdigest()[:12]


def run_step(command: Command, environment: dict[str, str] | None = None) -> None:
    """Run a step of the set-up, and show its output only if it fails."""
    step = subprocess.run(
        command, env=environment, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    )
    if step.returncode:
        raise SetupError(f"{step.stdout}\nThis step failed: {' '.join(map(str, command))}")


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder that is removed afterwards. It is on the cache's disk, so renames and hard links reach it."""
    (CACHE / "scratch").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE / "scratch", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """The cache's file or folder `name`, which `make(path)` creates the first time.

    It appears by a rename, so interrupted and simultaneous runs never see half of one.
    """
    path = CACHE / name
    if not path.exists():
        print(f"Preparing {path}", file=sys.stderr, flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        with scratch_folder() as folder:
            make(folder / path.name)
            try:
                (folder / path.name).rename(path)
            except OSError:
                if not path.exists():
                    raise
    return path


def link_or_copy(source: str | Path, destination: str | Path) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy2(source, destination)


def place(source: Path, destination: Path) -> None:
    """Put a cached file into the checkout, unless it is there already."""
    if destination.exists() and destination.stat().st_mtime_ns == source.stat().st_mtime_ns:
        return
    destination.parent.mkdir(exist_ok=True)
    partial = destination.with_name(f".{destination.name}.{os.getpid()}")
    shutil.copy2(source, partial)
    partial.replace(destination)
