"""A face as the pipeline holds it: one joined mesh for the solver, and the range of vertices that each object has."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...solver.model.arrays import Floats, Ints
from ...solver.model.face import Face
from ...solver.model.result import Motion
from ..names.own_keys import ArtistKeys
from .ledger import Ledger
from .placement import transformed
from .store import SliderRange, StoredMesh, key_names


@dataclass(frozen=True, eq=False)
class Piece:
    """One mesh of a face, which holds the face's vertices from `start` up to `stop`.

    to_face: (4, 4) from the mesh's own space to the face's, or None where those are the same.
    """

    mesh: StoredMesh
    start: int
    stop: int
    to_face: Floats | None

    @property
    def name(self) -> str:
        return self.mesh.name

    @property
    def winding(self) -> int:
        """-1 if the corners of its triangles are in reverse order on the face, because it is mirrored, or else 1."""
        return -1 if self.to_face is not None and np.linalg.det(self.to_face) < 0 else 1

    @property
    def face_to_world(self) -> Floats:
        return self.mesh.matrix if self.to_face is None else self.mesh.matrix @ np.linalg.inv(self.to_face)

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.mesh)

    def own(self, vertices: Ints) -> Ints:
        """Return those of the face's (k,) `vertices` that belong to this mesh, as indices into the mesh."""
        return np.asarray(vertices[(vertices >= self.start) & (vertices < self.stop)] - self.start)

    def points_to_face(self, points: Floats) -> Floats:
        return transformed(points, self.to_face)

    def points_from_face(self, points: Floats) -> Floats:
        return transformed(points, None if self.to_face is None else np.linalg.inv(self.to_face))

    def offsets_to_face(self, offsets: Floats) -> Floats:
        return offsets if self.to_face is None else offsets @ self.to_face[:3, :3].T.astype(np.float32)

    def offsets_from_face(self, offsets: Floats) -> Floats:
        return offsets if self.to_face is None else offsets @ np.linalg.inv(self.to_face[:3, :3]).T.astype(np.float32)

    def motion(self, name: str) -> Motion:
        """Return one of the mesh's keys as it is now, on the face's vertices and in the face's space."""
        motion = Motion.of(self.mesh.key_offsets(name))
        return Motion(motion.vertices + self.start, self.offsets_to_face(motion.offsets))


@dataclass(frozen=True)
class Detected:
    """The names of the marks that had to be detected on a face, the meshes that they are on, and any doubts."""

    marks: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    def __add__(self, later: Detected) -> Detected:
        both = zip(vars(self).values(), vars(later).values(), strict=True)
        return Detected(*(tuple(dict.fromkeys(first + second)) for first, second in both))


@dataclass(frozen=True, eq=False)
class LoadedFace:
    """A `Face` and the meshes that it came from, the head first. The built-in face has none.

    own_keys:     names of the keys that the head had when it was read.
    standing:     the keys, left at some value, that are part of the face's shape at rest.
    moving_bones: the keys whose sliders drive bones as well.
    artist_keys:  the keys of the head and its parts that the artist made.
    style:        which of the built-in faces it is, if any.
    is_marked:    whether its missing marks have been looked for, so that it need not be searched again.
    """

    name: str
    face: Face
    pieces: tuple[Piece, ...] = ()
    slider_ranges: Mapping[str, SliderRange] = field(default_factory=dict)
    own_keys: Sequence[str] = ()
    standing: Sequence[str] = ()
    moving_bones: Sequence[str] = ()
    artist_keys: ArtistKeys = field(default_factory=ArtistKeys)
    style: str | None = None
    detected: Detected = Detected()
    is_marked: bool = False

    @property
    def meshes(self) -> list[StoredMesh]:
        return [piece.mesh for piece in self.pieces]

    def key_names(self) -> list[str]:
        """Return the keys that its meshes have now."""
        return key_names(self.meshes)

    def motion(self, name: str) -> Motion:
        """Return one key as it is on its meshes now."""
        motions = [Motion.sum(()), *(piece.motion(name) for piece in self.pieces if name in piece.mesh.key_names())]
        return Motion(np.concatenate([m.vertices for m in motions]), np.concatenate([m.offsets for m in motions]))

    def by_object(self, vertices: Sequence[int] | Ints) -> dict[str, Ints]:
        """Split (k,) vertices of the face into indices of its meshes, by name. Meshes that have none are left out."""
        indices = np.asarray(vertices, np.intp)
        return {piece.name: own for piece in self.pieces if len(own := piece.own(indices))}

    def detached(self) -> LoadedFace:
        """Return a source as plain arrays, which outlast its store and can be sent to another process."""
        return replace(self, pieces=(), artist_keys=ArtistKeys(clips=self.artist_keys.clips))
