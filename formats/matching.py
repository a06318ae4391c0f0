"""Matches an imported mesh to the mesh in its original file, and maps its keys back into that file's space.

An importer rotates, scales and skins what it reads, may merge vertices, and records none of this. The artist may also
have applied transforms since. So the inverse is found by fitting an affine map between the two sets of points.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..pipeline.names.mark_names import MAX_NAME_BYTES
from ..pipeline.stores.ledger import Ledger
from ..solver.geometry.vectors import apply, mask_of
from ..solver.model.arrays import Floats, Ints
from ..solver.model.errors import TransferError
from ..solver.model.result import Motion

# A difference above this fraction of the compared size is an edit. A smaller one is rounding.
_TOLERANCE = 1e-3
_FLOAT_ROUNDING = 16 * float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class EditedMesh:
    """A mesh as it is in Blender now, with all of its keys in order. `follows` names the head that drives each.

    A head that was cut open also has its `sealed` mesh, and the `cut`, from `cut_records`.
    """

    name: str
    rest: Floats
    triangles: Ints
    keys: Mapping[str, Motion]
    ledger: Ledger
    follows: Mapping[str, str] = field(default_factory=dict)
    sealed: EditedMesh | None = None
    cut: bytes = b""


@dataclass(frozen=True, eq=False)
class FileMesh:
    """A mesh as it is stored in its file.

    positions: (n, 3), in the space in which the format's writer takes keys.
    own_key:   returns the (n, 3) offsets of the file's key for a Blender key's name and index, or None.
    triangles: (m, 3), given if the importer keeps their order while it merges vertices.
    unskinned: (n, 3) positions before skinning, given if the importer may have kept those.
    linear:    the matrices that take offsets from the space of `unskinned` to that of `positions`.
    origins:   (n,) the edited mesh's vertex for each one, if that is known.
    """

    name: str
    positions: Floats
    own_key: Callable[[str, int], Floats | None]
    triangles: Ints | None = None
    unskinned: Floats | None = None
    linear: Floats | None = None
    origins: Ints | None = None


def _affine(points: Floats, targets: Floats) -> Floats | None:
    """Return the (3, 3) linear part of the affine map from (n, 3) `points` to `targets`, or None if none fits.

    The matrix multiplies row vectors.
    """
    rounding = _FLOAT_ROUNDING * np.abs(targets).max()
    points, centred = points - points.mean(axis=0, dtype=float), targets - targets.mean(axis=0, dtype=float)
    # A flat card leaves the third axis undetermined, so fit a similarity first and only then a general correction.
    u, spread, vt = np.linalg.svd(points.T @ centred)
    u[:, 2] *= np.linalg.det(u @ vt)
    matrix = u @ vt * spread.sum() / max(np.square(points).sum(), 1e-300)
    matrix += np.linalg.lstsq(points, centred - points @ matrix, rcond=_TOLERANCE)[0]
    fits = np.abs(points @ matrix - centred).max() <= _TOLERANCE * np.ptp(targets, axis=0).max() + rounding
    return matrix if fits and np.linalg.matrix_rank(matrix) == 3 else None


@dataclass(frozen=True, eq=False)
class Match:
    """An edited mesh and its stored counterpart of n vertices.

    origins: (n,) the edited mesh's vertex for each stored vertex.
    linear:  (n, 3, 3) maps the edited mesh's offsets into the file's space.
    """

    edited: EditedMesh
    stored: FileMesh
    origins: Ints
    linear: Floats

    def changed_keys(self) -> dict[str, Motion]:
        """Return the keys that the file lacks or that differ from its own, in the file's space."""
        changed, count = {}, len(self.edited.rest)
        rounding = _FLOAT_ROUNDING * np.abs(self.edited.rest).max() * np.abs(self.linear).max()
        for number, (name, motion) in enumerate(self.edited.keys.items()):
            vertices = np.flatnonzero(mask_of(motion.vertices, count)[self.origins])
            carried = Motion(vertices, apply(self.linear[vertices], motion.dense(count)[self.origins[vertices]]))
            own = self.stored.own_key(name, number)
            if own is None or np.abs(carried.dense(len(own)) - own).max() > _TOLERANCE * np.abs(own).max() + rounding:
                changed[name] = carried
        return changed


def _origins(edited: EditedMesh, stored: FileMesh) -> list[Ints]:
    """Return the possible maps from stored to edited vertices: by equal index, and by equal triangle corners."""
    if stored.origins is not None:
        return [stored.origins] if stored.origins.max() < len(edited.rest) else []
    candidates: list[Ints] = [np.arange(len(edited.rest))] if len(edited.rest) == len(stored.positions) else []
    if stored.triangles is not None and stored.triangles.shape == edited.triangles.shape:
        candidates.append(np.zeros(len(stored.positions), int))
        candidates[-1][stored.triangles] = edited.triangles
    return candidates


def _match(edited: EditedMesh, stored: FileMesh) -> Match | None:
    moving = np.zeros(len(edited.rest), bool)
    for motion in edited.keys.values():
        moving[motion.vertices] = True
    for origins in _origins(edited, stored):
        # If the body was imported in another pose, only the head fits, so the moving vertices are also tried alone.
        for rows in (np.arange(len(origins)), np.flatnonzero(moving[origins])):
            for points, to_file_space in ((stored.positions, np.eye(3)), (stored.unskinned, stored.linear)):
                if points is None or to_file_space is None or not len(rows):
                    continue
                if (matrix := _affine(edited.rest[origins[rows]], points[rows])) is not None:
                    linear = np.broadcast_to(to_file_space @ matrix.T, (len(origins), 3, 3))
                    return Match(edited, stored, origins, linear)
    return None


def _stem(name: str) -> bytes:
    """Return the part of a name that survives Blender's truncation and its numeric suffix, such as ".001"."""
    return re.sub(r"\.\d{3}$", "", name).encode(errors="replace")[: MAX_NAME_BYTES - 8]


def match_meshes(edited: Sequence[EditedMesh], stored: Sequence[FileMesh], file_name: str) -> list[Match]:
    """Return the stored mesh that matches each edited mesh. A renamed mesh is found by its shape."""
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
