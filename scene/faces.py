"""A head and its parts, read into one `Face` in the head's local space."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import bpy
import numpy as np

from ..pipeline.faces import LoadedFace, Piece, SliderRange, gather_marks
from ..pipeline.own_keys import ArtistKeys, with_key_evidence
from ..pipeline.placement import transformed
from ..solver.model.arrays import Floats, Ints
from ..solver.model.errors import TransferError
from ..solver.model.face import Face
from ..solver.model.limits import check_size
from ..solver.model.names import GROUP_PREFIX
from ..solver.model.result import Motion
from .driven_bones import keys_moving_bones, seen_motions
from .evidence import bone_names, read_evidence
from .fingerprints import Ledger, sparse_motion
from .marks import Group, mark_names, read_groups
from .meshes import key_blocks, keys_of, mesh_of, read_key, read_triangles, rest_positions
from .placement import matrices_to_head
from .standing import standing_keys
from .vrm_clips import read_vrm_clips


@dataclass(frozen=True, eq=False)
class ObjectPiece(Piece):
    """One object of a face, with its `rest` positions in its own space."""

    obj: bpy.types.Object
    rest: Floats
    to_head: Floats | None

    @property
    def is_mirrored(self) -> bool:
        return self.to_head is not None and bool(np.linalg.det(self.to_head) < 0)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.obj, self.rest)

    @cached_property
    def edited_keys(self) -> list[str]:
        """Finding them reads every key, so it is done once for the solve and the writing."""
        return self.ledger.edited() if key_blocks(self.obj) else []

    def offsets_to_head(self, offsets: Floats) -> Floats:
        return offsets if self.to_head is None else offsets @ self.to_head[:3, :3].T.astype(np.float32)

    def offsets_from_head(self, offsets: Floats) -> Floats:
        return offsets if self.to_head is None else offsets @ np.linalg.inv(self.to_head[:3, :3]).T.astype(np.float32)


SceneFace = LoadedFace[ObjectPiece]


def key_names(objects: Sequence[bpy.types.Object]) -> list[str]:
    """The keys of a head, and then those that only its parts have."""
    return list(dict.fromkeys(name for obj in objects for name in key_blocks(obj)))


def read_face(
    head: bpy.types.Object,
    parts: Sequence[bpy.types.Object] = (),
    *,
    keys: bool = False,
    expressions: Collection[str] = (),
) -> SceneFace:
    """The face at rest with its marks, whatever its pose.

    With `keys` it is a source, whose shape keys are read too. Otherwise it has the shape that its standing keys give
    it, of which `expressions` are none.
    """
    objects = [head, *parts]
    count = sum(len(mesh_of(obj).vertices) for obj in objects)
    names = key_names(objects) if keys else []
    check_size(count, len(names), f'"{head.name}"')
    pieces = _read_pieces(objects)
    groups = [_read_used_groups(obj, keys) for obj in objects]
    marks, protect = gather_marks(pieces, [_marks_among(own) for own in groups])
    offsets: dict[str, Floats] = {}
    ranges: dict[str, SliderRange] = {}
    for piece, masks in zip(pieces, groups, strict=True) if keys else ():
        for name, block in key_blocks(piece.obj).items():
            ranges.setdefault(name, (block.slider_min, block.slider_max))
            own = piece.offsets_to_head(_own_motion(piece, block, masks))
            if len(own) == count:
                offsets[name] = own
                continue
            if name not in offsets:
                offsets[name] = np.zeros((count, 3), np.float32)
            offsets[name][piece.start : piece.stop] = own
    moving_bones = keys_moving_bones(objects)
    offsets |= seen_motions(objects, moving_bones if keys else ())
    standing = [{} if keys else standing_keys(obj, expressions) for obj in objects]
    vertices = np.concatenate([_shaped(piece, values) for piece, values in zip(pieces, standing, strict=True)])
    triangles = np.concatenate([_triangles(piece) for piece in pieces])
    evidence = read_evidence(objects, groups, [piece.is_mirrored for piece in pieces])
    face = Face(vertices, triangles, marks, offsets, protect, evidence)
    artist_keys = _artist_keys(pieces, standing)
    return LoadedFace(
        head.name,
        face if keys else with_key_evidence(face, artist_keys),
        pieces,
        ranges,
        list(key_blocks(head)),
        list(dict.fromkeys(name for values in standing for name in values)),
        moving_bones,
        artist_keys,
    )


def _artist_keys(pieces: Sequence[ObjectPiece], standing: Sequence[Collection[str]]) -> ArtistKeys:
    own = []
    for piece, raised in zip(pieces, standing, strict=True):
        own.append([name for name in key_blocks(piece.obj) if name not in raised and name not in piece.ledger.entries])
    clips = read_vrm_clips([piece.obj for piece in pieces])
    return ArtistKeys(own, clips, partial(_read_artist_key, pieces), partial(_edited_keys, pieces))


def _edited_keys(pieces: Sequence[ObjectPiece]) -> dict[str, list[int]]:
    edited: dict[str, list[int]] = {}
    for place, piece in enumerate(pieces):
        for name in piece.edited_keys:
            edited.setdefault(name, []).append(place)
    return edited


def _read_artist_key(pieces: Sequence[ObjectPiece], place: int, name: str) -> Motion:
    """A broken key is no reason to refuse the face. It counts as moving nothing."""
    try:
        return _piece_motion(pieces[place], key_blocks(pieces[place].obj)[name])
    except TransferError:
        return Motion.sum(())


def _piece_motion(piece: ObjectPiece, block: bpy.types.ShapeKey) -> Motion:
    motion = sparse_motion(_own_motion(piece, block, read_groups(piece.obj, [block.vertex_group])))
    return Motion(motion.vertices + piece.start, piece.offsets_to_head(motion.offsets))


def read_motion(scene: SceneFace, name: str) -> Motion:
    """One key as it is on the face's objects now."""
    vertices: list[Ints] = [np.empty(0, np.intp)]
    offsets = [np.empty((0, 3), np.float32)]
    for piece in scene.pieces:
        if block := key_blocks(piece.obj).get(name):
            motion = _piece_motion(piece, block)
            vertices.append(motion.vertices)
            offsets.append(motion.offsets)
    return Motion(np.concatenate(vertices), np.concatenate(offsets))


