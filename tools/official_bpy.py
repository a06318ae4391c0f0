"""The Blender tests on an official `bpy` wheel, which has the Python and numpy that artists have.

`run` makes an environment with that wheel. Run as a module, this file is pytest with the checkout enabled.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys

from . import blender, extension, presets, wheels
from .python_env import environment_with, requirements
from .workspace import EXTENSION_MODULE, ROOT, SetupError, scratch_folder

# Release to its Python, and the packages that make it up.
RELEASES = {
    "4.2": ("3.11", ["bpy==4.2.23", "numpy==1.24.3"]),
    "5.2": ("3.13", ["bpy==5.2.6", "numpy==2.3.4"]),
}


def run(release: str, pytest_arguments: list[str]) -> int:
    if wheels.host_platform() == "linux-arm64":
        raise SetupError("There are no official bpy wheels for Linux on ARM")
    version, packages = RELEASES[release]
    python = sys.executable if sys.version.startswith(f"{version}.") else shutil.which(f"python{version}")
    if not python:
        raise SetupError(f"bpy {release} needs Python {version}: put python{version} on PATH, or run this with it")
    presets.update()
    python_with_bpy = environment_with([*packages, *requirements("test")], python)
    return subprocess.run([python_with_bpy, "-m", __name__, *pytest_arguments], cwd=ROOT).returncode


def _pytest_with_checkout_enabled(arguments: list[str]) -> int:
    wheels.bundle([wheels.host_platform()])
    with scratch_folder() as profile:
        blender.link_checkout(profile)
        environment = blender.environment_of(profile)
        os.environ.clear()
        os.environ.update(environment)
        import bpy  # reads the profile
        import pytest

        bpy.ops.preferences.addon_enable(module=EXTENSION_MODULE)
        extension.make_importable()
        print(f"Blender {bpy.app.version_string}")
        return pytest.main(arguments)


if __name__ == "__main__":
    status = _pytest_with_checkout_enabled(sys.argv[1:])
    sys.stdout.flush()
    os._exit(status)  # some releases of bpy hang in Python's own shutdown
