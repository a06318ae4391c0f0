"""From a source and a target's meshes to keys and a report: read, find missing marks, choose the keys, solve."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from ..solver import Solver
from ..solver.model.limits import check_size
from ..solver.model.result import Motion, Progress, Result
from .built_in import built_in_face
from .instancing import instance_warnings
from .marking import check_mouth, tracing_marks, with_all_marks
from .options import Options
from .report import Report, listed, parts_by_object
from .settings import AUTOMATIC, STYLES
from .shaping.examples import Examples
from .shaping.gaze import with_gaze
from .shaping.keys import KeyPlan, NewKey, available_keys, plan_keys
from .shaping.mixing import as_platform_plays
from .shaping.styles import style_for
from .stores.faces import LoadedFace
from .stores.reading import read_face
from .stores.store import DEFAULT_SLIDERS, StoredMesh
from .typical_mixes import typical_mixes

T = TypeVar("T")
SOLVING_STARTS, SOLVING_ENDS = 0.1, 0.95  # These are fractions of the progress bar.


@dataclass(frozen=True, eq=False)
class Setup:
    """What a transfer and its review both start from: two fully marked faces, and the keys that are asked for.

    options: as given, but with an automatic gaze resolved to keys or bones.
    notes:   the automatic choices, for the report.
    is_bake: whether the source is the target, whose poses then become its keys as they are. That needs no marks.
    """

    options: Options
    target: LoadedFace
    plan: KeyPlan
    notes: list[str]
    is_bake: bool = False

    @property
    def source(self) -> LoadedFace:
        return self.plan.source


@dataclass(frozen=True, eq=False)
class Solved:
    """Keys that are yet to be written. `fixes` were edited by hand on one mesh, and the others follow them."""

    setup: Setup
    keys: dict[str, NewKey]
    report: Report
    fixes: Sequence[str]


def read_target(options: Options, source: LoadedFace, meshes: Sequence[StoredMesh]) -> LoadedFace:
    """Read a head and its parts. No key that the transfer writes is part of their shape at rest, even if it is up."""
    if source.meshes == meshes:  # Its poses are baked.
        return source
    return read_face(meshes, expressions=set(available_keys(list(source.face.keys), (), options.platforms)))


def set_up(options: Options, source: LoadedFace, target: LoadedFace, solver: Solver) -> Setup:
    """Find the marks that the faces lack, and plan the keys."""
    if target.meshes == source.meshes:
        return Setup(options, target, plan_keys(options, source, target), [], is_bake=True)
    target, meshes = with_all_marks(target, "target"), target.meshes
    check_mouth(target, solver)
    if options.gaze == AUTOMATIC:
        options = replace(options, gaze="BONES" if meshes[0].store.looks_by_bones(meshes) else "KEYS")
    source, notes = _in_style(options.settings.style, source, target, solver)
    plan = plan_keys(options, source, target)
    check_size(len(target.face.vertices), len(plan.names), f'"{target.name}"')
    return Setup(options, target, replace(plan, source=with_all_marks(plan.source, "source")), notes)


def _in_style(style: str, source: LoadedFace, target: LoadedFace, solver: Solver) -> tuple[LoadedFace, list[str]]:
    """Return the built-in face of the style that is chosen or that suits the target, and notes. Other sources stay."""
    if source.style is None:
        return source, [] if style == AUTOMATIC else [f'The style is that of the source "{source.name}"']
    if style != AUTOMATIC:
        return built_in_face(style), []
    with tracing_marks(target=target):
        style, why = style_for(solver.proportions(target.face))
    return built_in_face(style), [f"Chose the {STYLES[style].lower()} style for the target, as {why}"]


def solve_steps(setup: Setup, solver: Solver) -> Generator[Progress, None, Solved]:
    """Make the keys in short steps, and change nothing. To cancel, stop asking for steps.

    Raises `TransferError`, or `SceneMarkError` for a mark.
    """
    options, source, target, plan = setup.options, setup.source, setup.target, setup.plan
    if setup.is_bake:
        motions = {name: Motion.of(source.face.keys[name]) for name in plan.names}
        report = _start_report(setup, Result(motions, (), True, 0.0, (), (), {}))
        return Solved(setup, _new_keys(plan, motions), report, ())
    examples = Examples(options, plan, target)
    mixes, settings = typical_mixes(source.face.keys), options.settings.for_solver()
    with tracing_marks(source=source, target=target):
        solving = solver.steps(source.face, target.face, settings, examples.keys_to_solve(), mixes)
        result = yield from scaled(solving, SOLVING_STARTS, SOLVING_ENDS)
    report = _start_report(setup, result)
    examples.list_unused(report)
    motions = result.keys
    if examples:
        yield Progress(SOLVING_ENDS, "Matching the character's keys")
        motions = examples.shape(result.reshaping(), report)
    motions = with_gaze(options, plan, target, motions, result, report)
    motions = {name: as_platform_plays(options.platforms, name, one, result.parts) for name, one in motions.items()}
    yield Progress(SOLVING_ENDS, "Writing keys")
    return Solved(setup, _new_keys(plan, motions), report, examples.fixes)


def _new_keys(plan: KeyPlan, motions: Mapping[str, Motion]) -> dict[str, NewKey]:
    return {
        name: NewKey(name, motion, plan.strengths.get(name, 1.0), plan.source.slider_ranges.get(name, DEFAULT_SLIDERS))
        for name, motion in motions.items()
    }


def scaled(work: Generator[Progress, None, T], start: float, end: float) -> Generator[Progress, None, T]:
    """Run the work, and map its progress to the range from `start` to `end`."""
    while True:
        try:
            progress = next(work)
        except StopIteration as stop:
            result: T = stop.value
            return result
        yield Progress(start + (end - start) * progress.fraction, progress.stage)


def _start_report(setup: Setup, result: Result) -> Report:
    source, target, plan = setup.source, setup.target, setup.plan
    report = Report(
        setup.options,
        source.name,
        target.name,
        [piece.name for piece in source.pieces[1:]],
        [piece.name for piece in target.pieces[1:]],
        bool(result.same_topology),
        result.fit_error,
        skipped={name: why for name, why in result.skipped.items() if name in plan.names} | plan.unmixed,
        parts=parts_by_object(target, result.parts),
        style=source.style,
        warnings=list(result.warnings),
        notes=[*result.notes, *setup.notes],
    )
    report.add_detection("source", source.detected)
    report.add_detection("target", target.detected)
    if target.standing:
        report.notes.append(f"The keys fit the face as it is shaped by {listed(target.standing)}")
    report.warnings += [] if setup.is_bake else instance_warnings(target)
    report.warnings += target.meshes[0].store.licence_warnings(target.meshes)
    return report