def read_own_keys(obj: bpy.types.Object) -> dict[str, Motion]:
    """What each of one object's keys adds to a mix, in the object's own space."""
    piece, blocks = _read_pieces([obj])[0], key_blocks(obj)
    masks = read_groups(obj, [block.vertex_group for block in blocks.values()])
    return {name: sparse_motion(_own_motion(piece, block, masks)) for name, block in blocks.items()}


def _read_pieces(objects: Sequence[bpy.types.Object]) -> tuple[ObjectPiece, ...]:
    pieces: list[ObjectPiece] = []
    for obj, matrix in zip(objects, matrices_to_head(objects), strict=True):
        rest = rest_positions(obj)
        _check_finite(rest, f'"{obj.name}"')
        start = pieces[-1].stop if pieces else 0
        pieces.append(ObjectPiece(obj.name, start, start + len(rest), obj, rest, matrix))
    return tuple(pieces)


def _shaped(piece: ObjectPiece, values: Mapping[str, float]) -> Floats:
    """The piece in the head's space, with these keys up."""
    blocks, positions = key_blocks(piece.obj) if values else {}, piece.rest
    masks = read_groups(piece.obj, [blocks[name].vertex_group for name in values])
    for name, value in values.items():
        positions = positions + np.float32(value) * _own_motion(piece, blocks[name], masks)
    return transformed(positions, piece.to_head)


def _check_finite(positions: Floats, what: str) -> None:
    if not np.isfinite(positions).all():
        vertex = np.flatnonzero(~np.isfinite(positions).all(axis=1))[0]
        raise TransferError(f"{what} has a coordinate that is not a finite number, at vertex {vertex}")


def _triangles(piece: ObjectPiece) -> Ints:
    triangles = read_triangles(piece.obj) + np.int32(piece.start)
    return triangles[:, ::-1] if piece.is_mirrored else triangles


def _read_used_groups(obj: bpy.types.Object, with_masks: bool) -> dict[str, Group]:
    masks = [block.vertex_group for block in key_blocks(obj).values()] if with_masks else []
    return read_groups(obj, [*(GROUP_PREFIX + mark for mark in mark_names(obj)), *masks, *bone_names(obj)])


def _marks_among(groups: Mapping[str, Group]) -> dict[str, Group]:
    return {name.removeprefix(GROUP_PREFIX): group for name, group in groups.items() if name.startswith(GROUP_PREFIX)}


def _own_motion(piece: ObjectPiece, block: bpy.types.ShapeKey, masks: Mapping[str, Group]) -> Floats:
    """What the key adds to a mix: its difference from its relative key, through its vertex group."""
    offsets = read_key(block)
    _check_finite(offsets, f'Shape key "{block.name}" of "{piece.obj.name}"')
    relative = block.relative_key
    offsets -= piece.rest if relative == keys_of(piece.obj).reference_key else read_key(relative)
    if block.vertex_group in masks:
        vertices, weights = masks[block.vertex_group]
        masked = np.zeros_like(offsets)
        masked[vertices] = offsets[vertices] * weights[:, None]
        return masked
    return offsets
