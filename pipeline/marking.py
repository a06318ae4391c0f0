"""Finds the marks that a face lacks, and traces a wrong mark to its object."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..solver.model.arrays import Ints
from ..solver.model.errors import MarkError
from ..solver.model.names import LIPS
from .names.mark_names import is_head_mark
from .report import SceneMarkError
from .stores.evidence import with_vertex_colours
from .stores.faces import Detected, LoadedFace
from .stores.store import full_weight

if TYPE_CHECKING:
    from ..solver import Solver

_OFFER = "To cut open what is not modelled, use Open Face first"


@contextmanager
def tracing_marks(**faces: LoadedFace) -> Iterator[None]:
    """Turn the solver's `MarkError` into one that names an object. Faces are given as `source=` and `target=`."""
    try:
        yield
    except MarkError as error:
        role = error.face if error.face in faces else list(faces)[-1]
        loaded = faces[role]
        culprits = loaded.by_object(error.vertices)
        head = loaded.name if loaded.pieces else ""
        if error.on_skin is not None:
            head = next(iter(loaded.by_object([error.on_skin])), head)
        name = max(culprits, key=lambda owner: len(culprits[owner]), default=head)
        vertices = culprits[name].tolist() if culprits else []
        traced = SceneMarkError(f'"{name or loaded.name}": {error}', error.mark, vertices, role, name)
        for mark, found in error.found.items():
            for owner, own in loaded.by_object(found).items():
                traced.found_on.setdefault(owner, {})[mark] = own.tolist()
        traced.on_skin = error.on_skin
        traced.found = traced.found_on.get(name, {})
        raise traced from error


def with_all_marks(loaded: LoadedFace, role: str) -> LoadedFace:
    """Return the face with its missing marks detected. Nothing is written."""
    from ..solver.detection import complete_marks, missing_marks  # loads scipy

    if loaded.is_marked:
        return loaded
    try:
        with tracing_marks(**{role: loaded}):
            detection = complete_marks(with_vertex_colours(loaded) if missing_marks(loaded.face) else loaded.face)
    except SceneMarkError as error:
        if role == "target" and not error.vertices:
            error.may_be_sealed, error.args = True, (f"{error}. {_OFFER}",)
        raise
    found = np.concatenate([np.zeros(0, int), *detection.marks.values()])
    owners = tuple(loaded.by_object(found)) or (loaded.name,) * bool(detection.marks)
    detected = Detected(tuple(detection.marks), owners, tuple(f'"{loaded.name}": {w}' for w in detection.warnings))
    face = replace(loaded.face, marks={**loaded.face.marks, **detection.marks})
    return replace(loaded, face=face, detected=loaded.detected + detected, is_marked=True)


def check_mouth(target: LoadedFace, solver: Solver) -> None:
    """Refuse detected lips that would open on nothing. Lips that the artist has marked are taken as they are."""
    with tracing_marks(target=target):
        if LIPS[0] in target.detected.marks and solver.has_bare_mouth(target.face):
            reason = "The lips are a bare slit, so the mouth would open on the inside of the head"
            raise MarkError(f"{reason}. To line it, use Open Face first. To keep it hollow, mark the lips", LIPS[0])


def store_detected_marks(loaded: LoadedFace, undo: ExitStack) -> None:
    """Store the detected marks like any others, on those meshes that can be changed."""
    marks = {name: np.unique(loaded.face.marks[name]) for name in loaded.detected.marks if name in loaded.face.marks}
    for piece in (piece for piece in loaded.pieces if piece.mesh.is_editable):
        piece.mesh.add_marks(full_weight({name: piece.own(vertices) for name, vertices in marks.items()}), undo)


def feature_vertices(loaded: LoadedFace) -> Ints:
    """Return the vertices of a marked face's lids and lips."""
    return np.concatenate([vertices for mark, vertices in loaded.face.marks.items() if is_head_mark(mark)])
