"""Which head a loose part belongs to."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence, Set
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from ..solver.model.arrays import Floats

# How far outside a head's bounds a part may start, as a share of the bounds' shortest side.
REACH = 0.1
# How far from the skin, in the same measure, teeth and eyeballs lie at most.
NEAR = 0.2
SAMPLES, _FEW_SAMPLES = 2000, 50

Mesh = TypeVar("Mesh")


@dataclass(frozen=True, eq=False)
class Placed(Generic[Mesh]):
    """An adapter's `mesh`, whose `points` a `matrix` puts into the world.

    lineage:  itself, and then its parents.
    groups:   what else it is filed under, such as collections.
    own_keys: gives the names of its keys that no transfer made.
    skeleton: what it is skinned to, if anything.
    """

    mesh: Mesh
    points: Floats
    matrix: Floats
    lineage: Sequence[Hashable]
    own_keys: Callable[[], Set[str]]
    groups: Set[Hashable] = frozenset()
    is_marked_head: bool = False
    skeleton: Hashable = None


def is_flattened(matrix: Floats) -> bool:
    return not np.isfinite(matrix).all() or bool(np.linalg.matrix_rank(matrix[:3, :3]) < 3)


def transformed(points: Floats, matrix: Floats | None) -> Floats:
    """Points through a 4x4 matrix."""
    return points if matrix is None else (points @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)


class _Head(Generic[Mesh]):
    """A head that loose parts are tried against."""

    def __init__(self, placed: Placed[Mesh]) -> None:
        self.placed = placed
        columns = np.ascontiguousarray(placed.points.T)
        low, high = columns.min(axis=1), columns.max(axis=1)
        margin = REACH * (high - low).min()
        self.low, self.high = low - margin, high + margin

    def holds(self, world_points: Floats) -> bool:
        local = transformed(world_points, np.linalg.inv(self.placed.matrix))
        return bool(((local >= self.low) & (local <= self.high)).all(axis=1).any())

    def claim(self, part: Placed[Mesh], world_points: Floats) -> tuple[float, ...]:
        """Sorts higher the likelier the part is this head's, for heads that stand close or in one place."""
        head = self.placed
        local = transformed(_sample(world_points, _FEW_SAMPLES), np.linalg.inv(head.matrix))
        x, y, z = np.ascontiguousarray(_sample(head.points, 10 * SAMPLES).T)
        apart = [((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2).min() for a, b, c in local.tolist()]
        distance = np.sqrt(np.median(apart)) / (self.high - self.low).min()
        keys, head_keys = part.own_keys(), head.own_keys()
        return (
            head.lineage[0] in part.lineage,
            not set(head.lineage).isdisjoint(part.lineage),
            bool(distance < NEAR),
            not head.groups.isdisjoint(part.groups),
            bool(keys & head_keys) if keys else not head_keys,
            -float(distance),
        )


def _sample(points: Floats, count: int) -> Floats:
    return points[:: len(points) // count + 1]


def parts_of_heads(heads: Sequence[Placed[Mesh]], candidates: Sequence[Placed[Mesh]]) -> list[list[Mesh]]:
    """For each head, the candidates that sit in or on it, in their order.

    Left out are those that lie elsewhere, copies of a head, and other marked heads with whatever fits those better.
    """
    parts: list[list[Mesh]] = [[] for _ in heads]
    rivals = [placed for placed in candidates if placed.is_marked_head]
    owners = [_Head(placed) for placed in [*heads, *rivals] if not is_flattened(placed.matrix)]
    for part in candidates:
        is_copy = any(np.array_equal(part.points, owner.placed.points) for owner in owners)
        if part.is_marked_head or is_copy or is_flattened(part.matrix):
            continue
        world = transformed(_sample(part.points, SAMPLES), part.matrix)
        wearers = [owner for owner in owners if part.skeleton is not None and owner.placed.skeleton == part.skeleton]
        holders = [owner for owner in wearers or owners if owner.holds(world)]
        if len(holders) > 1:
            holders = [max(holders, key=lambda owner: owner.claim(part, world))]
        if holders and holders[0].placed in heads:
            parts[heads.index(holders[0].placed)].append(part.mesh)
    return parts
