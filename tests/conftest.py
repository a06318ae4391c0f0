"""Fixtures for all tests. Those in tests/blender run inside Blender, the others in a plain Python."""

import os
import signal
import subprocess
import sys

import pytest

from tools import debian, extension
from tools.workspace import ROOT

extension.make_importable()
collect_ignore = [] if "bpy" in sys.modules else ["blender"]


@pytest.fixture(scope="session")
def run_blender():
    """Start a Blender with the checkout enabled, from a test outside tests/blender. Returns the finished process."""

    def run(*arguments, window=False, timeout=300, **options):
        command = [sys.executable, ROOT / "tools" / "dev.py", "blender"]
        if window:
            debian.require(debian.WINDOW_PROGRAMS)
            screen = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1280x800x24"]
            command = [*screen, *command, "--window-geometry", "0", "0", "1280", "800"]
        return run_to_end([*command, *arguments], timeout, **options)

    return run


def run_to_end(command, timeout, **options):
    """Like subprocess.run, but a timeout also stops the X server and Blender that the command started."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **pipes, **options) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGTERM)
            raise
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)
