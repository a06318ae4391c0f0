"""Runs a batch: one target after another, none of which can stop the rest."""

from __future__ import annotations

import sys
import tempfile
import time
import tomllib
import traceback
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import bpy

from ..formats.atomic import write_json
from ..formats.mark_files import read_mark_file
from ..formats.references import gltf_files, side_files
from ..pipeline.report import counted, listed
from ..scene.files import check_readable, external_files, missing_textures, open_file, save_file
from ..solver.model.errors import TransferError
from .arguments import make_parser
from .faces import FaceChoice
from .inputs import Inputs, identity
from .outputs import OutputGuard
from .plan import Task, plan_tasks
from .presets import chosen_settings
from .receipts import Receipt, digest
from .source import built_in_source, load_source
from .target import Batch, key_options, save_marks_only, transfer_open_scene

SUCCESS, FAILURE, WRONG_OPTIONS, NEEDS_A_LOOK = range(4)
REPORT_VERSION = 1
MANIFEST = Path(__file__).resolve().parent.parent / "blender_manifest.toml"
# The options that shape an output, besides the settings, the source and the mark files.
RECIPE_OPTIONS = (
    *("source", "source_parts", "target", "target_parts", "keys", "skip_keys", "strength", "platform"),
    *("overwrite_keys", "animation", "no_link_parts", "remove_marks"),
)

Outcome = dict[str, Any]


def run(arguments: Sequence[str]) -> int:
    """Run the command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a file's name need not be valid text
    parser = make_parser()
    try:
        options = parser.parse_args(arguments)
    except SystemExit as stop:  # after --help, or argparse's own message
        return int(stop.code or 0)
    if not arguments:
        parser.print_help()
        return WRONG_OPTIONS
    scene_file = Path(bpy.data.filepath) if bpy.data.filepath else None
    with tempfile.TemporaryDirectory(prefix="expression_transfer_") as scratch:
        try:
            tasks, inputs = plan_tasks(options, scene_file)
            batch, scene_copy = _prepare(options, inputs, Path(scratch))
        except (TransferError, OSError) as error:
            print(f"error: {error}", file=sys.stderr, flush=True)
            return WRONG_OPTIONS
        outcomes = _do_all(batch, tasks, scene_file, scene_copy)
    return _conclude(options, outcomes)


def _prepare(options: Namespace, inputs: Inputs, scratch: Path) -> tuple[Batch, Path | None]:
    """Read all that the targets share. Also returns a copy of the open scene, if the source's file displaced it."""
    source_marks = [read_mark_file(options.source_marks)] if options.source_marks else []
    choice = FaceChoice("source", options.source, options.source_parts, source_marks)
    marks = [read_mark_file(path) for path in options.marks or ()]
    batch = Batch(
        options,
        chosen_settings(options),
        choice,
        FaceChoice("target", options.target, options.target_parts, marks),
        inputs,
    )
    scene_copy = None
    if options.source_file and not options.target_file:
        save_file(scene_copy := scratch / "scene.blend")
    if options.source_file or (options.target_file and options.source and options.source in bpy.data.objects):
        source = load_source(choice, options.source_file, scratch / "source.blend" if options.animation else None)
        inputs.add(options.source_file or Path(bpy.data.filepath), external_files())
    elif options.source:
        return batch, None
    elif options.source_parts or options.source_marks:
        raise TransferError("--source-parts and --source-marks need --source or --source-file")
    else:
        source = built_in_source()
    key_options(options, list(source.scene.face.keys))  # a mistyped key is refused once, not for every target
    return replace(batch, source=source), scene_copy


def _shared_recipe(batch: Batch, scene_file: Path | None) -> str:
    options = batch.options
    animated = options.source_file or scene_file if options.animation else None
    return digest(
        [path for path in (*(options.marks or ()), options.source_marks, animated) if path],
        tomllib.loads(MANIFEST.read_text("utf-8"))["version"],
        batch.source and batch.source.signature(),
        batch.settings,
        [getattr(options, name) for name in RECIPE_OPTIONS],
    )


def _receipt(task: Task, scene_file: Path | None) -> Receipt | None:
    """None where nothing is written, or the input itself is."""
    file = task.file or scene_file
    if task.output is None or (file and identity(file) == identity(task.output)):
        return None
    return Receipt(file, task.output)


def _do_all(batch: Batch, tasks: Sequence[Task], scene_file: Path | None, scene_copy: Path | None) -> list[Outcome]:
    recipe = _shared_recipe(batch, scene_file)
    outcomes: dict[Task, Outcome] = {}
    # A target that was cut short comes last, in case it was what brought Blender down.
    queue = sorted(tasks, key=lambda task: bool((receipt := _receipt(task, scene_file)) and receipt.was_interrupted))
    for number, task in enumerate(queue, 1):
        file = task.file or scene_file
        print(f"[{number}/{len(tasks)}] {file or 'the open scene'}", flush=True)
        start = time.perf_counter()
        try:
            outcome = _do(batch, task, scene_file, scene_copy, recipe)
        except Exception as error:
            is_expected = isinstance(error, TransferError | OSError)
            if not is_expected:
                traceback.print_exc()
            outcome = {"status": "failed", "error": str(error) if is_expected else repr(error)}
        paths = {"input": file and str(file), "output": task.output and str(task.output)}
        outcomes[task] = paths | outcome | {"seconds": round(time.perf_counter() - start, 2)}
        _show(outcomes[task])
    return [outcomes[task] for task in tasks]


