"""Runs one task: checks its receipt, does the work and records the result. A failure does not stop other tasks."""

from __future__ import annotations

import time
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..formats.atomic import check_replaceable
from ..formats.kinds import check_readable
from ..formats.pictures import check_sheet_path
from ..formats.references import gltf_files, side_files
from ..pipeline.report import listed
from ..solver.model.errors import TransferError, explaining_memory_errors
from .batch import Batch
from .host import Host
from .inputs import identity, revision
from .outputs import OutputGuard
from .plan import Task
from .receipts import Receipt, digest
from .showing import Outcome


def _receipt(task: Task, host: Host) -> Receipt | None:
    """Return the output's receipt, or None if the task writes nothing or writes in place."""
    file = task.file or host.scene_file
    if task.output is None or (file and identity(file) == identity(task.output)):
        return None
    return Receipt(file, task.output)


def in_working_order(tasks: Sequence[Task], host: Host) -> list[Task]:
    """Put interrupted tasks last, in case they crash the process again."""
    return sorted(tasks, key=lambda task: bool((receipt := _receipt(task, host)) and receipt.was_interrupted))


def entry_for(task: Task, host: Host, outcome: Outcome, seconds: float) -> Outcome:
    file = task.file or host.scene_file
    paths = {"input": file and str(file), "output": task.output and str(task.output)}
    entry: Outcome = paths | outcome | {"seconds": round(seconds, 2)}
    if "error" in entry:
        entry["error"] = _with_flags(entry["error"])
    if "warnings" in entry:
        entry["warnings"] = [_with_flags(warning) for warning in entry["warnings"]]
    return entry


def _with_flags(message: str) -> str:
    """Replace a message's advice about the panel with the flag that does the same."""
    return message.replace("use Open Face first", "pass --open-face").replace(
        "turn on Overwrite My Keys", "pass --overwrite-keys"
    )


def attempt(batch: Batch, task: Task, host: Host) -> Outcome:
    """Run a task, and return its entry for the report even if it fails."""
    start = time.perf_counter()
    try:
        outcome = run_task(batch, task, host)
    except Exception as error:
        is_expected = isinstance(error, TransferError | OSError)
        if not is_expected:
            traceback.print_exc()
        outcome = {"status": "failed", "error": str(error) if is_expected else repr(error)}
    return entry_for(task, host, outcome, time.perf_counter() - start)


@explaining_memory_errors()
def run_task(batch: Batch, task: Task, host: Host) -> Outcome:
    """Run a task, unless its receipt shows that an earlier run has done it."""
    if task.file:
        check_readable(task.file)
    host.check_can_do(task.file, task.output)
    receipt, force = _receipt(task, host), batch.options.force
    if receipt is None:
        return _work(batch, task, host, None)[0]
    recipe = digest([task.file, *gltf_files(task.file, "buffers")], batch.recipe) if task.file else ""
    with receipt.held():
        # The open scene may have unsaved changes, so it is never skipped.
        earlier = receipt.finished_outcome(recipe) if task.file and not force else None
        if earlier and (changed := receipt.changed_files()):
            warning = f"Changed or damaged after the earlier run, and left unchecked: {listed(changed)}"
            return earlier | {"status": "skipped", "notes": [], "warnings": [*earlier["warnings"], warning]}
        if earlier and not receipt.lacks_side_file and _is_complete(earlier, batch, task):
            return earlier | {"status": "skipped"}
        receipt.start(force)
        try:
            outcome, reads = _work(batch, task, host, receipt)
        except Exception:
            receipt.give_up()
            raise
        receipt.finish(recipe, reads, outcome)
    return outcome


def _is_complete(earlier: Outcome, batch: Batch, task: Task) -> bool:
    """Tell whether an earlier run's buffers still exist, and it made the sheet and the review that are wanted now."""
    lacks_buffer = task.output and not all(path.is_file() for path in gltf_files(task.output, "buffers"))
    lacks_sheet = batch.options.contact_sheet and not (
        earlier.get("contact_sheet") and task.sheet and task.sheet.is_file()
    )
    lacks_quality = batch.measures and "quality" not in earlier
    return not (lacks_buffer or lacks_sheet or lacks_quality or batch.options.save_marks)


def _work(batch: Batch, task: Task, host: Host, receipt: Receipt | None) -> tuple[Outcome, list[Path]]:
    """Return the task's outcome, and the files that its input links to."""
    from .target import check_only, save_marks_only, transfer_to  # This loads scipy.

    file, guard = task.file or host.scene_file, None
    if task.output:
        check_replaceable(task.output)
        guard = OutputGuard(task.output, batch.inputs, batch.options.force, receipt)
        if file and not receipt:
            read_revision = revision(file) if task.file else batch.inputs.scene_revision
            guard = replace(guard, in_place_of=file, read_revision=read_revision)
    opened = host.open_target(task.file or batch.scene_copy, task.output, batch.options.join_parts)
    if guard is None:
        outcome = check_only(batch, task, opened, host) if batch.options.check else save_marks_only(batch, opened)
        return {"status": "done"} | outcome, []
    missing, reads = opened.missing_textures(), opened.reads()
    if task.file and task.file.suffix.lower() == ".obj":
        reads += side_files(task.file)
    batch.inputs.add(file, reads)
    if batch.options.contact_sheet and task.sheet:
        batch.inputs.check_writable(task.sheet)
        check_sheet_path(task.sheet, batch.options.force)
    outcome = {"status": "done"} | transfer_to(batch, task, opened, host, guard)
    if missing:
        outcome["warnings"] = [*outcome["warnings"], f"Textures are missing: {listed(missing)}"]
    return outcome, reads
