"""The pipeline on the open scene: read two faces, have the keys made, write them."""

from __future__ import annotations

from collections.abc import Generator

from ..pipeline import transfer
from ..pipeline.report import Report, counted
from ..solver.model.limits import check_size
from ..solver.model.result import Progress
from ..solver.model.stepping import finished
from . import checks
from .commit import commit
from .faces import key_names
from .inputs import face_objects, read_faces
from .job import Job
from .meshes import mesh_of
from .vrm_addon import fill_expressions, licence_warnings


def transfer_steps(job: Job) -> Generator[Progress, None, Report]:
    """Transfer in short steps. Only the last changes the scene, and it does all of its work or none.

    To cancel, stop asking for steps. Raises `TransferError`, or `SceneMarkError` for a mark.
    """
    sources, targets = face_objects(job)
    checks.check_editable(job.target)
    if job.keys is None:  # before reading, which takes long at such a size
        count = sum(len(mesh_of(obj).vertices) for obj in targets)
        check_size(count, len(key_names(sources)), f'"{job.target.name}"')
    source, target = read_faces(job, sources, targets)
    with checks.objects_still_there():
        solved = yield from transfer.steps(job, source, target)
        report = commit(job, solved)
    if clips := fill_expressions(targets):
        report.notes.append(f"Bound {counted(len(clips), 'expression')} of the VRM add-on, which now move the parts")
    report.warnings += licence_warnings(job.target)
    return report


def run_transfer(job: Job) -> Report:
    """Transfer, and return when done."""
    return finished(transfer_steps(job))
