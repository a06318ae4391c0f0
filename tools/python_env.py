"""The development virtual environment, and pytest for Blender's own Python."""

from __future__ import annotations

import importlib.util
import os
import sys
from pathlib import Path

from . import debian
from .workspace import ROOT, Command, cached, fingerprint, read_toml, run_step


def requirements(group: str) -> list[str]:
    return list(read_toml(ROOT / "pyproject.toml")["dependency-groups"][group])


def python_in(venv: Path) -> Path:
    return venv / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def environment_with(packages: list[str], python: str = sys.executable) -> Path:
    """The interpreter of a cached virtual environment that holds `packages`."""

    def create(venv: Path) -> None:
        if not importlib.util.find_spec("ensurepip"):
            debian.install(["python3-venv"])
        run_step([python, "-m", "venv", venv])
        run_step([python_in(venv), "-m", "pip", "install", *packages])

    base = sys.base_prefix + sys.version if python == sys.executable else python
    return python_in(cached(f"venv-{fingerprint(base, packages)}", create))


def dev_python() -> Path:
    """A Python with numpy, scipy and the checkers, and no Blender."""
    solver = read_toml(ROOT / "pyproject.toml")["project"]["dependencies"]
    return environment_with([*solver, *requirements("test"), *requirements("dev")])


def pip(*arguments: str | Path, python: Path | None = None) -> None:
    command: Command = [python or dev_python(), "-m", "pip", *arguments]
    run_step(command)


def pytest_folder() -> Path:
    """A folder to put on the path of any Python that lacks pytest."""
    packages = requirements("test")
    return cached(f"pytest-{fingerprint(packages)}", lambda folder: pip("install", "--target", folder, *packages))
