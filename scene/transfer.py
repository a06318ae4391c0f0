"""The pipeline on the open scene: its transfer, its review, and its search for characters."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cache

import bpy
import numpy as np

from ..pipeline import characters
from ..pipeline.fitting import FitReport, fit_meshes
from ..pipeline.options import Options
from ..pipeline.report import Report, counted, listed
from ..pipeline.review import measuring
from ..pipeline.stores.store import key_names
from ..pipeline.transfer import SOLVING_STARTS, Solved, read_target, set_up, solve_steps
from ..pipeline.writing import write_keys
from ..solver import Solver
from ..solver.model.errors import TransferError
from ..solver.model.limits import check_size
from ..solver.model.result import Progress
from ..solver.model.stepping import finished
from ..solver.review.mixes import MIXES, Mix
from . import checks
from .copied_animation import carry_animation
from .job import Job
from .meshes import ensure_object_mode, rest_positions
from .performances.controls.drivers import controls_of
from .performances.controls.rigging import add_controls
from .performances.layers import share_takes
from .store import SceneStore, object_mode_meshes, object_of, objects_of
from .strands import strand_warnings
from .vrm_addon import fill_expressions


@cache
def _solver() -> Solver:
    """Return the shared solver, whose cache makes a second transfer quick. The cache changes no result."""
    return Solver()


def forget() -> None:
    """Free the solver's cache of the last transfer."""
    _solver.cache_clear()


def transfer_steps(job: Job) -> Generator[Progress, None, Report]:
    """Transfer in short steps. Only the last changes the scene, and it does all of its work or none.

    To cancel, stop asking for steps. Raises `TransferError`, or `SceneMarkError` for a mark.
    """
    sources, targets = job.meshes()
    checks.check_editable(job.target)
    if job.keys is None and not job.poses:  # This comes before reading, which takes long at such a size.
        check_size(sum(mesh.vertex_count for mesh in targets), len(key_names(sources)), f'"{job.target.name}"')
    target = read_target(job, source := job.source_face(sources), targets)
    yield Progress(SOLVING_STARTS / 2, "Looking at the marks")
    with checks.objects_still_there():
        solved = yield from solve_steps(set_up(job, source, target, _solver()), _solver())
        write_to_scene(solved, objects_of(sources))
        candidates = SceneStore().meshes_among(job.candidates)
    solved.report.notes += characters.left_out_notes(candidates, [*sources, *targets])
    return solved.report


def run_transfer(job: Job) -> Report:
    """Transfer, and return when done."""
    return finished(transfer_steps(job))


def write_to_scene(solved: Solved, animated: Sequence[bpy.types.Object]) -> None:
    """Write the keys, and on request the animation of the source's objects `animated`. All is written, or nothing."""
    setup, report = solved.setup, solved.report
    targets = objects_of(setup.target.meshes)
    ensure_object_mode([*objects_of(setup.source.meshes), *targets])
    for mesh in setup.target.meshes:
        if not np.array_equal(rest_positions(object_of(mesh)), mesh.rest):
            raise TransferError(f'"{mesh.name}" was edited during the transfer, so nothing was written')
    report.warnings += [] if setup.is_bake else strand_warnings(setup.target, solved.keys.values())

    def animate(undo: ExitStack) -> None:
        as_in_source = {own: name for name, own in setup.plan.respelled.items()}
        names = {name: as_in_source.get(name, name) for name in report.keys}
        if setup.options.animation and animated and (left := carry_animation(animated, targets, names, undo)):
            report.notes.append(f"Kept the drivers or keyframes that were already on {listed(left)}")

    write_keys(solved, animate)
    if clips := _connect_new_keys(targets):
        report.notes.append(f"Bound {counted(len(clips), 'expression')} of the VRM add-on, which now move the parts")


def _connect_new_keys(face: Sequence[bpy.types.Object]) -> list[str]:
    """Let the VRM add-on's expressions, the takes and the controls play a face's new keys. Return those expressions."""
    clips = fill_expressions(face)
    share_takes(face[0], face[1:])
    if controls_of(face[0]):
        add_controls(face)
    return clips


def measure_steps(job: Job, keys: Sequence[str] | None = None, mixes: Sequence[Mix] = MIXES) -> measuring.Steps:
    """Review the job's keys, or `keys`, as they are on the target now."""
    sources, targets = job.meshes()
    target = read_target(job, source := job.source_face(sources), targets)
    setup = set_up(job if keys is None else replace(job, keys=keys), source, target, _solver())
    with checks.objects_still_there():
        return (yield from measuring.measure_steps(setup, _solver(), mixes))


def fit_to_face(head: bpy.types.Object, objects: Sequence[bpy.types.Object], options: Options) -> FitReport:
    """Give the objects the head's keys. All is written, or nothing."""
    meshes = object_mode_meshes([head, *objects])
    report = fit_meshes(meshes[0], meshes[1:], options)
    _connect_new_keys([head, *objects])
    return report


def find_heads(objects: Iterable[bpy.types.Object]) -> tuple[list[bpy.types.Object], list[str]]:
    """Return the heads among these objects, and warnings of what else may be one. Nothing is written."""
    ensure_object_mode(meshes := [obj for obj in objects if obj.type == "MESH"])
    found = characters.detect_heads(SceneStore().meshes_among(meshes))
    return objects_of(found.heads), found.warnings
