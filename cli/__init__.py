"""The batch command. Registering it imports nothing more."""

from __future__ import annotations

from typing import Any

import bpy

COMMAND = "expression_transfer"

_handles: list[Any] = []


def main(arguments: list[str]) -> int:
    """Run the command, and return its exit status."""
    from .command import run

    return run(arguments)


def register() -> None:
    _handles.append(bpy.utils.register_cli_command(COMMAND, main))  # type: ignore[func-returns-value]  # wrong in the stubs


def unregister() -> None:
    bpy.utils.unregister_cli_command(_handles.pop())
