"""Transfers, reviews, animates and writes one opened target. The review is imported only if it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from ..formats.atomic import Approval
from ..formats.mark_files import write_mark_file
from ..pipeline.characters import left_out_notes
from ..pipeline.marking import store_detected_marks, with_all_marks
from ..pipeline.performances.takes import review_mixes
from ..pipeline.report import quoted
from ..pipeline.stores.faces import Detected, LoadedFace
from ..pipeline.stores.reading import check_apart, read_face, read_source
from ..pipeline.stores.store import StoredMesh
from ..pipeline.topology import describe_marks
from ..pipeline.transfer import read_target, set_up, solve_steps
from ..solver.model.errors import TransferError
from .batch import Batch
from .combinations import bakes_poses
from .faces import detected_on, find_heads, find_parts, meshes_but, named_parts, only_head
from .host import Host
from .keys import transfer_options
from .opened import Opened, Source
from .opening import open_sealed_head
from .plan import Task
from .showing import Outcome, with_progress
from .takes import lines_of


@dataclass(frozen=True, eq=False)
class _FoundCharacter:
    """A head and its parts, the marks that were `detected` to find it, and its source."""

    meshes: list[StoredMesh]
    detected: Detected
    source: Source

    def marked_face(self) -> LoadedFace:
        return with_all_marks(replace(read_face(self.meshes), detected=self.detected), "target")


def _least_keys(batch: Batch, source_keys: int) -> int:
    """Return a lower bound on the number of keys that will be written, for the check of size."""
    options = batch.options
    writes_all = (options.output or options.in_place) and not (options.keys or options.skip_keys or options.check)
    return source_keys if writes_all else 0


def _find_characters(batch: Batch, opened: Opened) -> tuple[list[_FoundCharacter], list[str]]:
    """Return the characters in the file, and warnings of what else may be one."""
    source_choice, choice = batch.source_choice, batch.target_choice
    if bakes_poses(batch.options):
        head = opened.find(batch.options.target)
        face = [head, *find_parts(opened, choice, head, opened.meshes())]
        return [_FoundCharacter(face, Detected(), Source(read_source(face, poses=True)))], []
    sources: list[StoredMesh] = []
    if not batch.source:
        sources = list(find_heads(opened, source_choice, meshes_but(opened, named_parts(opened, choice))).heads)
    meshes = meshes_but(opened, [*sources, *named_parts(opened, source_choice)] if sources else ())
    key_count = len(batch.source.face.face.keys if batch.source else sources[0].key_names())
    found = find_heads(opened, choice, meshes, _least_keys(batch, key_count))
    # If one marked head has keys and another has none, the first may be meant as the source.
    have_keys = {bool(head.key_names()) for head, searched in found.heads.items() if not searched}
    may_hold_source = not sources and not batch.options.check and len(have_keys) > 1
    if may_hold_source or choice.parts is not None or batch.options.save_marks:
        only_head(choice, found)
    characters = []
    for head in found.heads:
        others = [*sources, *(other for other in found.heads if other is not head)]
        face = [head, *find_parts(opened, choice, head, [mesh for mesh in meshes if mesh not in others], *others)]
        source = batch.source or _source_in_file(batch, opened, sources[0], face, list(found.heads))
        characters.append(_FoundCharacter(face, detected_on(found, head), source))
    if not choice.head and (elsewhere := opened.in_other_scenes()):
        found.warnings.append(f"Only the file's main scene was searched. Left out in others: {quoted(elsewhere)}")
    return characters, found.warnings


def _source_in_file(
    batch: Batch, opened: Opened, head: StoredMesh, target: Sequence[StoredMesh], others: Sequence[StoredMesh]
) -> Source:
    meshes = [head, *find_parts(opened, batch.source_choice, head, meshes_but(opened, [*others, *target]), *others)]
    check_apart(meshes, target)
    return Source(
        read_source(meshes, batch.options.poses), opened.read_clips(meshes) if batch.options.animation else ()
    )


def _save_marks(batch: Batch, opened: Opened, meshes: Sequence[StoredMesh]) -> None:
    write_mark_file(batch.options.save_marks, describe_marks(meshes), opened.outlines(meshes[0]), batch.options.force)


def save_marks_only(batch: Batch, opened: Opened) -> Outcome:
    """Save the marks of the file's head, detecting those that it lacks."""
    notes = open_sealed_head(batch, opened)
    (character,), _ = _find_characters(batch, opened)
    store_detected_marks(face := character.marked_face(), ExitStack())
    _save_marks(batch, opened, character.meshes)
    summary = f'Saved the marks of "{face.name}" to {batch.options.save_marks}'
    detected = {"target": list(face.detected.marks)} if face.detected.marks else {}
    return {"summary": summary, "detected": detected, "warnings": list(face.detected.warnings), "notes": notes}


def _transfer(batch: Batch, opened: Opened, host: Host, character: _FoundCharacter) -> tuple[Outcome, LoadedFace]:
    source = character.source
    options = transfer_options(batch.options, batch.settings, list(source.face.face.keys))
    target = replace(read_target(options, source.face, character.meshes), detected=character.detected)
    setup = set_up(options, source.face, target, host.solver)
    solved = with_progress(solve_steps(setup, host.solver))
    opened.write(solved, source)
    outcome = {"summary": solved.report.summary(), **solved.report.to_dict()}
    if batch.measures:
        from ..pipeline.review.measuring import measure_steps

        outcome |= with_progress(measure_steps(setup, host.solver, review_mixes(batch.take))).to_dict()
    return outcome, setup.target


