"""Reads a head and its parts from their store into one face.

The face's space is the head's own, with two exceptions. A target under a negative scale is mirrored in it, so that its
left is the left that a viewer sees. A source never is, because its keys were named before it was scaled. And a head
that was shaped by an uneven scale, as a ball is squashed before its eyes are added, is read with that scale.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from ...solver.model.arrays import Floats, Ints
from ...solver.model.errors import TransferError
from ...solver.model.face import Face
from ...solver.model.limits import check_size
from ...solver.model.names import PROTECT
from ...solver.model.result import Motion
from ..names.own_keys import ArtistKeys, Bind, with_key_evidence
from .evidence import read_evidence
from .faces import LoadedFace, Piece
from .placement import MIRROR, is_flattened, uneven_scale
from .standing import is_own_blink, standing_keys
from .store import SliderRange, StoredMesh, key_names


def check_head(mesh: StoredMesh) -> None:
    if not mesh.triangle_count:
        raise TransferError(f'"{mesh.name}" has no faces')
    mesh.check_whole()
    mesh.check_keys_mix()


def check_apart(sources: Sequence[StoredMesh], targets: Sequence[StoredMesh]) -> None:
    if both := [mesh.name for mesh in sources if mesh in targets]:
        raise TransferError(f'"{both[0]}" is both source and target. Choose two different objects')
    if sources and sources[0].shares_keys_with(targets[0]):
        raise TransferError(
            f'"{sources[0].name}" and "{targets[0].name}" share one mesh, and so their shape keys too. '
            "Use Object > Relations > Make Single User > Object & Data on the target"
        )


def read_source(meshes: Sequence[StoredMesh], poses: bool = False) -> LoadedFace:
    """Read a face with its keys, or with its armature's `poses` as keys, after checking that it has any."""
    check_head(meshes[0])
    for mesh in meshes:
        mesh.check_keys_mix()
    if poses:
        return _read_poses(meshes)
    if not key_names(meshes):
        raise TransferError(f'The source "{meshes[0].name}" has no shape keys to transfer')
    return read_face(meshes, keys=True, as_seen=False)


def _read_poses(meshes: Sequence[StoredMesh]) -> LoadedFace:
    head, store = meshes[0], meshes[0].store
    check_size(sum(mesh.vertex_count for mesh in meshes), len(store.pose_names(meshes)), f'"{head.name}"')
    poses = store.pose_offsets(meshes)
    if not any(offsets.any() for offsets in poses.values()):
        raise TransferError(f'No pose asset or action of a single frame moves the source "{head.name}"')
    loaded = read_face(meshes, expressions=key_names(meshes), as_seen=False)
    keys = {name: loaded.pieces[0].offsets_to_face(offsets) for name, offsets in poses.items()}
    return replace(loaded, face=replace(loaded.face, keys=keys))


def read_face(
    meshes: Sequence[StoredMesh], *, keys: bool = False, expressions: Collection[str] = (), as_seen: bool = True
) -> LoadedFace:
    """Read a head, which comes first, and its parts at rest, whatever their pose.

    With `keys`, their shape keys are read too. Otherwise the keys that are left up, except for the `expressions`, are
    applied: see `standing`. Without `as_seen`, a mirrored head keeps its own handedness.
    """
    head, store = meshes[0], meshes[0].store
    check_size(sum(mesh.vertex_count for mesh in meshes), len(key_names(meshes)) if keys else 0, f'"{head.name}"')
    pieces = _pieces(meshes, as_seen)
    moving_bones, clips = store.keys_moving_bones(meshes), store.vrm_clips(meshes)
    offsets, sliders = _keys(pieces) if keys else ({}, {})
    for name, seen in store.seen_offsets(meshes, moving_bones if keys else ()).items():
        offsets[name] = pieces[0].offsets_to_face(seen)
    # A VRM's player sets the blink itself, so its value in the file does not last.
    transient = {*expressions, *(bind.key for binds in clips.values() for bind in binds if is_own_blink(bind.key))}
    standing = [{} if keys else standing_keys(mesh, transient) for mesh in meshes]
    marks, protect = _marks(pieces)
    face = Face(
        np.concatenate([_shaped(piece, values) for piece, values in zip(pieces, standing, strict=True)]),
        np.concatenate([piece.mesh.triangles[:, :: piece.winding] + np.int32(piece.start) for piece in pieces]),
        marks,
        offsets,
        protect,
        read_evidence(pieces),
    )
    artist_keys = _artist_keys(pieces, standing, clips)
    return LoadedFace(
        head.name,
        face if keys else with_key_evidence(face, artist_keys),
        pieces,
        sliders,
        head.key_names(),
        list(dict.fromkeys(name for values in standing for name in values)),
        moving_bones,
        artist_keys,
    )


