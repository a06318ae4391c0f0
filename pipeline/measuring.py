"""The review of keys as they are on a face now, whoever made them."""

from __future__ import annotations

from collections.abc import Callable, Collection, Generator, Sequence
from dataclasses import dataclass, replace

from ..solver.model.errors import TransferError
from ..solver.model.result import Motion, Progress
from ..solver.model.vocabulary import Term
from ..solver.review.mixes import MIXES, Mix
from ..solver.review.quality import Reviewer
from .faces import LoadedFace, Piece
from .keys import plan_keys
from .marking import tracing_marks, with_all_marks
from .options import Options
from .report import Quality, counted
from .spellings import ARKIT_NAMES, by_arkit_name
from .transfer import in_style, shared_solver

_LOOKS = ("eyeLookInLeft", "eyeLookOutLeft", "eyeLookInRight", "eyeLookOutRight")

ReadMotion = Callable[[str], Motion]


@dataclass(frozen=True, eq=False)
class Review:
    """What a viewer sees of a rig.

    quality:  each key, and each mix that needs a look.
    hardest:  the mixes that came nearest to a fault or went furthest past one, worst first, with their weights.
    missing:  the ARKit keys that the rig lacks.
    warnings: doubts about marks that had to be detected.
    """

    quality: dict[str, Quality]
    hardest: dict[str, dict[str, float]]
    missing: list[str]
    warnings: list[str]

    @property
    def needs_a_look(self) -> list[str]:
        return [name for name, quality in self.quality.items() if quality.problems]

    def summary(self) -> str:
        doubtful = len(self.needs_a_look)
        found = f"{doubtful} need{'s' * (doubtful == 1)} a look" if doubtful else "nothing needs a look"
        lacks = f"; lacks {counted(len(self.missing), 'ARKit key')}" if self.missing else ""
        return (
            f"Checked {counted(len(self.quality.keys() - self.hardest.keys()), 'key')} and their mixes: {found}{lacks}"
        )


Steps = Generator[Progress, None, Review]


def measure_steps(
    options: Options,
    source: LoadedFace[Piece],
    target: LoadedFace[Piece],
    present: Collection[str],
    read_motion: ReadMotion,
    mixes: Sequence[Mix] = MIXES,
) -> Steps:
    """Reviews those keys of a transfer that are `present` on the target."""
    marked = with_all_marks(target, "target")
    plan = plan_keys(options, in_style(options, source, marked.loaded)[0], target)
    keys = plan.source.face.keys
    # A key at half strength is meant to do what the source's does at half its value.
    scaled = {name: strength * keys[name] for name, strength in plan.strengths.items() if name in keys}
    source = replace(plan.source, face=replace(plan.source.face, keys={**keys, **scaled}))
    # Nor need it shut the eye or open the mouth as far as its name says.
    arkit = {name: own for name, own in by_arkit_name(present).items() if plan.strengths.get(own, 1) >= 1}
    if options.gaze == "BONES" or any(arkit.get(look) in target.moving_bones for look in _LOOKS):
        mixes = _without_gaze(mixes)
    yield Progress(0, "Looking at the face")
    source = with_all_marks(source, "source").loaded
    with tracing_marks(source=source, target=target):
        reviewer = shared_solver().reviewer(source.face, marked.loaded.face, options.settings.for_solver())
    names = [name for name in plan.names if name in present]
    return (yield from _steps(reviewer, target, names, arkit, read_motion, mixes, marked.warnings))


def check_steps(
    target: LoadedFace[Piece], present: Collection[str], read_motion: ReadMotion, mixes: Sequence[Mix] = MIXES
) -> Steps:
    """Reviews the ARKit keys among those `present` on any face, with no transfer."""
    if not (arkit := by_arkit_name(present)):
        raise TransferError(f'"{target.name}" has no ARKit keys to check, such as eyeBlinkLeft or jawOpen')
    # Apple describes the gaze keys as motion of the lids, and many rigs leave the eyeballs to their bones.
    if any(Term.EYE.is_in(bone.name) for bone in target.face.evidence.bones):
        mixes = _without_gaze(mixes)
    yield Progress(0, "Looking at the face")
    marked = with_all_marks(target, "target")
    with tracing_marks(target=target):
        reviewer = Reviewer.of(marked.loaded.face)
    names = [name for name in present if name in arkit.values()]
    return (yield from _steps(reviewer, target, names, arkit, read_motion, mixes, marked.warnings))


def _without_gaze(mixes: Sequence[Mix]) -> list[Mix]:
    """The same mixes, with the eyeballs not expected to turn."""
    return [replace(mix, looks_aside=False) for mix in mixes]


def _steps(
    reviewer: Reviewer,
    target: LoadedFace[Piece],
    names: Sequence[str],
    arkit: dict[str, str],
    read_motion: ReadMotion,
    mixes: Sequence[Mix],
    warnings: Sequence[str],
) -> Steps:
    found, hardest = yield from reviewer.steps(read_motion, names, arkit, mixes)
    quality = {
        name: Quality(
            q.lid_gap, q.eye_showing, q.lip_error, q.folds, q.problems, target.by_object(q.trouble), q.weights
        )
        for name, q in found.items()
    }
    return Review(quality, hardest, [name for name in ARKIT_NAMES if name not in arkit], list(warnings))
