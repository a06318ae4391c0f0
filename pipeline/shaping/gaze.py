"""Makes sure that exactly one thing turns the target's eyeballs: the gaze keys, or else its bones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...solver.geometry.rigid import Rigid
from ...solver.geometry.vectors import length, mask_of
from ...solver.model.arrays import Bools
from ...solver.model.face import Face
from ...solver.model.names import SIDES, Role, lids
from ...solver.model.result import Motion
from ...solver.solving import BoundResult
from ..built_in import built_in_face
from ..names.spellings import arkit_name
from ..options import Options
from ..report import Report, listed, quoted
from ..stores.faces import LoadedFace
from .keys import KeyPlan

# An eyeball turns, rather than dilating its pupil, if a rigid motion leaves less than this fraction unexplained.
_MOST_NON_RIGID = 0.5
# An eye bone has more than this fraction of its weight on eyeballs.
_EYE_BONE_WEIGHT = 0.8


def with_gaze(
    options: Options,
    plan: KeyPlan,
    target: LoadedFace,
    keys: Mapping[str, Motion],
    result: BoundResult,
    report: Report,
) -> dict[str, Motion]:
    """Return the `keys` with their eyeballs turned or held still, and note each decision in the report."""
    keys, face = dict(keys), target.face
    eyeballs = [part.vertices for part in result.parts if part.role is Role.EYEBALL]
    on_eyeball = mask_of(np.concatenate([np.zeros(0, int), *eyeballs]), len(face.vertices))
    by_bones = set(keys) if options.gaze == "BONES" else set(target.moving_bones).intersection(keys)
    looks = {name: look for name in keys if name not in by_bones and (look := _gaze_weights(name, plan))}
    # A dot eye moves with its lids, so its motion alone does not show that a key turns it.
    meant = (looks.keys() & report.shaped_by) | result.moving_source_eyes(looks.keys() - report.shaped_by)
    turning = {name for name in meant if on_eyeball[keys[name].vertices].any()}
    still = {name: look for name, look in looks.items() if name not in turning}
    is_built_in = plan.source.style is not None
    if eyeballs and still and not is_built_in and (turns := _built_in_turns(still, result)):
        keys |= {name: Motion.sum([keys[name], turn]) for name, turn in turns.items()}
        report.notes.append(f"The source's eyeballs do not turn, so the built-in face's gave {listed(list(turns))}")
    held = [name for name in keys if name in by_bones and _turns_eyes(keys[name], face, on_eyeball)]
    keys |= {name: _only(keys[name], ~on_eyeball) for name in held}
    if held:
        report.notes.append(f"Bones turn the eyes, so these keys move only the lids: {listed(held)}")
    if any(on_eyeball[keys[name].vertices].any() for name in looks) and (bones := _eye_bones(face, on_eyeball)):
        report.notes.append(f"The gaze keys turn the eyes. To do that with {quoted(bones)} instead, set Gaze to Bones")
    if doubled := [
        name for name in target.moving_bones if name in keys and name not in held and not _gaze_weights(name, plan)
    ]:
        report.notes.append(f"The target's sliders also move bones, whose motion adds to the keys: {listed(doubled)}")
    return keys


def _gaze_weights(name: str, plan: KeyPlan) -> dict[str, float]:
    """Return the weights of ARKit's gaze keys in a key, at the strengths that the source's keys were scaled to."""
    recipe = plan.at_strength(name) if name in plan.recipes else {name: 1.0}
    weights = {arkit_name(key) or "": weight * plan.regional.get(key, 1) for key, weight in recipe.items()}
    return {arkit: weight for arkit, weight in weights.items() if arkit.startswith("eyeLook")}


def _built_in_turns(looks: Mapping[str, Mapping[str, float]], result: BoundResult) -> dict[str, Motion]:
    """Turn the target's eyeballs as the built-in face's turn in each of these mixes of gaze keys."""
    face = built_in_face().face
    keys = {name: np.sum([w * face.keys[key] for key, w in look.items()], axis=0) for name, look in looks.items()}
    return {name: turn for name, turn in result.eye_turns(replace(face, keys=keys)).items() if len(turn.vertices)}


def _only(motion: Motion, chosen: Bools) -> Motion:
    """Keep the motion of the (n,) `chosen` vertices."""
    rows = chosen[motion.vertices]
    return Motion(motion.vertices[rows], motion.offsets[rows])


def _turns_eyes(motion: Motion, face: Face, on_eyeball: Bools) -> bool:
    """Tell whether the key moves eyeballs rigidly. A key that moves the whole head does not count."""
    moved = _only(motion, on_eyeball)
    points = face.vertices[moved.vertices].astype(float)
    eyes = [face.vertices[face.marks[mark]].mean(axis=0) for side in SIDES if (mark := lids(side)[0]) in face.marks]
    if not len(points) or not eyes or len(motion.vertices) == len(face.vertices):
        return False
    eye_of = np.argmin([length(points - eye) for eye in eyes], axis=0)
    own = [(points[eye_of == eye], moved.offsets[eye_of == eye].astype(float)) for eye in np.unique(eye_of)]
    return all(Rigid.fit(*eye).unexplained(*eye) < _MOST_NON_RIGID for eye in own)


def _eye_bones(face: Face, on_eyeball: Bools) -> list[str]:
    bones = face.evidence.bones
    return [b.name for b in bones if b.weights @ on_eyeball[b.vertices] > _EYE_BONE_WEIGHT * b.weights.sum()]