def _pieces(meshes: Sequence[StoredMesh], as_seen: bool) -> tuple[Piece, ...]:
    matrices = [mesh.matrix_beside(meshes[0]) for mesh in meshes]
    for mesh, matrix in zip(meshes, matrices, strict=True):
        if len(meshes) > 1 and is_flattened(matrix):
            raise TransferError(f'"{mesh.name}" has a scale of zero, or a transform that is not finite')
        check_finite(mesh.rest, f'"{mesh.name}"')
    of_head = _shaping_scale(matrices)
    if as_seen and not is_flattened(matrices[0]) and np.linalg.det(matrices[0]) < 0:
        of_head = MIRROR if of_head is None else MIRROR @ of_head
    pieces: list[Piece] = []
    for mesh, matrix in zip(meshes, matrices, strict=True):
        to_face = None if not pieces or np.array_equal(matrix, matrices[0]) else np.linalg.solve(matrices[0], matrix)
        if of_head is not None:
            to_face = of_head if to_face is None else of_head @ to_face
        start = pieces[-1].stop if pieces else 0
        pieces.append(Piece(mesh, start, start + mesh.vertex_count, to_face))
    return tuple(pieces)


def _shaping_scale(matrices: Sequence[Floats]) -> Floats | None:
    """Return the head's uneven scale as a (4, 4) matrix, unless all of its parts were stretched too."""
    return uneven_scale(matrices[0]) if any(uneven_scale(matrix) is None for matrix in matrices[1:]) else None


def check_finite(positions: Floats, what: str) -> None:
    if not np.isfinite(positions).all():
        vertex = np.flatnonzero(~np.isfinite(positions).all(axis=1))[0]
        raise TransferError(f"{what} has a coordinate that is not a finite number, at vertex {vertex}")


def _keys(pieces: Sequence[Piece]) -> tuple[dict[str, Floats], dict[str, SliderRange]]:
    """Return each key's (n, 3) offsets on the whole face, and its slider's range on the first mesh that has it."""
    offsets: dict[str, Floats] = {}
    sliders: dict[str, SliderRange] = {}
    for piece in pieces:
        for name in piece.mesh.key_names():
            own = piece.offsets_to_face(piece.mesh.key_offsets(name))
            if name not in offsets and (state := piece.mesh.key_state(name)):
                sliders[name] = state.sliders
                offsets[name] = own if len(pieces) == 1 else np.zeros((pieces[-1].stop, 3), np.float32)
            if len(pieces) > 1:
                offsets[name][piece.start : piece.stop] = own
    return offsets, sliders


def _marks(pieces: Sequence[Piece]) -> tuple[dict[str, Ints], Floats | None]:
    """Return the pieces' marks as the face's `marks` and `protect`."""
    found: dict[str, list[Ints]] = {}
    protect = None
    for piece in pieces:
        for mark, (vertices, weights) in piece.mesh.marks().items():
            if mark == PROTECT:
                protect = np.zeros(pieces[-1].stop, np.float32) if protect is None else protect
                protect[vertices + piece.start] = weights
            else:
                found.setdefault(mark, []).append(vertices + piece.start)
    return {mark: np.concatenate(found[mark]) for mark in sorted(found)}, protect


def _shaped(piece: Piece, values: Mapping[str, float]) -> Floats:
    """Return the piece's (n, 3) positions in the face's space, with its keys at these values."""
    positions = piece.mesh.rest
    for name, value in values.items():
        positions = positions + np.float32(value) * piece.mesh.key_offsets(name)
    check_finite(positions, f'"{piece.name}", with its keys at their values,')
    return piece.points_to_face(positions)


def _artist_keys(
    pieces: Sequence[Piece], standing: Sequence[Mapping[str, float]], clips: Mapping[str, Sequence[Bind]]
) -> ArtistKeys:
    def read(place: int, name: str) -> Motion:
        try:
            motion = pieces[place].motion(name)
        except TransferError:  # A broken key is no reason to refuse the face. It counts as moving nothing.
            return Motion.sum(())
        # If the key is already partly applied at rest, only the remainder of its motion counts.
        return Motion(motion.vertices, motion.offsets * np.float32(1 - standing[place].get(name, 0)))

    def edited() -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, piece in enumerate(pieces):
            for name in piece.ledger.edited:
                places.setdefault(name, []).append(place)
        return places

    own = [
        [
            name
            for name in piece.mesh.key_names()
            if name not in piece.ledger.entries and (name not in raised or is_own_blink(name))
        ]
        for piece, raised in zip(pieces, standing, strict=True)
    ]
    return ArtistKeys(own, clips, read, edited)
