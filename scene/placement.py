"""Where objects are at rest, and which head a loose part belongs to."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import bpy
import numpy as np

from ..pipeline.placement import Placed, is_flattened, parts_of_heads
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from .fingerprints import Ledger
from .marks import is_marked_head
from .meshes import key_blocks, mesh_of, rest_positions, vertex_positions
from .temporary import rest_pose, set_for_now


def lineage(obj: bpy.types.Object | None) -> Iterator[bpy.types.Object]:
    while obj is not None:
        yield obj
        obj = obj.parent


def _is_rigged(obj: bpy.types.Object) -> bool:
    return any(link.constraints or (link.parent and link.parent_type != "OBJECT") for link in lineage(obj))


def _plain_world_matrix(obj: bpy.types.Object) -> Floats:
    """Unlike `matrix_world`, this is never stale, and keeps its precision far from the origin."""
    matrix = np.eye(4)
    for link in lineage(obj):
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


def _bent(part: bpy.types.Object, head: bpy.types.Object) -> Floats:
    """The matrix nearest to what lattices and hooks that the head lacks do to a part, as to a cartoon's eyeballs."""
    shared = {getattr(modifier, "object", None) for modifier in head.modifiers}
    bending = {m.name for m in part.modifiers if m.type in ("LATTICE", "HOOK") and m.show_viewport}
    bending = {name for name in bending if getattr(part.modifiers[name], "object", None) not in shared}
    rest = rest_positions(part).astype(float) if bending else np.zeros((0, 3))
    if not len(rest):
        return np.eye(4)
    with rest_pose(), ExitStack() as undo:
        for modifier in part.modifiers:
            set_for_now(modifier, "show_viewport", modifier.name in bending, undo)
        for block in key_blocks(part).values():
            set_for_now(block, "mute", True, undo)
        set_for_now(part, "show_only_shape_key", False, undo)
        moved = vertex_positions(mesh_of(part.evaluated_get(bpy.context.evaluated_depsgraph_get()))) - rest
    matrix = np.eye(4)
    matrix[:3, :3] += np.linalg.lstsq(rest - rest.mean(axis=0), moved - moved.mean(axis=0), rcond=1e-4)[0].T
    matrix[:3, 3] = (rest + moved).mean(axis=0) - matrix[:3, :3] @ rest.mean(axis=0)
    return matrix


def matrices_to_head(objects: Sequence[bpy.types.Object]) -> list[Floats | None]:
    """For a head and then its parts, the matrix into the head's local space, or None where that is their own."""
    if len(objects) == 1:
        return [None]
    matrices = [m @ _bent(obj, objects[0]) for obj, m in zip(objects, rest_matrices(objects), strict=True)]
    for obj, matrix in zip(objects, matrices, strict=True):
        if is_flattened(matrix):
            raise TransferError(f'"{obj.name}" has a scale of zero, or a transform that is not finite')
    return [None if np.array_equal(m, matrices[0]) else np.linalg.solve(matrices[0], m) for m in matrices]


def placed_mesh(obj: bpy.types.Object, matrix: Floats, is_rival: bool) -> Placed[bpy.types.Object]:
    points = rest_positions(obj)

    def own_keys() -> set[str]:
        return key_blocks(obj).keys() - Ledger(obj, points).names()

    return Placed(
        obj,
        points,
        matrix,
        list(lineage(obj)),
        own_keys,
        frozenset(obj.users_collection),
        is_rival,
        obj.find_armature(),
    )


def assign_parts(
    heads: Sequence[bpy.types.Object], candidates: Sequence[bpy.types.Object]
) -> list[list[bpy.types.Object]]:
    """For each head, the meshes among the candidates that sit in or on it, by name."""
    meshes = sorted({obj for obj in candidates if obj.type == "MESH"} - set(heads), key=lambda obj: obj.name_full)
    if not meshes:
        return [[] for _ in heads]
    everything = [*heads, *meshes]
    placed = [
        placed_mesh(obj, matrix, obj not in heads and is_marked_head(obj))
        for obj, matrix in zip(everything, rest_matrices(everything), strict=True)
    ]
    return parts_of_heads(placed[: len(heads)], placed[len(heads) :])
