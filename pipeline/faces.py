"""A face as an adapter hands it over: one mesh, and which of its vertices are whose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from ..solver.model.arrays import Floats, Ints
from ..solver.model.face import Face
from ..solver.model.names import PROTECT
from .own_keys import ArtistKeys

SliderRange = tuple[float, float]
# Mark to its vertices and their weights.
Marks = Mapping[str, tuple[Ints, Floats]]


@dataclass(frozen=True, eq=False)
class Piece:
    """One object of a face, which holds the face's vertices from `start` up to `stop`. Adapters add what they need."""

    name: str
    start: int
    stop: int

    def own(self, vertices: Ints) -> Ints:
        """Those of the face's vertices that are this object's, as its own indices."""
        return np.asarray(vertices[(vertices >= self.start) & (vertices < self.stop)] - self.start)


AnyPiece = TypeVar("AnyPiece", bound=Piece, covariant=True)


@dataclass(frozen=True, eq=False)
class LoadedFace(Generic[AnyPiece]):
    """A `Face` and the objects that it came from, the head first. The built-in face has none.

    own_keys:     names of the keys that the head has already.
    standing:     the keys, left at some value, that are part of the face's shape at rest.
    moving_bones: the keys whose sliders drive bones as well.
    artist_keys:  those of the head and its parts that the artist made.
    style:        which of the built-in faces it is, if any.
    """

    name: str
    face: Face
    pieces: tuple[AnyPiece, ...] = ()
    slider_ranges: Mapping[str, SliderRange] = field(default_factory=dict)
    own_keys: Sequence[str] = ()
    standing: Sequence[str] = ()
    moving_bones: Sequence[str] = ()
    artist_keys: ArtistKeys = field(default_factory=ArtistKeys)
    style: str | None = None

    def by_object(self, vertices: Sequence[int] | Ints) -> dict[str, Ints]:
        """Vertices of the face as each object's own, under its name. Objects that have none are left out."""
        indices = np.asarray(vertices, np.intp)
        return {piece.name: own for piece in self.pieces if len(own := piece.own(indices))}


def gather_marks(pieces: Sequence[Piece], marks: Sequence[Marks]) -> tuple[dict[str, Ints], Floats | None]:
    """Each piece's own marks as the face's `marks` and `protect`."""
    found: dict[str, list[Ints]] = {}
    protect = None
    for piece, own in zip(pieces, marks, strict=True):
        for mark, (vertices, weights) in own.items():
            if mark == PROTECT and len(vertices):
                protect = np.zeros(pieces[-1].stop, np.float32) if protect is None else protect
                protect[vertices + piece.start] = weights
            elif len(vertices):
                found.setdefault(mark, []).append(vertices + piece.start)
    return {mark: np.concatenate(found[mark]) for mark in sorted(found)}, protect
