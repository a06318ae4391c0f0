"""Which of a scene's meshes are heads, where nobody says so and there may be several characters."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Generic

import numpy as np

from ..solver.model.errors import MarkError
from .faces import AnyPiece, LoadedFace
from .marking import MarkedFace, with_all_marks
from .placement import REACH, Mesh, Placed, is_flattened, parts_of_heads, transformed
from .report import quoted


@dataclass(frozen=True, eq=False)
class Cast(Generic[Mesh, AnyPiece]):
    """The heads, each with its marks if those were detected to find it, and what else looks like one."""

    heads: list[tuple[Mesh, MarkedFace[AnyPiece] | None]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def find_heads(
    placed: Sequence[Placed[Mesh]], read: Callable[[Sequence[Mesh]], LoadedFace[AnyPiece]], role: str = "target"
) -> Cast[Mesh, AnyPiece]:
    """The marked heads, and those on which lids and lips are found. `read` makes one face of meshes, in their order.

    Each heap of meshes that touch is searched, and searched again without the character that was found in it. A
    doubtful face counts only if there is no other. Raises `MarkError` if there is none at all.
    """
    cast: Cast[Mesh, AnyPiece] = Cast()
    rest = [one for one in placed if len(one.points) and not is_flattened(one.matrix)] or list(placed)
    for head in [one for one in rest if one.is_marked_head]:
        cast.heads.append((head.mesh, None))
        rest = _without_character(head, rest)
    doubtful: list[tuple[Mesh, MarkedFace[AnyPiece] | None]] = []
    refusals, heaps = [], _heaps(rest)
    while heaps:
        heap = heaps.pop(0)
        try:
            marked = with_all_marks(read([one.mesh for one in heap]), role)
        except MarkError as error:
            refusals.append(error)
            continue
        found = np.concatenate([np.zeros(0, int), *marked.found.values()])
        head = heap[int(np.argmax([len(piece.own(found)) for piece in marked.loaded.pieces]))]
        (doubtful if marked.warnings else cast.heads).append((head.mesh, marked))
        heaps[:0] = _heaps(_without_character(head, heap))
    if not cast.heads and not doubtful:
        raise refusals[0]
    if not cast.heads:
        cast.heads.append(doubtful.pop(0))
    if owners := [marked.owners[0] for _, marked in doubtful if marked]:
        cast.warnings.append(f"Left out what may be another face: {quoted(owners)}. Mark it, or name it as the target")
    return cast


def _are_apart(one: Hashable, other: Hashable) -> bool:
    return one is not None and other is not None and one != other


def _without_character(head: Placed[Mesh], placed: Sequence[Placed[Mesh]]) -> list[Placed[Mesh]]:
    """Less the head, what sits in it, and what else its skeleton moves."""
    others = [one for one in placed if one is not head]
    parts = parts_of_heads([head], [one for one in others if not _are_apart(one.skeleton, head.skeleton)])[0]
    return [
        one
        for one in others
        if one.mesh not in parts
        and (head.skeleton is None or one.skeleton != head.skeleton)
        and not (np.array_equal(one.points, head.points) and np.array_equal(one.matrix, head.matrix))
    ]


def _heaps(placed: Sequence[Placed[Mesh]]) -> list[list[Placed[Mesh]]]:
    """Meshes that share a skeleton, or whose bounds touch unless their skeletons differ. The largest come first."""
    from ..solver.geometry.mesh import components  # loads scipy

    placed = sorted(placed, key=lambda one: -len(one.points))
    if len(placed) < 2:
        return [placed] if placed else []
    local = ([*product(*zip(one.points.min(axis=0), one.points.max(axis=0), strict=True))] for one in placed)
    corners = np.array([transformed(np.array(box), one.matrix) for box, one in zip(local, placed, strict=True)])
    margin = REACH * np.ptp(corners, axis=1).min(axis=1, keepdims=True)
    low, high = corners.min(axis=1) - margin, corners.max(axis=1) + margin
    reaches = (low[:, None] <= high).all(axis=2)
    numbers: dict[Hashable, int] = {None: 0}
    skeleton = np.array([numbers.setdefault(one.skeleton, len(numbers)) for one in placed])
    both_skinned = np.outer(skeleton, skeleton) > 0
    one, other = np.nonzero(np.where(both_skinned, skeleton[:, None] == skeleton, reaches & reaches.T))
    heap_of = components(one, other, len(placed))
    return [[placed[index] for index in np.flatnonzero(heap_of == heap)] for heap in np.unique(heap_of)]


def left_out_notes(names: Iterable[str]) -> list[str]:
    """On meshes that belong to no character that was rigged."""
    names = sorted(names)
    return [f"Left out, as they lie apart from the face or are another character: {quoted(names)}"] if names else []
