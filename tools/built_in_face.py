"""Keeps the checkout's built-in face in step with the code that makes it."""

from __future__ import annotations

from .python_env import dev_python
from .wheels import HEAD_DATA
from .workspace import ROOT, cached, fingerprint, place, run_step

PATH = ROOT / "presets" / "built_in_face.npz"


def update() -> None:
    recipe = fingerprint(HEAD_DATA, [path.read_bytes() for path in sorted(ROOT.glob("tools/heads/*.py"))])
    made = cached(
        f"built-in-face/{recipe}.npz", lambda path: run_step([dev_python(), "-m", "tools.heads.export", path])
    )
    place(made, PATH)