def _check(batch: Batch, character: _FoundCharacter) -> tuple[Outcome, LoadedFace]:
    """Review the ARKit keys that the character came with."""
    from ..pipeline.review.measuring import arkit_keys, check_steps

    arkit_keys(character.meshes)
    face = character.marked_face()
    review = with_progress(check_steps(face, review_mixes(batch.take)))
    names = {"target": face.name, "target_parts": [piece.name for piece in face.pieces[1:]]}
    said = {"summary": review.summary(), "missing": review.missing, "warnings": review.warnings, "notes": []}
    return said | names | review.to_dict(), face


def _save_sheet(batch: Batch, face: LoadedFace, host: Host, path: Path) -> None:
    from ..formats.pictures import save_png
    from ..pipeline.review.contact_sheet import contact_sheet

    batch.inputs.check_writable(path)
    save_png(contact_sheet(face, host.lettering, mixes=review_mixes(batch.take)), path, batch.options.force)


def _process(batch: Batch, task: Task, opened: Opened, host: Host, character: _FoundCharacter, number: int) -> Outcome:
    """Do all that is asked for one character, except for writing the file."""
    options, meshes = batch.options, character.meshes
    outcome, face = _check(batch, character) if options.check else _transfer(batch, opened, host, character)
    if options.save_marks:
        _save_marks(batch, opened, meshes)
    if options.contact_sheet and (sheet := task.sheet_of(number)):
        _save_sheet(batch, face, host, sheet)
        outcome["contact_sheet"] = str(sheet)
    for take in batch.takes if task.output else ():
        added = opened.add_take(meshes, take)
        outcome["take"], outcome["takes"] = added.action, [*outcome.get("takes", ()), added.action]
        outcome["warnings"] = [*outcome["warnings"], *added.warnings]
        outcome["notes"] = list(dict.fromkeys([*outcome["notes"], *added.notes]))
    if options.speech and task.output:
        opened.add_sound(lines_of(options)[-1].sound)  # The last line is the one that is left playing.
    if options.remove_marks and task.output:
        for mesh in meshes:
            mesh.replace_marks({})
    return outcome


def _fit(batch: Batch, opened: Opened, output: Path, approve: Approval) -> Outcome:
    """Fit the named meshes to the head, which is the mesh with the most keys unless it is named too."""
    meshes = [opened.find(name) for name in batch.options.fit_meshes]
    others = [opened.find(batch.options.target)] if batch.options.target else opened.in_use(meshes_but(opened, meshes))
    most = max((len(mesh.key_names()) for mesh in others), default=0)
    heads = [mesh for mesh in others if len(mesh.key_names()) == most]
    if len(heads) != 1:
        which = f"{quoted(mesh.name for mesh in heads)} have as many keys" if most else "No other mesh has shape keys"
        raise TransferError(f"{which}. Name the head with --target")
    report = opened.fit(heads[0], meshes, transfer_options(batch.options, batch.settings, ()))
    notes = report.notes + opened.save([*heads, *meshes], output, approve)
    return {"summary": report.summary(), **report.to_dict(), "notes": notes}


def check_only(batch: Batch, task: Task, opened: Opened, host: Host) -> Outcome:
    """Review each character, and write nothing."""
    characters, warnings = _find_characters(batch, opened)
    return _joined([_process(batch, task, opened, host, one, 1) for one in characters], warnings, ())


def transfer_to(batch: Batch, task: Task, opened: Opened, host: Host, approve: Approval) -> Outcome:
    """Transfer to each character, or check it, and write the task's files. Return its entry for the report."""
    if batch.options.fit_meshes and task.output:
        return _fit(batch, opened, task.output, approve)
    notes = open_sealed_head(batch, opened)
    characters, warnings = _find_characters(batch, opened)
    if batch.options.join_parts and len(characters) > 1:
        raise TransferError(
            f"--join-parts takes one character, and there are {len(characters)}. Name one with --target"
        )
    targets = [mesh for one in characters for mesh in one.meshes]
    sources = [mesh for one in characters for mesh in one.source.face.meshes]
    notes += left_out_notes(opened.in_use(opened.meshes()), [*targets, *sources])
    outcomes = [_process(batch, task, opened, host, one, number) for number, one in enumerate(characters, 1)]
    if task.output:
        notes += opened.save(targets, task.output, approve)
    return _joined(outcomes, warnings, notes)


def _joined(outcomes: Sequence[Outcome], warnings: Sequence[str], notes: Sequence[str]) -> Outcome:
    """Return the first character's outcome with everyone's messages, and the other outcomes in `other_characters`."""
    first, *others = outcomes
    joined = first | {"summary": ". ".join(outcome["summary"] for outcome in outcomes)}
    for field, more in (("warnings", warnings), ("notes", notes), ("needs_a_look", ())):
        if field in first:
            joined[field] = list(dict.fromkeys([*(text for outcome in outcomes for text in outcome[field]), *more]))
    return joined | ({"other_characters": others} if others else {})
