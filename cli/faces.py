"""Finds the heads and their parts in an opened file, where the command line does not name them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace

from ..pipeline.characters import FoundHeads, detect_heads
from ..pipeline.marking import store_detected_marks
from ..pipeline.report import quoted
from ..pipeline.stores.faces import Detected
from ..pipeline.stores.placement import by_name, marked_heads, parts_of_heads
from ..pipeline.stores.reading import check_head
from ..pipeline.stores.store import StoredMesh
from ..pipeline.topology import MeshMarks, match_marks, misfit_error
from ..solver.model.errors import TransferError
from ..solver.model.limits import check_size
from .opened import Opened


@dataclass(frozen=True)
class FaceChoice:
    """What the command line says about one face. `role` is "source" or "target"."""

    role: str
    head: str | None
    parts: Sequence[str] | None
    mark_files: Sequence[Sequence[MeshMarks]] = field(default_factory=list)


def meshes_but(opened: Opened, without: Collection[StoredMesh]) -> list[StoredMesh]:
    return [mesh for mesh in opened.meshes() if mesh not in without]


def named_parts(opened: Opened, choice: FaceChoice) -> list[StoredMesh]:
    return [opened.find(name) for name in choice.parts or ()]


def find_heads(opened: Opened, choice: FaceChoice, meshes: Sequence[StoredMesh], key_count: int = 0) -> FoundHeads:
    """Return the named head, or else the marked ones after applying the mark files, or else all that are detected.

    Detected marks are stored, so that no face is searched twice.
    """
    head = opened.find(choice.head) if choice.head else None
    if head:
        meshes = [head, *find_parts(opened, choice, head, meshes)] if choice.mark_files else [head]
    if not meshes:
        raise TransferError(f"There is no mesh to take as the {choice.role}")
    largest = head or max(meshes, key=lambda mesh: mesh.vertex_count)
    check_size(largest.vertex_count, key_count, f'"{largest.name}"')  # This comes before the search, which takes long.
    if choice.mark_files and not (apply_mark_files(choice, meshes) or any(mesh.is_marked_head() for mesh in meshes)):
        raise misfit_error([saved[0] for saved in choice.mark_files], meshes)
    if head:
        return FoundHeads({head: None})
    parts = named_parts(opened, choice)
    meshes = [mesh for mesh in meshes if mesh not in parts] or meshes
    meshes = opened.in_use(meshes) or meshes
    likely = [mesh for mesh in meshes if choice.role != "source" or mesh.key_names()] or meshes
    if heads := likely if len(likely) == 1 else marked_heads(likely):
        return FoundHeads(dict.fromkeys(heads))
    # All meshes are searched, since eyeballs with no keys still show where the eyes are.
    found = detect_heads(meshes, choice.role)
    found = replace(found, heads={head: face for head, face in found.heads.items() if head in likely} or found.heads)
    for face in filter(None, found.heads.values()):
        store_detected_marks(face, ExitStack())
    return found


def only_head(choice: FaceChoice, found: FoundHeads) -> StoredMesh:
    if len(found.heads) > 1:
        names = quoted(head.name for head in found.heads)
        raise TransferError(f"There are several heads: {names}. Name one with --{choice.role}")
    return next(iter(found.heads))


def detected_on(found: FoundHeads, head: StoredMesh) -> Detected:
    return face.detected if (face := found.heads[head]) else Detected()


def apply_mark_files(choice: FaceChoice, meshes: Sequence[StoredMesh]) -> bool:
    """Apply the first mark file that fits, and tell whether any did."""
    found = next(filter(None, (match_marks(saved, meshes) for saved in choice.mark_files)), {})
    for mesh, marks in found.items():
        mesh.replace_marks(marks)
    return bool(found)


def find_parts(
    opened: Opened, choice: FaceChoice, head: StoredMesh, meshes: Sequence[StoredMesh], *other_heads: StoredMesh
) -> list[StoredMesh]:
    """Return the named parts, or else the meshes that sit in or on this head and not one of the `other_heads`."""
    for mesh in (head, *other_heads):
        check_head(mesh)
    if choice.parts is None:
        return parts_of_heads([head, *other_heads], opened.in_use(meshes) if opened.in_use([head]) else meshes)[0]
    return by_name(mesh for mesh in named_parts(opened, choice) if mesh is not head)
