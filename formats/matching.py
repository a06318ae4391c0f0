"""Finds an imported mesh again in its file, and carries its keys back there.

An importer turns, scales and skins what it reads, may merge vertices, and leaves no record of any of it; and the artist
may have applied transforms since. So the way back is measured: an affine map is fitted between the two sets of points.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..pipeline.mark_names import MAX_NAME_BYTES
from ..solver.geometry.vectors import apply, mask_of
from ..solver.model.arrays import Floats, Ints
from ..solver.model.errors import TransferError
from ..solver.model.result import Motion

# Of the size of what is compared: more than this is an edit, and less is rounding.
_TOLERANCE = 1e-3
_FLOAT_ROUNDING = 16 * float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class EditedMesh:
    """A mesh as it is in Blender now, with all of its keys in order."""

    name: str
    rest: Floats
    triangles: Ints
    keys: Mapping[str, Motion]


@dataclass(frozen=True, eq=False)
class StoredMesh:
    """A mesh as its file has it.

    positions: (n, 3), in the space in which its format's writer takes keys.
    own_key:   gives the (n, 3) offsets of the key that a name and a place in the list stand for, if it has that.
    triangles: where an importer keeps their order while it merges vertices.
    unskinned: its positions before the skin, where an importer may have kept those, and `linear` from there.
    """

    name: str
    positions: Floats
    own_key: Callable[[str, int], Floats | None]
    triangles: Ints | None = None
    unskinned: Floats | None = None
    linear: Floats | None = None


def _affine(points: Floats, goals: Floats) -> Floats | None:
    """The (3, 3) matrix that, with a shift, takes rows of `points` to `goals`. None if there is none."""
    rounding = _FLOAT_ROUNDING * np.abs(goals).max()
    points, centred = points - points.mean(axis=0, dtype=float), goals - goals.mean(axis=0, dtype=float)
    # A flat card says nothing about its third axis, which a rotation and a scale then fill in.
    u, spread, vt = np.linalg.svd(points.T @ centred)
    u[:, 2] *= np.linalg.det(u @ vt)
    matrix = u @ vt * spread.sum() / max(np.square(points).sum(), 1e-300)
    matrix += np.linalg.lstsq(points, centred - points @ matrix, rcond=_TOLERANCE)[0]
    fits = np.abs(points @ matrix - centred).max() <= _TOLERANCE * np.ptp(goals, axis=0).max() + rounding
    return matrix if fits and np.linalg.matrix_rank(matrix) == 3 else None


@dataclass(frozen=True, eq=False)
class Match:
    """`origins` has the edited mesh's vertex for each stored one, and `linear` (n, 3, 3) carries its offsets there."""

    edited: EditedMesh
    stored: StoredMesh
    origins: Ints
    linear: Floats

    def changed_keys(self) -> dict[str, Motion]:
        """The keys that the file lacks, or has otherwise."""
        changed, count = {}, len(self.edited.rest)
        rounding = _FLOAT_ROUNDING * np.abs(self.edited.rest).max() * np.abs(self.linear).max()
        for number, (name, motion) in enumerate(self.edited.keys.items()):
            vertices = np.flatnonzero(mask_of(motion.vertices, count)[self.origins])
            carried = Motion(vertices, apply(self.linear[vertices], motion.dense(count)[self.origins[vertices]]))
            own = self.stored.own_key(name, number)
            if own is None or np.abs(carried.dense(len(own)) - own).max() > _TOLERANCE * np.abs(own).max() + rounding:
                changed[name] = carried
        return changed


def _origins(edited: EditedMesh, stored: StoredMesh) -> list[Ints]:
    ways = [np.arange(len(edited.rest))] if len(edited.rest) == len(stored.positions) else []
    if stored.triangles is not None and stored.triangles.shape == edited.triangles.shape:
        ways.append(np.zeros(len(stored.positions), int))
        ways[-1][stored.triangles] = edited.triangles
    return ways


def _match(edited: EditedMesh, stored: StoredMesh) -> Match | None:
    moving = np.zeros(len(edited.rest), bool)
    for motion in edited.keys.values():
        moving[motion.vertices] = True
    for origins in _origins(edited, stored):
        # A body that was imported in another pose than a viewer's fits only where its head is.
        for rows in (np.arange(len(origins)), np.flatnonzero(moving[origins])):
            for points, onwards in ((stored.positions, np.eye(3)), (stored.unskinned, stored.linear)):
                if points is None or onwards is None or not len(rows):
                    continue
                if (matrix := _affine(edited.rest[origins[rows]], points[rows])) is not None:
                    return Match(edited, stored, origins, np.broadcast_to(onwards @ matrix.T, (len(origins), 3, 3)))
    return None


def _stem(name: str) -> bytes:
    """What is left of a name after Blender has shortened it, or numbered it to keep it unique."""
    return re.sub(r"\.\d{3}$", "", name).encode(errors="replace")[: MAX_NAME_BYTES - 8]


def match_meshes(edited: Sequence[EditedMesh], stored: Sequence[StoredMesh], file_name: str) -> list[Match]:
    """The place in the file of each edited mesh. One that was renamed is found by its shape."""
    matches: list[Match] = []
    for mesh in edited:
        free = [one for one in stored if all(match.stored is not one for match in matches)]
        namesakes = [one for one in free if _stem(one.name) == _stem(mesh.name)]
        found = [match for one in namesakes or free if (match := _match(mesh, one))]
        if not found:
            raise TransferError(
                f'"{mesh.name}" is not in {file_name} as it is now. Its keys can be saved back only while its vertices '
                "and rest shape are the file's. Pick the file that it came from, or use Export"
            )
        found = [match for match in found if match.stored.name == mesh.name] or found
        if len(found) > 1:
            names = " or ".join(f'"{match.stored.name}"' for match in found[:4])
            raise TransferError(f'"{mesh.name}" could be {names} of {file_name}. Give it the name that it has there')
        matches += found
    return matches
