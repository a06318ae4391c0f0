"""A face as an adapter hands it over: one mesh, and which of its vertices are whose."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from ..solver.model.arrays import Ints
from ..solver.model.face import Face

SliderRange = tuple[float, float]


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

    own_keys: names of the keys that the head has already.
    """

    name: str
    face: Face
    pieces: tuple[AnyPiece, ...] = ()
    slider_ranges: Mapping[str, SliderRange] = field(default_factory=dict)
    own_keys: Sequence[str] = ()

    def by_object(self, vertices: Sequence[int] | Ints) -> dict[str, Ints]:
        """Vertices of the face as each object's own, under its name. Objects that have none are left out."""
        indices = np.asarray(vertices, np.intp)
        return {piece.name: own for piece in self.pieces if len(own := piece.own(indices))}
