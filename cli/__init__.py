"""The batch command, inside Blender or without it. Importing this imports nothing more.

`command` reads the options and `running` processes the targets. Each is an `opened.Opened`, which is either a glTF or
VRM file that is patched, or Blender's open scene. Only `in_blender` works with Blender's data.
"""

from __future__ import annotations

import os
import sys
from typing import Any

COMMAND = "expression_transfer"

_handles: list[Any] = []


def main(arguments: list[str]) -> int:
    """Run the command inside Blender, and return its exit status."""
    from .command import run
    from .in_blender import Blender

    return run(arguments, Blender)


def standalone() -> int:
    """The command `expression-transfer`."""
    # The solver's matrices are small, so more threads only burn the cores that --jobs could use.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from .command import run

    try:
        return run(sys.argv[1:])
    except KeyboardInterrupt:
        print("Stopped. Run the same command again to go on", file=sys.stderr)
        return 130


def register() -> None:
    import bpy

    _handles.append(bpy.utils.register_cli_command(COMMAND, main))  # type: ignore[func-returns-value]  # wrong in the stubs


def unregister() -> None:
    import bpy

    bpy.utils.unregister_cli_command(_handles.pop())
