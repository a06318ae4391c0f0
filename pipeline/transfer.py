"""From two faces to keys and a report: choose the keys, find missing marks, solve."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Generic, TypeVar

from ..solver import Solver
from ..solver.model.limits import check_size
from ..solver.model.result import Progress, Result
from .built_in import built_in_face
from .examples import Examples
from .faces import AnyPiece, LoadedFace, Piece
from .gaze import with_gaze
from .keys import DEFAULT_SLIDERS, NewKey, plan_keys
from .marking import MarkedFace, tracing_marks, with_all_marks
from .mixing import as_platform_plays
from .options import Options
from .report import Report, listed, parts_by_object
from .settings import AUTOMATIC, STYLES
from .styles import style_for
from .typical_mixes import typical_mixes

T = TypeVar("T")
SOLVING_STARTS, SOLVING_ENDS = 0.1, 0.95  # of the progress bar


@dataclass(frozen=True, eq=False)
class Solved(Generic[AnyPiece]):
    """Keys that are yet to be written. Their writer enters `keys`, `created`, `refreshed` and `kept` in the report."""

    source: MarkedFace[AnyPiece]
    target: MarkedFace[AnyPiece]
    keys: dict[str, NewKey]
    report: Report
    respelled: dict[str, str]  # as in `KeyPlan`
    fixes: Sequence[str]  # keys that were fixed by hand on one object, and in which the others go along


@cache
def shared_solver() -> Solver:
    """It remembers the last faces by their content, which is what makes a second run quick."""
    return Solver()


def forget() -> None:
    """Free what is remembered from the last transfer."""
    shared_solver.cache_clear()


def steps(
    options: Options, source: LoadedFace[AnyPiece], target: LoadedFace[AnyPiece]
) -> Generator[Progress, None, Solved[AnyPiece]]:
    """Make the keys in short steps. To cancel, stop asking for steps.

    Raises `TransferError`, or `SceneMarkError` for a mark.
    """
    yield Progress(SOLVING_STARTS / 2, "Looking at the marks")
    marked_target = with_all_marks(target, "target")
    target = marked_target.loaded
    source, style_notes = in_style(options, source, target)
    plan = plan_keys(options, source, target)
    check_size(len(target.face.vertices), len(plan.names), f'"{target.name}"')
    marked = {"source": with_all_marks(plan.source, "source"), "target": marked_target}
    source, examples = marked["source"].loaded, Examples(options, plan, target)
    mixes, settings = typical_mixes(source.face.keys), options.settings.for_solver()
    with tracing_marks(source=source, target=target):
        solving = shared_solver().steps(source.face, target.face, settings, examples.keys_to_solve(), mixes)
        result = yield from scaled(solving, SOLVING_STARTS, SOLVING_ENDS)
    report = _start_report(options, source, target, result)
    report.style = source.style
    report.notes += style_notes
    report.skipped = {name: why for name, why in report.skipped.items() if name in plan.names}
    report.skipped |= plan.unmixed
    for role, face in marked.items():
        report.add_detection(role, face.owners, list(face.found), face.warnings)
    if target.standing:
        report.notes.append(f"The keys fit the face as it is shaped by {listed(target.standing)}")
    examples.list_unused(report)
    motions = result.keys
    if examples:
        yield Progress(SOLVING_ENDS, "Matching the character's keys")
        motions = examples.shape(result.reshaping(), report)
    motions = with_gaze(options, plan, target, motions, result, report)
    motions = {name: as_platform_plays(options.platforms, name, one, result.parts) for name, one in motions.items()}
    keys = {
        name: NewKey(name, motion, plan.strengths.get(name, 1.0), source.slider_ranges.get(name, DEFAULT_SLIDERS))
        for name, motion in motions.items()
    }
    yield Progress(SOLVING_ENDS, "Writing keys")
    return Solved(marked["source"], marked["target"], keys, report, plan.respelled, examples.fixes)


def in_style(
    options: Options, source: LoadedFace[AnyPiece], target: LoadedFace[Piece]
) -> tuple[LoadedFace[AnyPiece], list[str]]:
    """The built-in face of the style that is chosen or suits the marked target, and notes. Other sources stay."""
    style = options.settings.style
    if source.style is None:
        return source, [] if style == AUTOMATIC else [f'The style is that of the source "{source.name}"']
    if style != AUTOMATIC:
        return built_in_face(style), []
    with tracing_marks(target=target):
        style, why = style_for(shared_solver().proportions(target.face))
    return built_in_face(style), [f"Chose the {STYLES[style].lower()} style for the target, as {why}"]


def scaled(work: Generator[Progress, None, T], start: float, end: float) -> Generator[Progress, None, T]:
    """The work, as this stretch of a longer progress bar."""
    while True:
        try:
            progress = next(work)
        except StopIteration as stop:
            result: T = stop.value
            return result
        yield Progress(start + (end - start) * progress.fraction, progress.stage)


def _start_report(options: Options, source: LoadedFace[Piece], target: LoadedFace[Piece], result: Result) -> Report:
    return Report(
        options,
        source.name,
        target.name,
        [piece.name for piece in source.pieces[1:]],
        [piece.name for piece in target.pieces[1:]],
        bool(result.same_topology),
        result.fit_error,
        skipped=dict(result.skipped),
        parts=parts_by_object(target, result.parts),
        warnings=list(result.warnings),
        notes=list(result.notes),
    )
