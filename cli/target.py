"""Does one opened target: transfer, review, animate, write."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic

from ..formats.atomic import Approval
from ..formats.mark_files import write_mark_file
from ..pipeline.marking import MarkedFace, with_all_marks
from ..pipeline.topology import describe_marks
from ..solver.model.errors import TransferError
from .batch import Batch
from .faces import find_heads, find_parts, meshes_but, named_parts, only_head
from .host import Host
from .keys import key_options
from .opened import Mesh, Opened, Source, Work
from .opening import open_sealed_head
from .plan import Task
from .reviewing import check, measure, save_sheet
from .showing import Outcome, with_progress


def _key_count(batch: Batch, source_keys: Sequence[str]) -> int:
    """At least so many keys will be written."""
    options = batch.options
    return (
        0
        if options.keys or options.skip_keys or options.check or not (options.output or options.in_place)
        else len(source_keys)
    )


@dataclass(frozen=True, eq=False)
class _Character(Generic[Mesh]):
    """The faces of one transfer, and by role any marks that were detected to find them."""

    work: Work[Mesh]
    found: dict[str, MarkedFace[Any] | None]


def _source_keys(opened: Opened[Mesh], source: Source | Sequence[Mesh]) -> list[str]:
    return list(source.face.face.keys) if isinstance(source, Source) else opened.key_names(source)


def _find_characters(batch: Batch, opened: Opened[Mesh]) -> tuple[list[_Character[Mesh]], list[str]]:
    """Those in the file, and warnings of what else may be one."""
    source_choice, target_choice = batch.source_choice, batch.target_choice
    sources: list[Mesh] = []
    if not batch.source:
        cast = find_heads(opened, source_choice, meshes_but(opened, named_parts(opened, target_choice)))
        sources = [only_head(opened, source_choice, cast)[0]]
    meshes = meshes_but(opened, [*sources, *named_parts(opened, source_choice)] if sources else ())
    cast = find_heads(opened, target_choice, meshes, _key_count(batch, _source_keys(opened, batch.source or sources)))
    heads = [head for head, _ in cast.heads]
    # Of marked heads, one with keys beside one without may be meant as the source.
    may_hold_source = (
        not sources
        and not batch.options.check
        and len({bool(opened.key_names([head])) for head, found in cast.heads if not found}) > 1
    )
    if may_hold_source or target_choice.parts is not None or batch.options.save_marks:
        only_head(opened, target_choice, cast)
    characters = []
    for head, found in cast.heads:
        rivals = [*sources, *(other for other in heads if other != head)]
        parts = find_parts(opened, target_choice, head, [mesh for mesh in meshes if mesh not in rivals], *rivals)
        source: Source | list[Mesh] = batch.source or [
            *sources,
            *find_parts(opened, source_choice, sources[0], meshes_but(opened, [*heads, *parts]), *heads),
        ]
        work = Work(targets=[head, *parts], source=source)
        characters.append(_Character(work, {"source": batch.source.found if batch.source else None, "target": found}))
    return characters, cast.warnings


def _save_marks(batch: Batch, opened: Opened[Mesh], meshes: Sequence[Mesh]) -> None:
    marked = [(opened.topology(mesh), marks) for mesh in meshes if (marks := opened.marks(mesh))]
    saved = [describe_marks(*pair) for pair in marked]
    write_mark_file(batch.options.save_marks, saved, opened.outlines(meshes[0]), batch.options.force)


def save_marks_only(batch: Batch, opened: Opened[Mesh]) -> Outcome:
    """Save the marks of the file's head, detecting those that it lacks."""
    notes = open_sealed_head(batch, opened)
    (character,), _ = _find_characters(batch, opened)
    work, found = character.work, character.found
    marked = found["target"] or with_all_marks(opened.read_face(work.targets), "target")
    opened.keep_found_marks(marked)
    _save_marks(batch, opened, work.targets)
    summary = f'Saved the marks of "{opened.topology(work.targets[0]).name}" to {batch.options.save_marks}'
    detected = {"target": list(marked.found)} if marked.found else {}
    return {"summary": summary, "detected": detected, "warnings": list(marked.warnings), "notes": notes}


