"""Keeps presets/ in step: the built-in face, the sample head and the image network."""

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


def _pack_network(folder: Path, python: Path | None) -> None:
    run_step([python or dev_python(), "-m", "tools.seeing.packing", folder])


def update(python: Path | None = None) -> None:
    """`python` has the build requirements of `pyproject.toml`. By default it is that of the development environment."""
    recipe = fingerprint(HEAD_DATA, [path.read_bytes() for path in sorted(ROOT.glob("tools/heads/*.py"))])
    heads = cached(f"presets/{recipe}", lambda folder: _export(folder, python))
    recipe = fingerprint(
        [(ROOT / path).read_bytes() for path in ("tools/seeing/packing.py", "solver/seeing/network.py")]
    )
    network = cached(f"presets/{recipe}", lambda folder: _pack_network(folder, python))
    for file in (*heads.iterdir(), *network.iterdir()):
        place(file, ROOT / "presets" / file.name)


if __name__ == "__main__":
    update(Path(sys.executable))
