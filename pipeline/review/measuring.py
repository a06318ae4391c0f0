"""Reviews the keys that a face has now, whoever made them."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from ...solver import Solver
from ...solver.model.errors import TransferError
from ...solver.model.result import Progress
from ...solver.model.vocabulary import Term
from ...solver.review.mixes import MIXES, Mix
from ...solver.review.quality import Reviewer
from ..marking import tracing_marks, with_all_marks
from ..names.spellings import ARKIT_NAMES, by_arkit_name
from ..report import Quality, counted
from ..stores.faces import LoadedFace
from ..stores.store import StoredMesh, key_names
from ..transfer import Setup

_LOOKS = ("eyeLookInLeft", "eyeLookOutLeft", "eyeLookInRight", "eyeLookOutRight")


@dataclass(frozen=True, eq=False)
class Review:
    """The result of reviewing a rig.

    quality:  each key, and each mix that needs a look.
    hardest:  the mixes that scored worst, in that order, with their weights.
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

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that it adds to a batch's report."""
        return {"quality": {name: q.to_dict() for name, q in self.quality.items()}, "needs_a_look": self.needs_a_look}

    def summary(self) -> str:
        doubtful = len(self.needs_a_look)
        found = f"{doubtful} need{'s' * (doubtful == 1)} a look" if doubtful else "nothing needs a look"
        lacks = f"; lacks {counted(len(self.missing), 'ARKit key')}" if self.missing else ""
        keys = self.quality.keys() - self.hardest.keys()
        return f"Checked {counted(len(keys), 'key')} and their mixes: {found}{lacks}"


Steps = Generator[Progress, None, Review]


def measure_steps(setup: Setup, solver: Solver, mixes: Sequence[Mix] = MIXES) -> Steps:
    """Review those keys of a transfer that the target has."""
    yield Progress(0, "Looking at the face")
    options, plan, target = setup.options, setup.plan, with_all_marks(setup.target, "target")
    source = setup.source
    if setup.is_bake:  # A bake found no marks, so its source takes the target's.
        source = replace(source, face=replace(target.face, keys=source.face.keys))
    keys, present = source.face.keys, target.key_names()
    # A key at half strength is meant to do what the source's does at half its value.
    scaled = {name: strength * keys[name] for name, strength in plan.strengths.items() if name in keys}
    # A weakened key need not shut the eye or open the mouth fully, so it is not checked by its ARKit name.
    arkit = {name: own for name, own in by_arkit_name(present).items() if plan.strengths.get(own, 1) >= 1}
    if options.gaze == "BONES" or any(arkit.get(look) in target.moving_bones for look in _LOOKS):
        mixes = _without_gaze(mixes)
    with tracing_marks(source=source, target=target):
        reference = replace(source.face, keys={**keys, **scaled})
        reviewer = solver.reviewer(reference, target.face, options.settings.for_solver())
    return (yield from _steps(reviewer, target, [name for name in plan.names if name in present], arkit, mixes))


def arkit_keys(meshes: Sequence[StoredMesh]) -> dict[str, str]:
    """Return a face's key for each ARKit name, or refuse one that has none."""
    if not (arkit := by_arkit_name(key_names(meshes))):
        raise TransferError(f'"{meshes[0].name}" has no ARKit keys to check, such as eyeBlinkLeft or jawOpen')
    return arkit


def check_steps(target: LoadedFace, mixes: Sequence[Mix] = MIXES) -> Steps:
    """Review the ARKit keys of any face, with no transfer."""
    arkit, present = arkit_keys(target.meshes), target.key_names()
    yield Progress(0, "Looking at the face")
    target = with_all_marks(target, "target")
    # Apple describes the gaze keys as motion of the lids, and many rigs leave the eyeballs to their bones.
    if any(Term.EYE.is_in(bone.name) for bone in target.face.evidence.bones):
        mixes = _without_gaze(mixes)
    with tracing_marks(target=target):
        reviewer = Reviewer.of(target.face)
    return (yield from _steps(reviewer, target, [name for name in present if name in arkit.values()], arkit, mixes))


def _without_gaze(mixes: Sequence[Mix]) -> list[Mix]:
    """Return the mixes without the expectation that the eyeballs turn."""
    return [replace(mix, looks_aside=False) for mix in mixes]


def _steps(
    reviewer: Reviewer, target: LoadedFace, names: Sequence[str], arkit: dict[str, str], mixes: Sequence[Mix]
) -> Steps:
    found, hardest = yield from reviewer.steps(target.motion, names, arkit, mixes)
    quality = {
        name: Quality(
            q.lid_gap, q.eye_showing, q.lip_error, q.folds, q.problems, target.by_object(q.trouble), q.weights
        )
        for name, q in found.items()
    }
    return Review(quality, hardest, [name for name in ARKIT_NAMES if name not in arkit], list(target.detected.warnings))
