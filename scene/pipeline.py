"""The one path from a job to keys on the mesh: read two faces, solve, write."""

from __future__ import annotations

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

from ..solver import Solver
from ..solver.model.limits import MAX_KEYS, check_size
from ..solver.model.result import Progress
from ..solver.model.stepping import finished
from . import checks
from .commit import commit
from .faces import key_names, read_face, read_motion
from .inputs import chosen_keys, face_objects, read_source, tracing_marks, with_all_marks
from .job import Job
from .meshes import mesh_of
from .report import Quality, Report

SOLVING_STARTS, SOLVING_ENDS = 0.1, 0.95

# It remembers the last faces by their content, which is what makes a second run quick.
_solver = Solver()


def forget() -> None:
    """Free what is remembered from the last transfer."""
    global _solver
    _solver = Solver()


def steps(job: Job) -> Generator[Progress, None, Report]:
    """Transfer in short steps. Only the last changes the scene, and it does all of its work or none.

    To cancel, stop asking for steps. Raises `TransferError`, or `SceneMarkError` for a mark.
    """
    sources, targets = face_objects(job)
    checks.check_editable(job.target)
    scene_source, unmixed = read_source(job, sources)
    names = chosen_keys(job, scene_source, unmixed)
    check_size(sum(len(mesh_of(obj).vertices) for obj in targets), len(names), f'"{job.target.name}"')
    scene_target = read_face(targets[0], targets[1:])
    with checks.objects_still_there():
        yield Progress(SOLVING_STARTS / 2, "Looking at the marks")
        source, target = with_all_marks(scene_source, "source"), with_all_marks(scene_target, "target")
        with tracing_marks(source=source.scene, target=target.scene):
            solving = _solver.steps(source.scene.face, target.scene.face, job.settings, names)
            while True:
                try:
                    progress = next(solving)
                except StopIteration as stop:
                    result = stop.value
                    break
                yield Progress(SOLVING_STARTS + (SOLVING_ENDS - SOLVING_STARTS) * progress.fraction, progress.stage)
        yield Progress(SOLVING_ENDS, "Writing keys")
        report = commit(job, source, target, result)
    report.skipped |= {name: why for name, why in unmixed.items() if job.keys is None or name in job.keys}
    return report


def run(job: Job) -> Report:
    """Transfer, and return when done."""
    return finished(steps(job))


def measure_steps(job: Job, keys: Sequence[str] | None = None, at_once: int = 8) -> Iterator[tuple[str, Quality]]:
    """The quality of the job's keys, or of `keys`, one by one and as they are on the target now, hand fixes too.

    The solver looks over both faces again for each `at_once` keys, so shorter steps take longer in all.
    """
    sources, targets = face_objects(job)
    scene_source, unmixed = read_source(job, sources)
    wanted = chosen_keys(job if keys is None else replace(job, keys=keys), scene_source, unmixed)
    source = with_all_marks(scene_source, "source").scene
    target = with_all_marks(read_face(targets[0], targets[1:]), "target").scene
    present = set(key_names(targets))
    with checks.objects_still_there(), tracing_marks(source=source, target=target):
        names = [name for name in wanted if name in present]
        for start in range(0, len(names), at_once):
            motions = {name: read_motion(target, name) for name in names[start : start + at_once]}
            for name, q in _solver.measure(source.face, target.face, motions, job.settings).items():
                trouble = target.by_object(q.trouble)
                yield name, Quality(q.lid_gap, q.eye_showing, q.lip_error, q.folds, q.problems, trouble)


def measure(job: Job, keys: Sequence[str] | None = None) -> dict[str, Quality]:
    """All of `measure_steps` at once."""
    return dict(measure_steps(job, keys, at_once=MAX_KEYS))
