"""Does one target: open it, transfer, measure, write."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any

import bpy

from ..formats.atomic import Approval
from ..pipeline.marking import MarkedFace, with_all_marks
from ..pipeline.platforms import mix_recipes
from ..pipeline.report import listed
from ..scene.commit import write_found_marks
from ..scene.contact_sheet import save_contact_sheet
from ..scene.faces import ObjectPiece, key_names, read_face
from ..scene.files import save_file
from ..scene.job import Job
from ..scene.mark_files import save_marks
from ..scene.marks import clear_all_marks
from ..scene.measuring import measure_keys
from ..scene.transfer import run_transfer
from ..solver.model.errors import TransferError
from ..solver.model.settings import Settings
from .faces import FaceChoice, find_head, find_parts, named_parts, scene_meshes
from .inputs import Inputs
from .plan import Task
from .source import Source, visiting


@dataclass(frozen=True, eq=False)
class Batch:
    """What all targets share. With no `source`, each target's own scene holds the one that is named."""

    options: Namespace
    settings: Settings
    source_choice: FaceChoice
    target_choice: FaceChoice
    inputs: Inputs
    source: Source | None = None

    @property
    def measures(self) -> bool:
        return bool(self.options.report or self.options.strict)


def _matching(pattern: str, names: Sequence[str]) -> list[str]:
    found = [pattern] if pattern in names else [name for name in names if fnmatchcase(name, pattern)]
    if not found:
        raise TransferError(f'No key of the source matches "{pattern}". Its keys are {listed(names, 12)}')
    return found


def key_options(options: Namespace, source_keys: Sequence[str]) -> tuple[list[str] | None, dict[str, float]]:
    """The keys to transfer, or None for all, and their strengths."""
    recipes, unmixed = mix_recipes(options.platform or (), source_keys)
    names = [*source_keys, *recipes, *unmixed]
    strengths = {name: factor for pattern, factor in options.strength or () for name in _matching(pattern, names)}
    if not options.keys and not options.skip_keys:
        return None, strengths
    wanted, skipped = (
        {name for pattern in patterns for name in _matching(pattern, names)}
        for patterns in (options.keys or ["*"], options.skip_keys or ())
    )
    # Whoever asks for a platform wants its keys, also beside a short list of the source's.
    if wanted.isdisjoint([*recipes, *unmixed]):
        wanted.update(recipes, unmixed)
    return [name for name in names if name in wanted - skipped], strengths


def _key_count(batch: Batch, source_keys: Sequence[str]) -> int:
    """At least so many keys will be written."""
    options = batch.options
    return 0 if options.keys or options.skip_keys or not (options.output or options.in_place) else len(source_keys)


def _find_job(batch: Batch) -> tuple[Job, dict[str, MarkedFace[ObjectPiece] | None]]:
    """The faces in the open scene, and any marks that were detected to find them."""
    source_choice, target_choice = batch.source_choice, batch.target_choice
    if batch.source:
        meshes = scene_meshes()
        head, found = find_head(target_choice, meshes, _key_count(batch, list(batch.source.scene.face.keys)))
        job = Job(head, batch.source.scene, find_parts(target_choice, head, meshes))
        return job, {"source": batch.source.found, "target": found}
    source, _ = find_head(source_choice, scene_meshes(named_parts(target_choice)))
    meshes = scene_meshes([source, *named_parts(source_choice)])
    head, found = find_head(target_choice, meshes, _key_count(batch, key_names([source])))
    parts = find_parts(target_choice, head, meshes, source)
    return Job(head, source, parts, find_parts(source_choice, source, scene_meshes(parts), head)), {"target": found}


def save_marks_only(batch: Batch) -> dict[str, Any]:
    """Save the marks of the open scene's head, detecting those that it lacks."""
    job, found = _find_job(batch)
    marked = found["target"] or with_all_marks(read_face(job.target, job.target_parts), "target")
    write_found_marks(marked)
    save_marks([job.target, *job.target_parts], batch.options.save_marks)
    summary = f'Saved the marks of "{job.target.name}" to {batch.options.save_marks}'
    detected = {"target": list(marked.found)} if marked.found else {}
    return {"summary": summary, "detected": detected, "warnings": list(marked.warnings), "notes": []}


def transfer_open_scene(batch: Batch, task: Task, approve: Approval) -> dict[str, Any]:
    """Transfer in the open scene and write the task's files. Returns its entry for the report."""
    options = batch.options
    job, found = _find_job(batch)
    in_scene = [job.source, *job.source_parts] if isinstance(job.source, bpy.types.Object) else []
    source_keys = list(batch.source.scene.face.keys) if batch.source else key_names(in_scene)
    keys, strengths = key_options(options, source_keys)
    job = replace(
        job,
        settings=batch.settings,
        keys=keys,
        strengths=strengths,
        platforms=options.platform or (),
        overwrite=options.overwrite_keys,
        animation=options.animation,
        link_parts=not options.no_link_parts,
    )
    with visiting(batch.source) as guests:
        report = run_transfer(replace(job, animation_from=guests))
    for role, marked in found.items():
        if marked:
            report.add_detection(role, marked.owners, list(marked.found), marked.warnings)
    outcome = {"summary": report.summary(), **report.to_dict()}
    if batch.measures:
        quality = measure_keys(job)
        outcome["quality"] = {name: figures.to_dict() for name, figures in quality.items()}
        outcome["needs_a_look"] = [name for name, figures in quality.items() if figures.problems]
    objects = [job.target, *job.target_parts]
    if options.save_marks:
        save_marks(objects, options.save_marks)
    if options.contact_sheet and task.sheet:
        save_contact_sheet(job.target, job.target_parts, task.sheet)
        outcome["contact_sheet"] = str(task.sheet)
    if options.remove_marks:
        for obj in objects:
            clear_all_marks(obj)
    if task.output:
        outcome["notes"] = [*report.notes, *save_file(task.output, approve)]
    return outcome
