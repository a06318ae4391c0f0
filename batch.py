"""The entry for `blender -b --python batch.py -- --help`. It runs the installed extension's command."""

from __future__ import annotations

import importlib
import sys
import traceback
from typing import Any

import addon_utils

EXTENSION_ID = "expression_transfer"


def main(arguments: list[str]) -> int:
    modules: Any = addon_utils.modules()  # type: ignore[func-returns-value]  # wrong in the stubs
    installed = [module.__name__ for module in modules if module.__name__.endswith("." + EXTENSION_ID)]
    if not installed:
        print("Expression Transfer is not installed in this Blender. Install its zip first", file=sys.stderr)
        return 2
    package = next((name for name in installed if name in sys.modules), installed[0])
    if package not in sys.modules:
        addon_utils.enable(package, default_set=True)  # Enabling it as a preference unpacks its wheels.
    return int(importlib.import_module(package + ".cli").main(arguments))


if __name__ == "__main__":
    try:
        status = main(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])
    except Exception:  # Blender would otherwise exit with 0.
        traceback.print_exc()
        status = 1
    sys.exit(status)
