"""Finds the head and its parts in an opened file, where the command line does not name them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..pipeline.characters import Cast
from ..pipeline.marking import MarkedFace
from ..pipeline.report import quoted
from ..pipeline.topology import MeshMarks, match_marks, misfit_error
from ..solver.model.errors import TransferError
from ..solver.model.limits import check_size
from .opened import Mesh, Opened


@dataclass(frozen=True)
class FaceChoice:
    """What the command line says about one face. `role` is "source" or "target"."""

    role: str
    head: str | None
    parts: Sequence[str] | None
    mark_files: Sequence[Sequence[MeshMarks]] = field(default_factory=list)


def meshes_but(opened: Opened[Mesh], without: Collection[Mesh]) -> list[Mesh]:
    return [mesh for mesh in opened.meshes() if mesh not in without]


def named_parts(opened: Opened[Mesh], choice: FaceChoice) -> list[Mesh]:
    return [opened.find(name) for name in choice.parts or ()]


def find_heads(opened: Opened[Mesh], choice: FaceChoice, meshes: Sequence[Mesh], key_count: int = 0) -> Cast[Mesh, Any]:
    """The head that is named, or else those that are marked once the mark files are applied, or else all."""
    head = opened.find(choice.head) if choice.head else None
    if head:
        meshes = [head, *find_parts(opened, choice, head, meshes)] if choice.mark_files else [head]
    if not meshes:
        raise TransferError(f"There is no mesh to take as the {choice.role}")
    largest = max(map(opened.topology, [head] if head else meshes), key=lambda mesh: mesh.vertex_count)
    check_size(largest.vertex_count, key_count, f'"{largest.name}"')  # before the search, which takes long
    if (
        not apply_mark_files(opened, choice, meshes)
        and choice.mark_files
        and not any(map(opened.is_marked_head, meshes))
    ):
        raise misfit_error([saved[0] for saved in choice.mark_files], list(map(opened.topology, meshes)))
    if head:
        return Cast([(head, None)])
    parts = named_parts(opened, choice)
    meshes = [mesh for mesh in meshes if mesh not in parts] or meshes
    meshes = opened.in_use(meshes) or meshes
    likely = [mesh for mesh in meshes if choice.role != "source" or opened.key_names([mesh])] or meshes
    if heads := [mesh for mesh in likely if len(likely) == 1 or opened.is_marked_head(mesh)]:
        return Cast([(head, None) for head in heads])
    cast = opened.find_cast(meshes, choice.role)  # among all, since eyeballs with no keys still show where the eyes are
    cast = replace(cast, heads=[found for found in cast.heads if found[0] in likely] or cast.heads)
    for _, marked in cast.heads:
        if marked:
            opened.keep_found_marks(marked)
    return cast


def only_head(opened: Opened[Mesh], choice: FaceChoice, cast: Cast[Mesh, Any]) -> tuple[Mesh, MarkedFace[Any] | None]:
    if len(cast.heads) > 1:
        names = quoted(opened.topology(head).name for head, _ in cast.heads)
        raise TransferError(f"There are several heads: {names}. Name one with --{choice.role}")
    return cast.heads[0]


def apply_mark_files(opened: Opened[Mesh], choice: FaceChoice, meshes: Sequence[Mesh]) -> bool:
    """Whether any of them fits."""
    by_topology = {opened.topology(mesh): mesh for mesh in meshes}
    for saved in choice.mark_files:
        if found := match_marks(saved, list(by_topology)):
            for topology, marks in found.items():
                opened.set_marks(by_topology[topology], marks)
            return True
    return False


def find_parts(
    opened: Opened[Mesh], choice: FaceChoice, head: Mesh, meshes: Sequence[Mesh], *rivals: Mesh
) -> list[Mesh]:
    """The parts that are named, or else the meshes that sit in or on the head rather than a rival."""
    if choice.parts is None:
        return opened.parts_of(head, opened.in_use(meshes) if opened.in_use([head]) else meshes, rivals)
    parts = {mesh for mesh in named_parts(opened, choice) if mesh != head}
    return sorted(parts, key=lambda mesh: opened.topology(mesh).name)
