"""One case, inside Blender: TABLE CASE FILE writes its rows to FILE as JSON."""

from __future__ import annotations

import json
import sys
from importlib import import_module
from pathlib import Path

import bpy


def main(table: str, case: str, path: str) -> None:
    # Imported by name, so that the enabling case starts with nothing else loaded.
    rows = import_module(f"tools.benchmark.{table}").rows(case)
    versions = (f"{name} {import_module(name).__version__}" for name in ("numpy", "scipy"))
    software = ", ".join([f"Blender {bpy.app.version_string}", *versions])
    Path(path).write_text(json.dumps([rows, software]), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
