"""The characters among a scene's objects."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence

import bpy

from ..pipeline import characters
from ..pipeline.characters import Cast, find_heads
from ..solver.model.errors import TransferError
from .faces import ObjectPiece, read_face
from .marks import is_marked_head
from .meshes import ensure_object_mode, mesh_of
from .placement import placed_mesh, rest_matrices


def find_cast(objects: Iterable[bpy.types.Object], role: str = "target") -> Cast[bpy.types.Object, ObjectPiece]:
    """The heads among these objects. Nothing is written."""
    meshes = sorted({obj for obj in objects if obj.type == "MESH"}, key=lambda obj: obj.name_full)
    ensure_object_mode(meshes)
    meshes = [obj for obj in meshes if mesh_of(obj).polygons]
    if not meshes:
        raise TransferError(f"There is no mesh to take as the {role}")
    matrices = rest_matrices(meshes)
    placed = [placed_mesh(obj, matrix, is_marked_head(obj)) for obj, matrix in zip(meshes, matrices, strict=True)]
    return find_heads(placed, lambda heap: read_face(heap[0], heap[1:], keys=role == "source"), role)


def left_out_notes(candidates: Iterable[bpy.types.Object], taken: Collection[bpy.types.Object]) -> Sequence[str]:
    """Names the meshes that belong to none of the `taken` objects' characters, since they may be another."""
    rigs = {obj.find_armature() for obj in taken} - {None}
    others = (obj for obj in candidates if obj.type == "MESH" and obj not in taken)
    return characters.left_out_notes(
        obj.name for obj in others if obj.find_armature() not in rigs and obj.parent not in (*rigs, *taken)
    )
