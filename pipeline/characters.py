"""Finds the heads among a scene's meshes, when none is named and there may be several characters."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from ..solver.model.errors import MarkError, TransferError
from .marking import feature_vertices, with_all_marks
from .report import quoted
from .stores.faces import LoadedFace
from .stores.placement import REACH, by_name, is_flattened, marked_heads, parts_of_heads, transformed
from .stores.reading import read_face
from .stores.store import StoredMesh

_FEWEST_TRIANGLES = 100  # A simpler prop cannot have lids and lips, so no time is spent on looking at it.


@dataclass(frozen=True, eq=False)
class FoundHeads:
    """`heads` has each head's face with its detected marks, or None if it had marks. `warnings` name others."""

    heads: dict[StoredMesh, LoadedFace | None] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def detect_heads(meshes: Iterable[StoredMesh], role: str = "target") -> FoundHeads:
    """Return the marked heads, and those on which lids and lips are found. Nothing is written.

    Each cluster of meshes that touch is searched, and searched again without the character that was found in it. A
    doubtful face counts only if there is no other. Raises `MarkError` if there is none at all.
    """
    solid = by_name(mesh for mesh in meshes if mesh.triangle_count)
    if not solid:
        raise TransferError(f"There is no mesh to take as the {role}")
    found, rest = FoundHeads(), [mesh for mesh in solid if not is_flattened(mesh.matrix)] or solid
    for head in marked_heads(rest):
        found.heads[head] = None
        rest = _without_character(head, rest)
    doubtful: list[tuple[StoredMesh, LoadedFace]] = []
    refusals, clusters = [], _clusters(rest)
    while clusters:
        cluster = clusters.pop(0)
        if found.heads and sum(mesh.triangle_count for mesh in cluster) < _FEWEST_TRIANGLES:
            continue
        try:
            marked = with_all_marks(read_face(cluster, keys=role == "source", as_seen=role != "source"), role)
        except MarkError as error:
            refusals.append(error)
            continue
        head = max(marked.pieces, key=lambda piece: len(piece.own(feature_vertices(marked)))).mesh
        if marked.detected.warnings:
            doubtful.append((head, marked))
        else:
            found.heads[head] = marked
        clusters[:0] = _clusters(_without_character(head, cluster))
    if not found.heads and not doubtful:
        raise min(refusals, key=lambda refusal: refusal.on_skin is None)  # Prefer one that saw a face.
    if not found.heads:
        found.heads.update([doubtful.pop(0)])
    if names := [head.name for head, _ in doubtful]:
        found.warnings.append(f"Left out what may be another face: {quoted(names)}. Mark it, or name it as the target")
    return found


def _are_apart(one: Hashable, other: Hashable) -> bool:
    return one is not None and other is not None and one != other


def _without_character(head: StoredMesh, meshes: Sequence[StoredMesh]) -> list[StoredMesh]:
    """Return the meshes without the head, its copies, what sits in it, and what else its skeleton moves."""
    parts = parts_of_heads([head], [mesh for mesh in meshes if not _are_apart(mesh.skeleton, head.skeleton)])[0]
    return [
        mesh
        for mesh in meshes
        if mesh not in (head, *parts)
        and (head.skeleton is None or mesh.skeleton != head.skeleton)
        and not (np.array_equal(mesh.rest, head.rest) and np.array_equal(mesh.matrix, head.matrix))
    ]


def _clusters(meshes: Sequence[StoredMesh]) -> list[list[StoredMesh]]:
    """Group meshes that share a skeleton, or whose bounds touch unless their skeletons differ. The largest go first."""
    from ..solver.geometry.mesh import components  # This loads scipy.

    meshes = sorted(meshes, key=lambda mesh: -mesh.vertex_count)
    if len(meshes) < 2:
        return [meshes] if meshes else []
    local = ([*product(*zip(one.rest.min(axis=0), one.rest.max(axis=0), strict=True))] for one in meshes)
    corners = np.array([transformed(np.array(box), one.matrix) for box, one in zip(local, meshes, strict=True)])
    margin = REACH * np.ptp(corners, axis=1).min(axis=1, keepdims=True)
    low, high = corners.min(axis=1) - margin, corners.max(axis=1) + margin
    reaches = (low[:, None] <= high).all(axis=2)
    numbers: dict[Hashable, int] = {None: 0}
    skeleton = np.array([numbers.setdefault(one.skeleton, len(numbers)) for one in meshes])
    both_skinned = np.outer(skeleton, skeleton) > 0
    one, other = np.nonzero(np.where(both_skinned, skeleton[:, None] == skeleton, reaches & reaches.T))
    cluster_of = components(one, other, len(meshes))
    return [[meshes[index] for index in np.flatnonzero(cluster_of == cluster)] for cluster in np.unique(cluster_of)]


def left_out_notes(candidates: Iterable[StoredMesh], taken: Collection[StoredMesh]) -> list[str]:
    """Name the meshes that belong to none of the `taken` meshes' characters, since they may be another."""
    owners = {node for mesh in taken for node in (mesh.skeleton, mesh.lineage[0])} - {None}
    names = sorted(mesh.name for mesh in candidates if owners.isdisjoint([mesh.skeleton, *mesh.lineage[:2]]))
    return [f"Left out, as they lie apart from the face or are another character: {quoted(names)}"] if names else []
