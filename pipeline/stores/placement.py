"""Decides which head a loose part belongs to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from ...solver.model.arrays import Floats
from ..names.mark_names import has_lids_and_lips
from .ledger import Ledger
from .seams import SeamFinder
from .store import StoredMesh

# How far outside a head's bounds a part may start, as a fraction of the bounds' shortest side.
REACH = 0.1
# How far from the skin teeth and eyeballs lie at most, in the same unit.
NEAR = 0.2
SAMPLES, _FEW_SAMPLES = 2000, 50
_UNEVEN = 1.001  # Scales along two axes that differ by a smaller factor are one scale, rounded.
MIRROR = np.diag([-1.0, 1.0, 1.0, 1.0])


def is_flattened(matrix: Floats) -> bool:
    return not np.isfinite(matrix).all() or bool(np.linalg.matrix_rank(matrix[:3, :3]) < 3)


def uneven_scale(matrix: Floats) -> Floats | None:
    """Return the part of a (4, 4) matrix that changes a shape, at the same volume, or None if it has none."""
    _, scales, axes = np.linalg.svd(matrix[:3, :3])
    stretch = np.eye(4)
    stretch[:3, :3] = axes.T * (scales / np.cbrt(scales.prod())) @ axes
    return stretch if scales[0] > _UNEVEN * scales[2] else None


def transformed(points: Floats, matrix: Floats | None) -> Floats:
    """Apply a (4, 4) matrix to (n, 3) points. None is the identity."""
    return points if matrix is None else (points @ matrix[:3, :3].T + matrix[:3, 3]).astype(np.float32)


class _HeadBounds:
    """A head with its padded bounds, against which loose parts are tested."""

    def __init__(self, mesh: StoredMesh) -> None:
        self.mesh = mesh
        columns = np.ascontiguousarray(mesh.rest.T)
        low, high = columns.min(axis=1), columns.max(axis=1)
        margin = REACH * (high - low).min()
        self.low, self.high = low - margin, high + margin

    def grow(self, skin: Sequence[StoredMesh]) -> None:
        """Grow the bounds to hold this `skin`, but by at most their longest side, since it may be a whole body."""
        points = np.concatenate([[self.low, self.high], *(_in_space_of(self.mesh, mesh) for mesh in skin)])
        most = (self.high - self.low).max()
        self.low = np.maximum(points.min(axis=0), self.low - most)
        self.high = np.minimum(points.max(axis=0), self.high + most)

    def holds(self, world_points: Floats) -> bool:
        local = transformed(world_points, np.linalg.inv(self.mesh.matrix))
        return bool(((local >= self.low) & (local <= self.high)).all(axis=1).any())

    def rank(self, part: StoredMesh, world_points: Floats) -> tuple[float, ...]:
        """Return a sort key that is higher the likelier the part is this head's. It decides between nearby heads."""
        head = self.mesh
        local = transformed(_sample(world_points, _FEW_SAMPLES), np.linalg.inv(head.matrix))
        x, y, z = np.ascontiguousarray(_sample(head.rest, 10 * SAMPLES).T)
        apart = [((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2).min() for a, b, c in local.tolist()]
        distance = np.sqrt(np.median(apart)) / (self.high - self.low).min()
        keys, head_keys = (mesh.key_names() - Ledger(mesh).entries.keys() for mesh in (part, head))
        return (
            head.lineage[0] in part.lineage,
            not set(head.lineage).isdisjoint(part.lineage),
            bool(distance < NEAR),
            not head.collections.isdisjoint(part.collections),
            bool(keys & head_keys) if keys else not head_keys,
            -float(distance),
        )


def _sample(points: Floats, count: int) -> Floats:
    return points[:: len(points) // count + 1]


def by_name(meshes: Iterable[StoredMesh]) -> list[StoredMesh]:
    """Sort meshes and drop repeats, so that a face reads the same in whatever order its parts were given."""
    return sorted(dict.fromkeys(meshes), key=lambda mesh: mesh.name)


def _in_space_of(head: StoredMesh, mesh: StoredMesh) -> Floats:
    return transformed(mesh.rest, np.linalg.solve(head.matrix, mesh.matrix))


def further_skin(head: StoredMesh, meshes: Iterable[StoredMesh]) -> list[StoredMesh]:
    """Return the meshes that seams join to the head, directly or by way of each other.

    A mesh with lids and lips of its own must meet the head itself, since two heads may be made to fit one body.
    """
    loose = [mesh for mesh in meshes if mesh.triangle_count and not is_flattened(mesh.matrix)]
    skin = [head] if loose and not is_flattened(head.matrix) else []
    for one in skin:  # The list grows as it is read.
        seams = SeamFinder(one)
        loose = [mesh for mesh in loose if mesh not in skin and not np.array_equal(mesh.rest, one.rest)]
        met = [mesh for mesh in loose if seams.meets(mesh, _in_space_of(one, mesh))]
        skin += [mesh for mesh in met if one is head or not has_lids_and_lips(mesh.marks())]
    return skin[1:]


def marked_heads(meshes: Sequence[StoredMesh]) -> list[StoredMesh]:
    """Return one mesh for each face that has marks. Of a face in several objects, it is the one with the most keys."""
    marked = [mesh for mesh in meshes if mesh.is_marked_head()]
    heads = sorted(marked, key=lambda mesh: -len(mesh.key_names()))
    for head in heads if len(heads) > 1 else ():
        for mesh in further_skin(head, meshes):
            if mesh in heads:
                heads.remove(mesh)
    return [mesh for mesh in marked if mesh in heads]


def parts_of_heads(heads: Sequence[StoredMesh], candidates: Iterable[StoredMesh]) -> list[list[StoredMesh]]:
    """Return, for each head, the candidates that sit in or on it, by name.

    Copies of a head are left out. So are other marked heads, and the parts that fit those better.
    """
    parts: list[list[StoredMesh]] = [[] for _ in heads]
    loose = by_name(mesh for mesh in candidates if mesh not in heads)
    skins = {head: further_skin(head, loose) for head in heads}
    others = [mesh for mesh in loose if mesh.is_marked_head() and not any(mesh in skin for skin in skins.values())]
    owners = [_HeadBounds(mesh) for mesh in [*heads, *others] if loose and not is_flattened(mesh.matrix)]
    for owner in owners:
        owner.grow(skins.get(owner.mesh, ()))
    for part in loose:
        if part in others or is_flattened(part.matrix) or any(np.array_equal(part.rest, o.mesh.rest) for o in owners):
            continue
        world = transformed(_sample(part.rest, SAMPLES), part.matrix)
        skinned = [owner for owner in owners if part.skeleton is not None and owner.mesh.skeleton == part.skeleton]
        holders = [owner for owner in skinned or owners if owner.holds(world)]
        if len(holders) > 1:
            holders = [max(holders, key=lambda owner: owner.rank(part, world))]
        if holders and holders[0].mesh in heads:
            parts[heads.index(holders[0].mesh)].append(part)
    return parts
