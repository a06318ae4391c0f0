"""Sees to it that one thing turns the eyeballs: the keys, even where the source's do not, or else bones."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..solver import Solver
from ..solver.geometry.rigid import Rigid
from ..solver.geometry.vectors import length, mask_of
from ..solver.model.arrays import Floats
from ..solver.model.face import Face
from ..solver.model.names import SIDES, Role, lids
from ..solver.model.result import Motion, Part
from .built_in import built_in_face
from .faces import LoadedFace, Piece
from .keys import KeyPlan
from .options import Options
from .report import Report, listed, quoted
from .spellings import arkit_name

# An eyeball turns, rather than dilating its pupil, if a rigid motion leaves less than this share unexplained.
_UNLIKE_A_TURN = 0.5
# An eye bone has more than this share of its weight on eyeballs.
_ON_EYEBALLS = 0.8


def with_gaze(
    options: Options,
    plan: KeyPlan[Piece],
    target: LoadedFace[Piece],
    keys: Mapping[str, Motion],
    parts: Iterable[Part],
    report: Report,
    solver: Solver,
) -> dict[str, Motion]:
    """The solved `keys` with their eyeballs turned or held. What was decided is entered in the report."""
    keys, face = dict(keys), target.face
    eyeballs = [part.vertices for part in parts if part.role is Role.EYEBALL]
    on_eyeball = mask_of(np.concatenate([np.zeros(0, int), *eyeballs]), len(face.vertices))
    by_bones = set(keys) if options.gaze == "BONES" else set(target.moving_bones).intersection(keys)
    looks = {name: look for name in keys if name not in by_bones and (look := _look_of(name, plan))}
    still = {name: look for name, look in looks.items() if not on_eyeball[keys[name].vertices].any()}
    if eyeballs and still and plan.source.style is None and (turns := _built_in_turns(still, face, solver)):
        keys |= {name: Motion.sum([keys[name], turn]) for name, turn in turns.items()}
        report.notes.append(f"The source's eyeballs do not turn, so the built-in face's gave {listed(list(turns))}")
    held = [name for name in keys if name in by_bones and _turns_eyes(keys[name], face, on_eyeball)]
    keys |= {name: _only(keys[name], ~on_eyeball) for name in held}
    if held:
        report.notes.append(f"Bones turn the eyes, so these keys move only the lids: {listed(held)}")
    if any(on_eyeball[keys[name].vertices].any() for name in looks) and (bones := _eye_bones(face, on_eyeball)):
        report.notes.append(f"The gaze keys turn the eyes. To do that with {quoted(bones)} instead, set Gaze to Bones")
    if doubled := [
        name for name in target.moving_bones if name in keys and name not in held and not _look_of(name, plan)
    ]:
        report.notes.append(f"The target's sliders also move bones, whose motion adds to the keys: {listed(doubled)}")
    return keys


def _look_of(name: str, plan: KeyPlan[Piece]) -> dict[str, float]:
    """Return the weights of ARKit's gaze keys in a key, at the strengths that the source's keys were scaled to."""
    recipe = plan.at_strength(name) if name in plan.recipes else {name: 1.0}
    weights = {arkit_name(key) or "": weight * plan.regional.get(key, 1) for key, weight in recipe.items()}
    return {arkit: weight for arkit, weight in weights.items() if arkit.startswith("eyeLook")}


def _built_in_turns(looks: Mapping[str, Mapping[str, float]], target: Face, solver: Solver) -> dict[str, Motion]:
    face = built_in_face().face
    keys = {name: np.sum([w * face.keys[key] for key, w in look.items()], axis=0) for name, look in looks.items()}
    turns = solver.eye_turns(replace(face, keys=keys), target)
    free = np.ones(len(target.vertices), np.float32) - (0 if target.protect is None else target.protect)
    turns = {name: replace(turn, offsets=turn.offsets * free[turn.vertices, None]) for name, turn in turns.items()}
    return {name: turn for name, turn in turns.items() if turn.offsets.any()}


def _only(motion: Motion, chosen: Floats) -> Motion:
    rows = chosen[motion.vertices]
    return Motion(motion.vertices[rows], motion.offsets[rows])


def _turns_eyes(motion: Motion, face: Face, on_eyeball: Floats) -> bool:
    """Whether each eyeball that moves keeps its shape, while they do not merely ride along with a whole head."""
    moved = _only(motion, on_eyeball)
    points = face.vertices[moved.vertices].astype(float)
    eyes = [face.vertices[face.marks[mark]].mean(axis=0) for side in SIDES if (mark := lids(side)[0]) in face.marks]
    if not len(points) or not eyes or len(motion.vertices) == len(face.vertices):
        return False
    eye_of = np.argmin([length(points - eye) for eye in eyes], axis=0)
    own = [(points[eye_of == eye], moved.offsets[eye_of == eye].astype(float)) for eye in np.unique(eye_of)]
    return all(Rigid.fit(*eye).unexplained(*eye) < _UNLIKE_A_TURN for eye in own)


def _eye_bones(face: Face, on_eyeball: Floats) -> list[str]:
    bones = face.evidence.bones if face.evidence else ()
    return [bone.name for bone in bones if bone.weights @ on_eyeball[bone.vertices] > _ON_EYEBALLS * bone.weights.sum()]
