"""Keeps the built-in face and the sample head in presets/ in step with the code that makes them."""

from __future__ import annotations

from pathlib import Path

from .python_env import dev_python
from .wheels import HEAD_DATA, fetch
from .workspace import ROOT, cached, fingerprint, place, run_step


def _export(folder: Path) -> None:
    fetch(HEAD_DATA)  # here, so that a failed download is not buried in a traceback
    folder.mkdir()
    run_step([dev_python(), "-m", "tools.heads.export", folder])


def update() -> None:
    recipe = fingerprint(HEAD_DATA, [path.read_bytes() for path in sorted(ROOT.glob("tools/heads/*.py"))])
    for head in cached(f"presets/{recipe}", _export).iterdir():
        place(head, ROOT / "presets" / head.name)
