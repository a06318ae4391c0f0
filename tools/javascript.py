"""The JavaScript programs that the tests judge files by: Khronos's validator, the usual packers, and a VRM player."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path

from . import debian
from .workspace import ROOT, SetupError, cached, fingerprint, run_step

PACKAGES = (
    "@gltf-transform/core@4.5.1",
    "@gltf-transform/extensions@4.5.1",
    "@pixiv/three-vrm@3.5.5",
    "draco3dgltf@1.5.9",
    "gltf-validator@2.0.0-dev.3.10",
    "gltfpack@1.3.0",
    "three@0.188.0",
)
SCRIPTS = ROOT / "tests" / "javascript"


def _install(folder: Path) -> None:
    debian.require({"node": "nodejs", "npm": "npm"})
    shutil.copytree(SCRIPTS, folder)  # a script finds its modules by its own place
    run_step(["npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *PACKAGES])


def run(script: str, *arguments: str | Path) -> str:
    """What one of tests/javascript, or a package's own script, prints."""
    recipe = fingerprint(PACKAGES, [path.read_bytes() for path in sorted(SCRIPTS.iterdir())])
    done = subprocess.run(["node", cached(f"node-{recipe}", _install) / script, *arguments], capture_output=True)
    if done.returncode:
        raise SetupError(f"{script} failed: {done.stderr.decode(errors='replace')}")
    return done.stdout.decode()
