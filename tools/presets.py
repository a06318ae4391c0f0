"""Keeps the built-in face and the sample head in presets/ in step with the code that makes them."""

from __future__ import annotations

import sys
from pathlib import Path

from .python_env import dev_python
from .wheels import HEAD_DATA, fetch
from .workspace import ROOT, cached, fingerprint, place, run_step


def _export(folder: Path, python: Path | None) -> None:
    fetch(HEAD_DATA, python)  # here, so that a failed download is not buried in a traceback
    folder.mkdir()
    run_step([python or dev_python(), "-m", "tools.heads.export", folder])


def update(python: Path | None = None) -> None:
    """`python` has pip, numpy and scipy. By default it is that of the development environment."""
    recipe = fingerprint(HEAD_DATA, [path.read_bytes() for path in sorted(ROOT.glob("tools/heads/*.py"))])
    for head in cached(f"presets/{recipe}", lambda folder: _export(folder, python)).iterdir():
        place(head, ROOT / "presets" / head.name)


if __name__ == "__main__":
    update(Path(sys.executable))
