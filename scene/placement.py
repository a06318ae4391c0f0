"""Where objects are at rest, and which head a loose part belongs to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import bpy
import numpy as np

from ..pipeline.placement import Placed, is_flattened, parts_of_heads
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .fingerprints import Ledger
from .marks import is_marked_head
from .meshes import key_blocks, rest_positions
from .temporary import rest_pose


def _lineage(obj: bpy.types.Object | None) -> Iterator[bpy.types.Object]:
    while obj is not None:
        yield obj
        obj = obj.parent


def _is_rigged(obj: bpy.types.Object) -> bool:
    return any(link.constraints or (link.parent and link.parent_type != "OBJECT") for link in _lineage(obj))


def _plain_world_matrix(obj: bpy.types.Object) -> Floats:
    """Unlike `matrix_world`, this is never stale, and keeps its precision far from the origin."""
    matrix = np.eye(4)
    for link in _lineage(obj):
        matrix = np.array(link.matrix_basis) @ matrix
        if link.parent:
            matrix = np.array(link.matrix_parent_inverse) @ matrix
    return matrix


def rest_matrices(objects: Sequence[bpy.types.Object]) -> list[Floats]:
    """World matrices with armatures at rest: an eyeball on a posed bone has left the head's rest shape."""
    if not any(map(_is_rigged, objects)):
        return [_plain_world_matrix(obj) for obj in objects]
    with rest_pose():
        return [np.array(obj.matrix_world) if _is_rigged(obj) else _plain_world_matrix(obj) for obj in objects]


def matrices_to_head(objects: Sequence[bpy.types.Object]) -> list[Floats | None]:
    """For a head and then its parts, the matrix into the head's local space, or None where that is their own."""
    if len(objects) == 1:
        return [None]
    matrices = rest_matrices(objects)
    for obj, matrix in zip(objects, matrices, strict=True):
        if is_flattened(matrix):
            raise TransferError(f'"{obj.name}" has a scale of zero, or a transform that is not finite')
    return [None if np.array_equal(m, matrices[0]) else np.linalg.solve(matrices[0], m) for m in matrices]


def _placed(obj: bpy.types.Object, matrix: Floats, is_rival: bool) -> Placed[bpy.types.Object]:
    points = rest_positions(obj)

    def own_keys() -> set[str]:
        return key_blocks(obj).keys() - Ledger(obj, points).names()

    return Placed(obj, points, matrix, list(_lineage(obj)), own_keys, frozenset(obj.users_collection), is_rival)


def assign_parts(
    heads: Sequence[bpy.types.Object], candidates: Sequence[bpy.types.Object]
) -> list[list[bpy.types.Object]]:
    """For each head, the meshes among the candidates that sit in or on it, by name."""
    meshes = sorted({obj for obj in candidates if obj.type == "MESH"} - set(heads), key=lambda obj: obj.name_full)
    if not meshes:
        return [[] for _ in heads]
    everything = [*heads, *meshes]
    placed = [
        _placed(obj, matrix, obj not in heads and is_marked_head(obj))
        for obj, matrix in zip(everything, rest_matrices(everything), strict=True)
    ]
    return parts_of_heads(placed[: len(heads)], placed[len(heads) :])
