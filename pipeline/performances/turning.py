"""Finds the bones that a capture's angles turn, and the rotations that turn them so. It needs keys, but no marks."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from ...solver.geometry.vectors import length
from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError
from ...solver.model.vocabulary import Term, words
from ..names.spellings import by_arkit_name
from ..stores.placement import transformed
from ..stores.store import StoredMesh
from .takes import AXES, TURNED, Take

_SIDED_STEMS = ("eyeBlink", "browDown", "mouthSmile", "mouthFrown")
_HEAD_WORDS = {"head", "頭"}
_OWN_WEIGHT = 0.5  # A vertex with more than this weight belongs to the bone.


def bone_turns(
    meshes: Sequence[StoredMesh], take: Take, free: Collection[str], *, has_driven_eyes: bool = False
) -> tuple[dict[str, Floats], Take]:
    """Return each turned bone's (k, 3, 3) rotations in the world at rest, and the take that is to play with them.

    Only `free` bones are turned. The take comes back with notes, and without gaze keys that would turn an eye twice.
    """
    if not free:
        raise TransferError(f'"{meshes[0].name}" has no armature, so there are no bones to turn')
    wanted = [one for one in TURNED if any(np.any(take.angles.get(one + axis, 0)) for axis in AXES)]
    if not wanted:
        raise TransferError(f'"{take.name}" has no head or eye angles to turn bones by')
    if max(np.abs(values).max() for values in take.angles.values()) > 2 * np.pi:
        raise TransferError(f'The angles in "{take.name}" are not in radians')
    axes, notes = _face_axes(meshes), list(take.notes)
    found = {"head": _head_bone(free), **({} if has_driven_eyes else _eye_bones(meshes, axes))}
    bones = {turned: name for turned in wanted if (name := found.get(turned)) and name in free}
    if lacking := {"head" if turned == "head" else "eye" for turned in wanted if turned not in bones}:
        notes.append(f"There is no {' or '.join(sorted(lacking))} bone that is free to turn")
    if "head" not in wanted:
        notes.append("The take has no head angles")
    if doubled := _gaze_keys_moving(meshes, [name for turned, name in bones.items() if turned != "head"]):
        notes.append("Bones turn the eyes. For the lids to follow, transfer again with Gaze set to Bones")
    weights = {name: values for name, values in take.weights.items() if name not in doubled}
    turns = {name: _turns(take, turned, axes) for turned, name in bones.items()}
    return turns, replace(take, weights=weights, notes=tuple(notes))


def _face_axes(meshes: Sequence[StoredMesh]) -> Floats:
    """Return the (3, 3) columns left, up and forward of a face that stands upright in the world.

    Its left is where its `Left` keys are. Without a pair of them, it is +X, as on a face that looks at the front view.
    """
    head, left = meshes[0], np.zeros(3)
    own = by_arkit_name(head.key_names())
    for stem in (stem for stem in _SIDED_STEMS if {f"{stem}Left", f"{stem}Right"} <= own.keys()):
        moves = [length(head.key_offsets(own[stem + side])) for side in ("Left", "Right")]
        if all(move.any() for move in moves):
            centres = transformed(np.array([move @ head.rest / move.sum() for move in moves]), head.matrix)
            left += (centres[0] - centres[1]) * (1, 1, 0)
    left, up = left / np.linalg.norm(left) if left.any() else np.array([1.0, 0, 0]), np.array([0, 0, 1.0])
    return np.column_stack([left, up, np.cross(left, up)])


def _head_bone(names: Iterable[str]) -> str | None:
    """Return the bone that is most plainly named for the head: `mixamorig:Head` rather than `mixamorig:HeadTop_End`."""
    named = [name for name in names if _HEAD_WORDS & set(words(name).split())]
    return min(named, key=lambda name: (len(words(name).split()), len(name)), default=None)


def _eye_bones(meshes: Sequence[StoredMesh], axes: Floats) -> dict[str, str]:
    """Return the two bones named for an eye that move most of the face, under `leftEye` and `rightEye`."""
    weights: dict[str, float] = {}
    leftness: dict[str, float] = {}
    for bone in (bone for mesh in meshes for bone in mesh.bones):
        if Term.EYE.is_in(bone.name) and not any(term.is_in(bone.name) for term in (Term.LID, Term.LASH_OR_BROW)):
            weights[bone.name] = weights.get(bone.name, 0) + bone.weights.sum()
            leftness[bone.name] = float(bone.head @ axes[:, 0])
    pair = sorted(sorted(weights, key=weights.__getitem__)[-2:], key=leftness.__getitem__)
    return dict(zip(("rightEye", "leftEye") if len(pair) == 2 else ("leftEye",), pair, strict=False))


def _gaze_keys_moving(meshes: Sequence[StoredMesh], bones: Collection[str]) -> set[str]:
    """Return the ARKit gaze keys that move most of the vertices of one of these bones."""
    found = set()
    for mesh in meshes:
        owned = [bone.vertices[bone.weights > _OWN_WEIGHT] for bone in mesh.bones if bone.name in bones]
        for name, own in by_arkit_name(mesh.key_names() if owned else ()).items():
            if name.startswith("eyeLook"):
                is_moved = length(mesh.key_offsets(own)) > 0
                found |= {name for vertices in owned if 2 * is_moved[vertices].sum() > len(vertices)}
    return found


def in_space(turns: Floats, axes: Floats) -> Floats:
    """Express (k, 3, 3) rotations in the space that has these (3, 3) `axes` as columns. Their lengths do not count."""
    axes = axes / np.linalg.norm(axes, axis=0)
    return np.asarray(np.linalg.inv(axes) @ turns @ axes)


def _turns(take: Take, turned: str, axes: Floats) -> Floats:
    angles = np.column_stack([take.angles.get(turned + axis, np.zeros(len(take.times))) for axis in AXES])
    return in_space(Rotation.from_euler("YXZ", angles).as_matrix(), axes.T)
