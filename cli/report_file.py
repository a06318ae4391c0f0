"""The file that --report writes."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..formats.atomic import check_same_kind, write_json

VERSION = 1
STATUSES = ("done", "skipped", "failed")


def check_report_path(path: Path, force: bool) -> None:
    """Refuse to write a report over a file of another kind."""
    check_same_kind(path, "report", _is_report, force)


def _is_report(path: Path) -> bool:
    try:
        data = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError):
        return False
    return isinstance(data, dict) and data.keys() >= {"version", "targets", *STATUSES}


def write_report(path: Path, totals: Mapping[str, int], targets: Sequence[object], force: bool) -> None:
    """Write the count of each status, and the entry of each target."""
    check_report_path(path, force)
    write_json(path, {"version": VERSION, **totals, "targets": targets})
