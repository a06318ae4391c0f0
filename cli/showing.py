"""What the command prints."""

from __future__ import annotations

import re
import sys
from collections.abc import Generator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

from ..pipeline.performances.takes import Take
from ..pipeline.report import listed
from ..solver.model.result import Progress
from ..solver.model.stepping import finished

T = TypeVar("T")
# A target's entry in the report.
Outcome = dict[str, Any]

# The progress bar is drawn only when one process has a terminal to itself. A log gets one line for each target.
shows_bar = ContextVar("shows_bar", default=False)
_BAR, _LINE = 20, 72  # These widths are in characters.
# Control codes, line breaks and changes of writing direction, with which a name could forge or hide a line.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def _escaped(line: str) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], line)


def with_progress(steps: Generator[Progress, None, T]) -> T:
    """Run a generator to its end behind a progress bar, and return its result."""
    try:
        return finished(steps, lambda step: _draw(f"  [{'#' * round(_BAR * step.fraction):{_BAR}}] {step.stage}"))
    finally:
        _draw("")


def _draw(line: str) -> None:
    if shows_bar.get():
        print(f"{_escaped(line):{_LINE}.{_LINE}}\r", end="", file=sys.stderr, flush=True)


def show_error(error: Exception) -> None:
    print(_escaped(f"error: {error}"), file=sys.stderr, flush=True)


def show_heading(number: int, count: int, file: Path | None) -> None:
    print(_escaped(f"[{number}/{count}] {file or 'the open scene'}"), flush=True)


def show_saved_take(path: Path, take: Take) -> None:
    lines = [f"wrote {path}, which lasts {take.seconds:.1f} s", *(f"  note: {note}" for note in take.notes)]
    print("\n".join(map(_escaped, [*lines, *(f"  warning: {warning}" for warning in take.warnings)])), flush=True)


def show_outcome(outcome: Outcome) -> None:
    if outcome["status"] == "failed":
        print(f"  failed: {_escaped(outcome['error'])}", file=sys.stderr, flush=True)
        return
    is_new = outcome["status"] == "done"
    lines = [f"{outcome['summary']} in {outcome['seconds']:.1f} s" if is_new else "done by an earlier run"]
    if is_new and outcome["output"]:
        lines.append(f"wrote {outcome['output']}")
    lines += [f"note: {note}" for note in outcome["notes"]]
    lines += [f"warning: {warning}" for warning in outcome["warnings"]]
    lines += [f"not transferred: {name}: {why}" for name, why in outcome.get("skipped", {}).items()]
    for character in (outcome, *outcome.get("other_characters", ())):
        if character.get("missing"):
            lines.append(f'"{character["target"]}" lacks: {listed(character["missing"])}')
    if outcome.get("needs_a_look"):
        lines.append(f"needs a look: {listed(outcome['needs_a_look'])}")
        problems: dict[str, list[str]] = {}
        for name, quality in outcome["quality"].items():
            for problem in quality["problems"]:
                problems.setdefault(problem, []).append(name)
        lines += [f"  {listed(names)}: {problem}" for problem, names in problems.items()]
    print("\n".join(f"  {_escaped(line)}" for line in lines), flush=True)
