"""Where objects are at rest, and which head a loose part belongs to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import bpy
import numpy as np
from scipy.spatial import KDTree

from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .fingerprints import Ledger
from .marks import is_marked_head
from .meshes import key_blocks, rest_positions

# How far outside a head's bounds a part may start, as a share of the bounds' shortest side.
REACH = 0.1
# How far from the skin, in the same measure, teeth and eyeballs lie at most.
NEAR = 0.2
SAMPLES = 2000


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


@contextmanager
def _rest_pose() -> Iterator[None]:
    posed = [armature for armature in bpy.data.armatures if armature.pose_position == "POSE"]
    try:
        for armature in posed:
            armature.pose_position = "REST"
        bpy.context.evaluated_depsgraph_get()
        yield
    finally:
        for armature in posed:
            armature.pose_position = "POSE"
        bpy.context.evaluated_depsgraph_get()


def rest_matrices(objects: Sequence[bpy.types.Object]) -> list[Floats]:
    """World matrices with armatures at rest: an eyeball on a posed bone has left the head's rest shape."""
    if not any(map(_is_rigged, objects)):
        return [_plain_world_matrix(obj) for obj in objects]
    with _rest_pose():
        return [np.array(obj.matrix_world) if _is_rigged(obj) else _plain_world_matrix(obj) for obj in objects]


def _is_flattened(matrix: Floats) -> bool:
    return not np.isfinite(matrix).all() or bool(np.linalg.matrix_rank(matrix[:3, :3]) < 3)


def matrices_to_head(objects: Sequence[bpy.types.Object]) -> list[Floats | None]:
    """For a head and then its parts, the matrix into the head's local space, or None where that is their own."""
    if len(objects) == 1:
        return [None]
    matrices = rest_matrices(objects)
    for obj, matrix in zip(objects, matrices, strict=True):
        if _is_flattened(matrix):
            raise TransferError(f'"{obj.name}" has a scale of zero, or a transform that is not finite')
    return [None if np.array_equal(m, matrices[0]) else np.linalg.solve(matrices[0], m) for m in matrices]


def transformed(points: Floats, matrix: Floats | None) -> Floats:
    """Points through a 4x4 matrix."""
    return points if matrix is None else (points @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)


class _Head:
    """A head that loose parts are tried against."""

    def __init__(self, obj: bpy.types.Object, matrix: Floats) -> None:
        self.obj, self.matrix = obj, matrix
        self.points = rest_positions(obj)
        columns = np.ascontiguousarray(self.points.T)
        low, high = columns.min(axis=1), columns.max(axis=1)
        margin = REACH * (high - low).min()
        self.low, self.high = low - margin, high + margin

    def holds(self, world_points: Floats) -> bool:
        local = transformed(world_points, np.linalg.inv(self.matrix))
        return bool(((local >= self.low) & (local <= self.high)).all(axis=1).any())

    def claim(self, obj: bpy.types.Object, world_points: Floats) -> tuple[float, ...]:
        """Sorts higher the likelier the object is this head's, for heads that stand close or in one place."""
        local = transformed(world_points, np.linalg.inv(self.matrix))
        distance = np.median(KDTree(_sample(self.points, 10 * SAMPLES)).query(local)[0]) / (self.high - self.low).min()
        keys, head_keys = _own_keys(obj), _own_keys(self.obj)
        return (
            self.obj in _lineage(obj),
            not set(_lineage(self.obj)).isdisjoint(_lineage(obj)),
            bool(distance < NEAR),
            not set(self.obj.users_collection).isdisjoint(obj.users_collection),
            bool(keys & head_keys) if keys else not head_keys,
            -float(distance),
        )


def _own_keys(obj: bpy.types.Object) -> set[str]:
    """Names of the keys that no transfer made."""
    return key_blocks(obj).keys() - Ledger(obj, rest_positions(obj)).names()


def _sample(points: Floats, count: int) -> Floats:
    return points[:: len(points) // count + 1]


def assign_parts(
    heads: Sequence[bpy.types.Object], candidates: Sequence[bpy.types.Object]
) -> list[list[bpy.types.Object]]:
    """For each head, the candidates that sit in or on it, by name.

    Left out are objects that are not meshes or lie elsewhere, copies of a head, and other marked
    heads with whatever fits those better.
    """
    parts: list[list[bpy.types.Object]] = [[] for _ in heads]
    meshes = sorted({obj for obj in candidates if obj.type == "MESH"} - set(heads), key=lambda obj: obj.name_full)
    if not meshes:
        return parts
    everything = [*heads, *meshes]
    matrices = dict(zip(everything, rest_matrices(everything), strict=True))
    rivals = [obj for obj in meshes if is_marked_head(obj)]
    owners = [_Head(obj, matrices[obj]) for obj in [*heads, *rivals] if not _is_flattened(matrices[obj])]
    for obj in meshes:
        points = rest_positions(obj)
        if obj in rivals or _is_flattened(matrices[obj]) or any(np.array_equal(points, o.points) for o in owners):
            continue
        world = transformed(_sample(points, SAMPLES), matrices[obj])
        holders = [owner for owner in owners if owner.holds(world)]
        if len(holders) > 1:
            holders = [max(holders, key=lambda owner: owner.claim(obj, world))]
        if holders and holders[0].obj in heads:
            parts[heads.index(holders[0].obj)].append(obj)
    return parts
