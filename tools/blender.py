"""Finding a Blender, and running it with this checkout enabled in a throw-away profile."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from . import debian, presets, wheels
from .workspace import (
    EXTENSION_ID,
    EXTENSION_MODULE,
    MANIFEST,
    ROOT,
    Command,
    SetupError,
    cached,
    fingerprint,
    link_or_copy,
    read_toml,
    run_step,
    scratch_folder,
)

INSTALLED = Path("extensions", "user_default", EXTENSION_ID)
SITE = Path("extensions", ".local")
USUAL_PLACES = {
    "/Applications": "Blender*.app/Contents/MacOS/Blender",
    "C:/Program Files/Blender Foundation": "Blender*/blender.exe",
}
RUN_PYTHON = ("-b", "--python-exit-code", "1", "--python-expr")
ENABLE_AND_SAVE = f"""
import bpy, compileall, re
bpy.ops.preferences.addon_enable(module={EXTENSION_MODULE!r})
bpy.context.preferences.view.show_splash = False
bpy.ops.wm.save_userpref()
import scipy
compileall.compile_dir(scipy.__path__[0], quiet=2, rx=re.compile("tests"))
"""


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")))


def _version_of(program: str) -> tuple[int, ...]:
    """Empty if the program is no Blender."""
    try:
        output = subprocess.run([program, "--version"], capture_output=True, errors="replace").stdout
    except OSError:
        return ()
    found = re.search(r"Blender (\d+\.\d+\.\d+)", output)
    return _numbers(found[1]) if found else ()


@cache
def find() -> tuple[Command, str]:
    """The command that starts Blender, and a name for that build."""
    oldest = read_toml(MANIFEST)["blender_version_min"]
    chosen = os.environ.get("BLENDER")
    installed = [str(path) for folder, pattern in USUAL_PLACES.items() for path in Path(folder).glob(pattern)]
    for program in [chosen] if chosen else ["blender", *sorted(installed, reverse=True)]:
        if (version := _version_of(program)) >= _numbers(oldest):
            return [os.path.abspath(shutil.which(program) or program)], fingerprint(program, version)
    if chosen:
        raise SetupError(f"BLENDER is set to {chosen}, which is not Blender {oldest} or newer")
    if not debian.is_host():
        raise SetupError(f"Install Blender {oldest} or newer, and put it on PATH or set BLENDER to its path")
    return debian.blender_command(), debian.SUITE


def environment_of(profile: Path) -> dict[str, str]:
    """Variables that make Blender keep its preferences and extensions in `profile` alone."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BLENDER_USER_")}
    return {**inherited, "BLENDER_USER_RESOURCES": str(profile)}


def link_checkout(profile: Path) -> None:
    (profile / INSTALLED).parent.mkdir(parents=True)
    (profile / INSTALLED).symlink_to(ROOT, target_is_directory=True)


def _make_template(profile: Path) -> None:
    """Let Blender install scipy and save preferences, for an empty extension with our manifest."""
    stand_in = profile / INSTALLED
    (stand_in / "wheels").mkdir(parents=True)
    (stand_in / "__init__.py").write_text("def register(): pass\ndef unregister(): pass\n")
    shutil.copy(MANIFEST, stand_in)
    for wheel in wheels.bundle([wheels.host_platform()]):
        link_or_copy(wheel, stand_in / "wheels" / wheel.name)
    run_step([*find()[0], *RUN_PYTHON, ENABLE_AND_SAVE], environment_of(profile))
    shutil.rmtree(stand_in)


@contextmanager
def checkout_enabled() -> Iterator[dict[str, str]]:
    """The environment of a new profile in which the checkout is an enabled extension."""
    presets.update()
    bundled = [wheel.name for wheel in wheels.bundle([wheels.host_platform()])]
    template = cached(f"profile-{fingerprint(find()[1], bundled, ENABLE_AND_SAVE)}", _make_template)
    with scratch_folder() as profile:
        shutil.copytree(template / "config", profile / "config")
        # Not a symbolic link: Blender deletes scipy when the extension is disabled.
        shutil.copytree(template / SITE, profile / SITE, copy_function=link_or_copy)
        link_checkout(profile)
        yield environment_of(profile)


def run(*arguments: str | Path) -> int:
    with checkout_enabled() as environment:
        status = subprocess.run([*find()[0], *arguments], env=environment).returncode
    return status if status >= 0 else 128 - status


def _as_module(module: str, arguments: list[str], path: tuple[Path, ...] = ()) -> list[str]:
    """Blender's arguments for what `python -m module arguments` does in the checkout."""
    code = (
        f"import runpy, sys; sys.path += {[str(folder) for folder in (ROOT, *path)]!r}; "
        f"sys.argv[1:] = {arguments!r}; runpy.run_module({module!r}, run_name='__main__')"
    )
    return [*RUN_PYTHON, code]


def run_module(module: str, arguments: list[str], path: tuple[Path, ...] = ()) -> int:
    """Run a module inside a background Blender, with the folders of `path` importable."""
    return run(*_as_module(module, arguments, path))


def run_module_quietly(module: str, arguments: list[str]) -> None:
    with checkout_enabled() as environment:
        run_step([*find()[0], *_as_module(module, arguments)], environment)
