"""Runs the command, from its arguments to its exit status.

numpy is imported only after the options are parsed, and scipy only by a process that opens a face. So workers start
early, and a batch that is already done ends at once.
"""

from __future__ import annotations

import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from io import TextIOWrapper
from pathlib import Path
from typing import TYPE_CHECKING

from ..solver.model.errors import TransferError, explaining_memory_errors
from .arguments import make_parser
from .combinations import saves_only_takes
from .report_file import STATUSES, write_report

if TYPE_CHECKING:
    from .batch import Batch
    from .host import Host
    from .plan import Task
    from .showing import Outcome

SUCCESS, FAILURE, WRONG_OPTIONS, NEEDS_A_LOOK = range(4)
# With --strict, anything in these fields of a character's outcome gives the status NEEDS_A_LOOK.
_DOUBTS = ("needs_a_look", "warnings", "skipped", "missing")


def run(arguments: Sequence[str], blender: Callable[[], Host] | None = None) -> int:
    """Run the command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # A file's name need not be valid text.
    parser = make_parser(in_blender=blender is not None)
    try:
        options = parser.parse_args(arguments)
    except SystemExit as stop:  # argparse has printed the help or an error.
        return int(stop.code or 0)
    if not arguments:
        parser.print_help()
        return WRONG_OPTIONS
    from .host import Host

    return _run(options, (blender or Host)())


def _run(options: Namespace, host: Host) -> int:
    from .batch import prepare
    from .plan import plan_tasks
    from .showing import show_error, shows_bar
    from .workers import work

    if options.worker:
        work(Path(options.worker[0]), options.worker[1], host)
        return SUCCESS
    shows_bar.set(sys.stderr.isatty())
    if saves_only_takes(options):
        return _save_takes(options)
    with tempfile.TemporaryDirectory(prefix="expression_transfer_") as scratch:
        try:
            with explaining_memory_errors():
                tasks, inputs = plan_tasks(options, host)
                batch = prepare(options, inputs, host, Path(scratch))
        except (TransferError, OSError) as error:
            show_error(error)
            return WRONG_OPTIONS
        outcomes = dict(_do_all(batch, tasks, host, Path(scratch)))
    return _conclude(options, [outcomes[task] for task in tasks])


def _save_takes(options: Namespace) -> int:
    from .showing import show_error, show_saved_take
    from .takes import save_only_takes

    try:
        with explaining_memory_errors():
            saved = save_only_takes(options)
    except (TransferError, OSError) as error:
        show_error(error)
        return WRONG_OPTIONS
    for path, take in saved.items():
        show_saved_take(path, take)
    return NEEDS_A_LOOK if options.strict and any(take.warnings for take in saved.values()) else SUCCESS


def _do_all(batch: Batch, tasks: Sequence[Task], host: Host, scratch: Path) -> Iterator[tuple[Task, Outcome]]:
    from .running import attempt, in_working_order
    from .showing import show_heading, show_outcome
    from .workers import spread

    queue = in_working_order(tasks, host)
    if min(batch.options.jobs, len(tasks)) > 1 and (command := host.command()):
        for number, (task, outcome) in enumerate(spread(batch, queue, host, command, scratch), 1):
            show_heading(number, len(tasks), task.file)
            show_outcome(outcome)
            yield task, outcome
        return
    for number, task in enumerate(queue, 1):
        show_heading(number, len(tasks), task.file or host.scene_file)
        show_outcome(outcome := attempt(batch, task, host))
        yield task, outcome


def _is_doubtful(outcome: Outcome) -> bool:
    return any(one.get(field) for one in (outcome, *outcome.get("other_characters", ())) for field in _DOUBTS)


def _conclude(options: Namespace, outcomes: Sequence[Outcome]) -> int:
    from ..pipeline.report import counted
    from .showing import show_error

    counts = Counter(outcome["status"] for outcome in outcomes)
    doubtful = sum(map(_is_doubtful, outcomes))
    status = FAILURE if counts["failed"] else NEEDS_A_LOOK if options.strict and doubtful else SUCCESS
    totals = {name: counts[name] for name in STATUSES}
    text = ", ".join(f"{count} {name}" for name, count in totals.items() if count)
    print(f"{counted(len(outcomes), 'target')}: {text}" + (f"; {doubtful} to look at" if doubtful else ""), flush=True)
    if options.report:
        try:
            write_report(options.report, totals, outcomes, options.force)
        except (TransferError, OSError) as error:
            show_error(error)
            return FAILURE
    return status