def _do(batch: Batch, task: Task, scene_file: Path | None, scene_copy: Path | None, shared_recipe: str) -> Outcome:
    if task.file:
        check_readable(task.file)
    receipt, force = _receipt(task, scene_file), batch.options.force
    if receipt is None:
        return _work(batch, task, scene_file, scene_copy, None)[0]
    recipe = digest([task.file, *gltf_files(task.file, "buffers")], shared_recipe) if task.file else ""
    with receipt.held():
        # The open scene need not be as its file is, so it is never taken for done.
        earlier = receipt.finished_outcome(recipe) if task.file and not force else None
        if earlier and receipt.output_was_edited:
            return earlier | {"status": "skipped", "notes": ["The output was changed since, and is left as it is"]}
        if earlier and _is_complete(earlier, batch, task):
            return earlier | {"status": "skipped"}
        receipt.start(force)
        try:
            outcome, reads = _work(batch, task, scene_file, scene_copy, receipt)
        except Exception:
            receipt.give_up()
            raise
        receipt.finish(recipe, reads, outcome)
    return outcome


def _is_complete(earlier: Outcome, batch: Batch, task: Task) -> bool:
    """Whether an earlier run also made the extras that this one asks for."""
    lacks_sheet = batch.options.contact_sheet and not (
        earlier.get("contact_sheet") and task.sheet and task.sheet.is_file()
    )
    lacks_quality = batch.measures and "quality" not in earlier
    return not (lacks_sheet or lacks_quality or batch.options.save_marks)


def _work(
    batch: Batch, task: Task, scene_file: Path | None, scene_copy: Path | None, receipt: Receipt | None
) -> tuple[Outcome, list[Path]]:
    """The task's outcome, and the further files that its input reads."""
    if opened := task.file or scene_copy:
        open_file(opened)
    if task.output is None:
        return {"status": "done"} | save_marks_only(batch), []
    file, missing = task.file or scene_file, missing_textures()
    reads = [*external_files(), *(side_files(task.file) if task.file else ())]
    batch.inputs.add(file, reads)
    if batch.options.contact_sheet and task.sheet:
        batch.inputs.check_writable(task.sheet)
    guard = OutputGuard(task.output, batch.inputs, receipt, None if receipt else file, batch.options.force)
    outcome = {"status": "done"} | transfer_open_scene(batch, task, guard)
    if missing:
        outcome["warnings"] = [*outcome["warnings"], f"Textures are missing: {listed(missing)}"]
    return outcome, reads


def _show(outcome: Outcome) -> None:
    if outcome["status"] == "failed":
        print(f"  failed: {outcome['error']}", file=sys.stderr, flush=True)
        return
    is_new = outcome["status"] == "done"
    lines = [f"{outcome['summary']} in {outcome['seconds']:.1f} s" if is_new else "done by an earlier run"]
    if is_new and outcome["output"]:
        lines.append(f"wrote {outcome['output']}")
    lines += [f"note: {note}" for note in outcome["notes"]]
    lines += [f"warning: {warning}" for warning in outcome["warnings"]]
    lines += [f"not transferred: {name}: {why}" for name, why in outcome.get("skipped", {}).items()]
    if outcome.get("needs_a_look"):
        lines.append(f"needs a look: {listed(outcome['needs_a_look'])}")
    print("\n".join(f"  {line}" for line in lines), flush=True)


def _conclude(options: Namespace, outcomes: Sequence[Outcome]) -> int:
    counts = Counter(outcome["status"] for outcome in outcomes)
    doubtful = sum(any(outcome.get(sign) for sign in ("needs_a_look", "warnings", "skipped")) for outcome in outcomes)
    status = FAILURE if counts["failed"] else NEEDS_A_LOOK if options.strict and doubtful else SUCCESS
    totals = {name: counts[name] for name in ("done", "skipped", "failed")}
    text = ", ".join(f"{count} {name}" for name, count in totals.items() if count)
    print(f"{counted(len(outcomes), 'target')}: {text}" + (f"; {doubtful} to look at" if doubtful else ""), flush=True)
    if options.report:
        try:
            write_json(options.report, {"version": REPORT_VERSION, **totals, "targets": outcomes})
        except OSError as error:
            print(f"error: Cannot write the report {options.report}: {error.strerror}", file=sys.stderr, flush=True)
            return FAILURE
    return status