def _with_options(batch: Batch, opened: Opened[Mesh], work: Work[Mesh]) -> Work[Mesh]:
    options = batch.options
    keys, strengths = key_options(options, _source_keys(opened, work.source))
    return replace(
        work,
        settings=batch.settings,
        keys=keys,
        strengths=strengths,
        platforms=options.platform or (),
        overwrite=options.overwrite_keys,
        gaze=options.gaze or opened.gaze(),
        own_keys=dict(options.own_keys or ()),
        animation=options.animation,
        link_parts=not options.no_link_parts,
        correctives=options.correctives,
    )


def _transfer(batch: Batch, opened: Opened[Mesh], character: _Character[Mesh]) -> Outcome:
    work = _with_options(batch, opened, character.work)
    report = with_progress(opened.transfer(work))
    for role, marked in character.found.items():
        if marked:
            report.add_detection(role, marked.owners, list(marked.found), marked.warnings)
    outcome = {"summary": report.summary(), **report.to_dict()}
    return outcome | (measure(batch, opened, work) if batch.measures else {})


def _do(
    batch: Batch, task: Task, opened: Opened[Mesh], host: Host, character: _Character[Mesh], number: int
) -> Outcome:
    """All that is asked for one character, but for writing the file."""
    options, targets = batch.options, character.work.targets
    outcome = (
        check(batch, opened, targets, character.found["target"])
        if options.check
        else _transfer(batch, opened, character)
    )
    if options.save_marks:
        _save_marks(batch, opened, targets)
    if options.contact_sheet and (sheet := task.sheet_of(number)):
        save_sheet(batch, opened, targets, host, sheet)
        outcome["contact_sheet"] = str(sheet)
    if batch.take and task.output:
        added = opened.add_take(targets, batch.take)
        outcome["take"] = added.action
        outcome["warnings"] = [*outcome["warnings"], *added.warnings]
        outcome["notes"] = [*outcome["notes"], *added.notes]
    if options.remove_marks and task.output:
        for mesh in targets:
            opened.set_marks(mesh, {})
    return outcome


def check_only(batch: Batch, task: Task, opened: Opened[Mesh], host: Host) -> Outcome:
    """Review each character, and write nothing."""
    characters, warnings = _find_characters(batch, opened)
    return _joined([_do(batch, task, opened, host, one, 1) for one in characters], warnings, ())


def transfer_to(batch: Batch, task: Task, opened: Opened[Mesh], host: Host, approve: Approval) -> Outcome:
    """Transfer to each character, or check it, and write the task's files. Returns its entry for the report."""
    notes = open_sealed_head(batch, opened)
    characters, warnings = _find_characters(batch, opened)
    if batch.options.join_parts and len(characters) > 1:
        raise TransferError(
            f"--join-parts takes one character, and there are {len(characters)}. Name one with --target"
        )
    targets = [mesh for one in characters for mesh in one.work.targets]
    sources = [mesh for one in characters if not isinstance(one.work.source, Source) for mesh in one.work.source]
    notes += opened.left_out_notes([*targets, *sources])
    outcomes = [_do(batch, task, opened, host, one, number) for number, one in enumerate(characters, 1)]
    if task.output:
        notes += opened.save(targets, task.output, approve)
    return _joined(outcomes, warnings, notes)


def _joined(outcomes: Sequence[Outcome], warnings: Sequence[str], notes: Sequence[str]) -> Outcome:
    """The first character's outcome with what all have to say, and the further ones' under `other_characters`."""
    first, *others = outcomes
    joined = first | {"summary": ". ".join(outcome["summary"] for outcome in outcomes)}
    for field, more in (("warnings", warnings), ("notes", notes), ("needs_a_look", ())):
        if field in first:
            joined[field] = list(dict.fromkeys([*(text for outcome in outcomes for text in outcome[field]), *more]))
    return joined | ({"other_characters": others} if others else {})
