"""Debian's packages: programs for the host, and a Blender in a root folder of its own."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

from .workspace import Command, SetupError, cached, fingerprint, run_step

# Debian 12's Blender predates extensions, and Debian 13's needs newer system libraries than 12 has.
SUITE = "trixie"
BLENDER_PACKAGES = ("blender", "python3-numpy", "libegl1", "libegl-mesa0", "libglx-mesa0", "libgl1-mesa-dri")
WINDOW_PROGRAMS = {"xvfb-run": "xvfb", "xauth": "xauth", "xdotool": "xdotool", "import": "imagemagick"}


def is_host() -> bool:
    return Path("/etc/debian_version").exists()


def install(packages: list[str]) -> None:
    """Install packages on the host if we may, and otherwise say how."""
    if not is_host():
        raise SetupError(f"Install these with your system's package manager: {' '.join(packages)}")
    if os.geteuid():
        raise SetupError(f"Run this first: sudo apt-get install {' '.join(packages)}")
    environment = {**os.environ, "DEBIAN_FRONTEND": "noninteractive"}
    run_step(["apt-get", "update"], environment)
    run_step(["apt-get", "install", "--yes", "--no-install-recommends", *packages], environment)


def require(programs: dict[str, str]) -> None:
    """Make sure of each program, given with the package that holds it."""
    if missing := [package for program, package in programs.items() if not shutil.which(program)]:
        install(missing)


def _bootstrap(root: Path) -> None:
    require({"mmdebstrap": "mmdebstrap"})
    run_step(["mmdebstrap", "--variant=essential", "--include=" + ",".join(BLENDER_PACKAGES), SUITE, root])
    if not (root / "etc/mtab").is_symlink():  # Blender complains at each start without it
        (root / "etc/mtab").symlink_to("/proc/self/mounts")


def blender_command() -> Command:
    """Starts Debian's Blender, which sees its own system folders and all other folders of the host."""
    require({"bwrap": "bubblewrap"})
    root = cached(f"debian-{fingerprint(SUITE, BLENDER_PACKAGES)}", _bootstrap)
    command: Command = ["bwrap", "--die-with-parent", "--dev", "/dev", "--proc", "/proc"]
    for folder in sorted(Path("/").iterdir()):
        if folder.name in ("usr", "etc", "bin", "sbin") or folder.name.startswith("lib"):
            if (root / folder.name).exists():
                command += ["--ro-bind", root / folder.name, folder]
        elif folder.is_dir() and folder.name not in ("dev", "proc"):
            command += ["--bind", folder, folder]
    # Blender looks for its Python on PATH, and the root has no other locale.
    return [*command, "--setenv", "PATH", "/usr/bin", "--setenv", "LC_ALL", "C.UTF-8", "blender"]
