"""Finds the head and its parts in the open scene, where the command line does not name them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import bpy
import numpy as np

from ..pipeline.marking import MarkedFace, with_all_marks
from ..pipeline.report import listed
from ..pipeline.topology import MeshMarks, misfit_error
from ..scene import checks
from ..scene.commit import write_found_marks
from ..scene.faces import ObjectPiece, read_face
from ..scene.mark_files import apply_marks
from ..scene.mark_transfer import ObjectTopology
from ..scene.marks import is_marked_head
from ..scene.meshes import active_scene, ensure_object_mode, key_blocks, mesh_of
from ..scene.placement import assign_parts
from ..solver.model.errors import TransferError
from ..solver.model.limits import check_size


@dataclass(frozen=True)
class FaceChoice:
    """What the command line says about one face. `role` is "source" or "target"."""

    role: str
    head: str | None
    parts: Sequence[str] | None
    mark_files: Sequence[Sequence[MeshMarks]] = field(default_factory=list)


def scene_meshes(without: Collection[bpy.types.Object] = ()) -> list[bpy.types.Object]:
    """The scene's meshes, but for the shapes that bones are drawn with."""
    objects = active_scene().objects
    widgets = {bone.custom_shape for obj in objects if obj.pose for bone in obj.pose.bones}
    meshes = [obj for obj in objects if obj.type == "MESH" and obj not in widgets and obj not in without]
    ensure_object_mode(meshes)
    return meshes


def named_parts(choice: FaceChoice) -> list[bpy.types.Object]:
    return [checks.find_object(name) for name in choice.parts or ()]


def find_head(
    choice: FaceChoice, meshes: Sequence[bpy.types.Object], key_count: int = 0
) -> tuple[bpy.types.Object, MarkedFace[ObjectPiece] | None]:
    """The head, with the mark files applied. If its marks had to be detected to find it, also those."""
    head = checks.find_object(choice.head) if choice.head else None
    if head:
        checks.check_mesh(head)
        meshes = [head, *find_parts(choice, head, meshes)] if choice.mark_files else [head]
    if not meshes:
        raise TransferError(f"There is no mesh to take as the {choice.role}")
    largest = head or max(meshes, key=lambda obj: len(mesh_of(obj).vertices))
    check_size(len(mesh_of(largest).vertices), key_count, f'"{largest.name}"')  # before the search, which takes long
    _apply_mark_files(choice, meshes)
    if head:
        return head, None
    meshes = [obj for obj in meshes if obj not in named_parts(choice)]
    if choice.role == "source":
        meshes = [obj for obj in meshes if key_blocks(obj)] or meshes
    heads = [obj for obj in meshes if is_marked_head(obj)]
    if len(heads) > 1:
        names = listed([f'"{obj.name}"' for obj in heads])
        raise TransferError(f"There are several marked heads: {names}. Name one with --{choice.role}")
    if heads or len(meshes) == 1:
        return (heads or meshes)[0], None
    return _detect_head(choice.role, meshes)


def _apply_mark_files(choice: FaceChoice, meshes: Sequence[bpy.types.Object]) -> None:
    if any(apply_marks(saved, meshes) for saved in choice.mark_files):
        return
    if choice.mark_files and not any(map(is_marked_head, meshes)):
        raise misfit_error([saved[0] for saved in choice.mark_files], [ObjectTopology(obj) for obj in meshes])


def _detect_head(role: str, meshes: Sequence[bpy.types.Object]) -> tuple[bpy.types.Object, MarkedFace[ObjectPiece]]:
    """Among unmarked meshes, the head is the one on which lids and lips are found."""
    largest, *others = sorted(meshes, key=lambda obj: -len(mesh_of(obj).vertices))
    marked = with_all_marks(read_face(largest, others, keys=role == "source"), role)
    found = np.concatenate(list(marked.found.values()))
    write_found_marks(marked)
    return max(marked.loaded.pieces, key=lambda piece: len(piece.own(found))).obj, marked


def find_parts(
    choice: FaceChoice, head: bpy.types.Object, meshes: Sequence[bpy.types.Object], *rivals: bpy.types.Object
) -> list[bpy.types.Object]:
    """The parts that are named, or else the meshes that sit in or on the head rather than a rival."""
    if choice.parts is not None:
        return named_parts(choice)
    for obj in (head, *rivals):
        checks.check_mesh(obj)
        checks.check_head(obj)
    # Backups and old versions live in collections that are switched off.
    in_use = {obj for layer in active_scene().view_layers for obj in layer.objects}
    return assign_parts([head, *rivals], [obj for obj in meshes if obj in in_use or head not in in_use])[0]
