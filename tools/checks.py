"""The checks that `dev.py test` runs. Each returns an exit status."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import blender, official_bpy, presets, voices
from .python_env import dev_python, pytest_folder
from .workspace import EXTENSION_ID, ROOT, scratch_folder

BLENDER_TESTS = ROOT / "tests" / "blender"
STAGES = ("lint", "types", "python", "blender")
NO_TESTS_COLLECTED = 5


def _python(*arguments: str | Path, folder: Path = ROOT) -> int:
    return subprocess.run([dev_python(), "-m", *arguments], cwd=folder).returncode


@contextmanager
def _linked_checkout() -> Iterator[Path]:
    """The checkers name a package after its folder, so they see the checkout through a link."""
    with scratch_folder() as folder:
        (folder / EXTENSION_ID).symlink_to(ROOT, target_is_directory=True)
        (folder / "tools").symlink_to(ROOT / "tools", target_is_directory=True)
        yield folder


def layers() -> int:
    with _linked_checkout() as folder:
        options = [str(ROOT / "pyproject.toml"), "--no-cache"]
        command = [str(dev_python()), "-c", "from importlinter.cli import lint_imports_command as run; run()", *options]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        print(done.stdout)
    return done.returncode


def lint() -> int:
    return _python("ruff", "check", "--quiet") | _python("ruff", "format", "--check", "--quiet") | layers()


def types() -> int:
    with _linked_checkout() as folder:
        options = ["--config-file", str(ROOT / "pyproject.toml"), "--cache-dir", str(ROOT / ".mypy_cache")]
        return _python("mypy", *options, "-p", EXTENSION_ID, "-p", "tools", folder=folder)


def split_tests(arguments: list[str]) -> dict[str, list[str]]:
    """pytest's arguments for the stages "python" and "blender". Naming tests leaves out a stage that has none."""
    paths = {word: (ROOT / word.partition("::")[0]).resolve() for word in arguments}
    named = {word: path for word, path in paths.items() if path.is_relative_to(ROOT / "tests") and path.exists()}
    options = [word for word in arguments if word not in named]
    inside = [word for word, path in named.items() if path.is_relative_to(BLENDER_TESTS)]
    outside = [word for word in named if word not in inside]
    if not named or ROOT / "tests" in named.values():
        inside, outside = [str(BLENDER_TESTS)], ["tests"]
    stages = {"python": outside, "blender": inside}
    return {stage: [*tests, *options] for stage, tests in stages.items() if tests}


def blender_tests(arguments: list[str], bpy_release: str | None) -> int:
    voices.recording()
    if bpy_release:
        return official_bpy.run(bpy_release, arguments)
    return blender.run_module("pytest", arguments, (pytest_folder(),))


def run(stages: list[str], pytest_arguments: list[str], bpy_release: str | None) -> int:
    """Run the stages, all of them even if one fails. With arguments for pytest, only tests are run by default."""
    os.chdir(ROOT)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # More threads stall when the machine is busy.
    presets.update()
    tests = split_tests(pytest_arguments)
    work: dict[str, Callable[[], int]] = {
        "lint": lint,
        "types": types,
        "python": lambda: _python("pytest", *tests["python"]),
        "blender": lambda: blender_tests(tests["blender"], bpy_release),
    }
    available = ["lint", "types", *tests]
    statuses = {}
    for stage in stages or (list(tests) if pytest_arguments else available):
        if stage in available:
            print(f"== {stage}", flush=True)
            statuses[stage] = work[stage]()
    if pytest_arguments:  # a filter may well match nothing in one of the two stages
        statuses = {stage: status for stage, status in statuses.items() if status != NO_TESTS_COLLECTED}
    failed = [stage for stage, status in statuses.items() if status]
    if not statuses:
        print("No test was selected")
        return 1
    print(f"FAILED: {', '.join(failed)}" if failed else f"Passed: {', '.join(statuses)}")
    return int(bool(failed))
