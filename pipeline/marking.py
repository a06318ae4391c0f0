"""Finds the marks that a face lacks, and traces a wrong mark to its object."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Generic

from ..solver.model.arrays import Ints
from ..solver.model.errors import MarkError
from .faces import AnyPiece, LoadedFace, Piece
from .report import SceneMarkError

_OFFER = "If they are only painted or sculpted, use Open Face first (in a batch, --open-face)"


@dataclass(frozen=True, eq=False)
class MarkedFace(Generic[AnyPiece]):
    """A face with all its marks, those of them that had to be found, and any doubts about those."""

    loaded: LoadedFace[AnyPiece]
    found: Mapping[str, Ints]
    warnings: tuple[str, ...]

    @property
    def owners(self) -> list[str]:
        """The objects that the found marks are on."""
        vertices = [int(vertex) for mark in self.found.values() for vertex in mark]
        return list(self.loaded.by_object(vertices)) or [self.loaded.name]


@contextmanager
def tracing_marks(**faces: LoadedFace[Piece]) -> Iterator[None]:
    """Turn the solver's `MarkError` into one that names an object. Faces are given as `source=` and `target=`."""
    try:
        yield
    except MarkError as error:
        role = error.face if error.face in faces else list(faces)[-1]
        loaded = faces[role]
        culprits = loaded.by_object(error.vertices)
        head = loaded.name if loaded.pieces else ""
        name = max(culprits, key=lambda owner: len(culprits[owner]), default=head)
        vertices = culprits[name].tolist() if culprits else []
        traced = SceneMarkError(f'"{name or loaded.name}": {error}', error.mark, vertices, role, name)
        for mark, found in error.found.items():
            for owner, own in loaded.by_object(found).items():
                traced.found_on.setdefault(owner, {})[mark] = own.tolist()
        traced.found = traced.found_on.get(name, {})
        raise traced from error


def with_all_marks(loaded: LoadedFace[AnyPiece], role: str) -> MarkedFace[AnyPiece]:
    """The face with its missing marks detected. Nothing is written."""
    from ..solver.detection import complete_marks  # loads scipy

    try:
        with tracing_marks(**{role: loaded}):
            detection = complete_marks(loaded.face)
    except SceneMarkError as error:
        if role == "target" and not error.vertices:
            error.may_be_sealed, error.args = True, (f"{error}. {_OFFER}",)
        raise
    face = replace(loaded.face, marks={**loaded.face.marks, **detection.marks})
    warnings = tuple(f'"{loaded.name}": {warning}' for warning in detection.warnings)
    return MarkedFace(replace(loaded, face=face), detection.marks, warnings)
