"""Runs the cases, and makes Markdown tables of their rows."""

from __future__ import annotations

import json
import os
import platform
import re
import sys

from .. import blender, voices
from ..workspace import ROOT, SetupError, scratch_folder

PAGE = ROOT / "docs" / "benchmarks.md"
# Each table's cases. The module of its name makes its rows.
TABLES = {
    "transfer": ["small", "medium", "large", "million", "face", "body"],
    "first_click": ["small", "medium", "large", "million", "body"],
    "tasks": ["small", "medium", "large"],
    "features": ["small", "medium", "large"],
    "fitting": ["small", "medium", "large"],
    "controls": ["medium"],
    "animating": ["small", "large"],
    "speech": ["minute"],
    "opening": ["small", "medium", "large"],
    "batch": ["small", "medium"],
    "enabling": ["once"],
    "quality": ["people", "eyes", "creatures", "parted"],
}

Row = dict[str, str]


def markdown(rows: list[Row]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def chosen_cases(names: list[str]) -> dict[str, list[str]]:
    """The cases of each table that `names` ask for, as TABLE or TABLE:CASE. No name means all."""
    chosen: dict[str, list[str]] = {}
    for name in names or TABLES:
        table, _, case = name.partition(":")
        if table not in TABLES or (case and case not in TABLES[table]):
            raise SetupError(f"There is no benchmark {name}. Choose from {listing()}")
        chosen.setdefault(table, []).extend([case] if case else TABLES[table])
    return chosen


def listing() -> str:
    return "; ".join(f"{table}[:{'|'.join(cases)}]" for table, cases in TABLES.items())


def with_table(page: str, name: str, text: str) -> str:
    """The page with `text` between the comments that frame the table `name`."""
    framed = re.compile(f"(<!-- {name} -->\n).*?(<!-- /{name} -->)", re.DOTALL)
    if not framed.search(page):
        raise SetupError(f"{PAGE} has no place for the table {name}")
    return framed.sub(lambda found: f"{found[1]}{text}\n{found[2]}", page)


def _measure(table: str, case: str) -> tuple[list[Row], str]:
    """The case's rows, and the software that they were measured with."""
    print(f"Running {table}:{case}", file=sys.stderr, flush=True)
    if table in ("speech", "animating"):
        voices.recording(voices.STORY)
    with scratch_folder() as folder:
        blender.run_module_quietly("tools.benchmark.case", [table, case, str(folder / "rows.json")])
        rows, software = json.loads((folder / "rows.json").read_text(encoding="utf-8"))
    return rows, software


def run(names: list[str], write: bool) -> None:
    """Print the tables, and with `write` also put them into the docs."""
    if write and any(":" in name for name in names):
        raise SetupError("--write needs whole tables")
    machine = f"{os.cpu_count()} cores, {platform.machine()} {platform.system()}"
    for table, cases in chosen_cases(names).items():
        results = [_measure(table, case) for case in cases]
        text = f"{markdown([row for rows, _ in results for row in rows])}\n\nMeasured on {machine}, {results[0][1]}."
        print(f"\n{text}\n", flush=True)
        if write:
            PAGE.write_text(with_table(PAGE.read_text(encoding="utf-8"), table, text), encoding="utf-8")
