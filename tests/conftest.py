"""Fixtures for all tests. Those in tests/blender run inside Blender, the others in a plain Python."""

import os
import signal
import subprocess
import sys
from functools import cache

import pytest

from tools import debian, heads
from tools.workspace import ROOT

collect_ignore = [] if "bpy" in sys.modules else ["blender"]


def pytest_configure(config):
    # numpy only warns of a NaN or an overflow, which would end up in a key.
    config.addinivalue_line("filterwarnings", "error::RuntimeWarning")


@pytest.fixture(scope="session")
def built_in():
    """The built-in face as a `Head`. Shared between tests, so change only copies."""
    return heads.built_in()


@pytest.fixture(scope="session")
def make_head():
    """`tools.heads.make_head`, made once for each set of arguments. Change only copies."""
    return cache(heads.make_head)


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
