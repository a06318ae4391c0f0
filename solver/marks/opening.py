"""Turns a selection into the two marks of an eye or the mouth."""

from __future__ import annotations

import numpy as np

from ..geometry import mesh
from ..geometry.vectors import mask_of, unit
from ..model.arrays import Floats, Ints
from ..model.errors import MarkError
from ..model.face import Face
from ..model.names import LIP_PAIR_PREFIX, LIPS, SIDES, lids
from .corners import split_loop
from .loops import LoopError, trace_loop
from .patch import WeldedPatch, cut_patch, triangles_at

_AGREES = 0.5  # the guess at up is kept if its cosine to the line from the mouth to a single eye exceeds this
_FACE_EACH_OTHER = 0.5  # on shut lips, the lower side's normals point up by at least this much more than the upper's


def mark_opening(face: Face, selected: Ints, marks: tuple[str, str], up: Floats) -> dict[str, Ints]:
    """Return the vertices of the upper and lower of `marks`. `selected` may be any part of their loop.

    `up` is a guess at the face's up, used until the face's other marks tell it. Both marks hold
    every twin along a seam.
    """
    if len(selected) < 3:
        raise MarkError("Select the whole loop, or three or four vertices on it", marks[0])
    up = _up_from_marks(face, selected, marks, up)
    patch = cut_patch(face, selected)
    halves = _touching_halves(face, patch, selected, up)
    if halves is None:
        try:
            upper, lower = split_loop(patch, trace_loop(patch, np.unique(patch.index[selected])), up)
        except LoopError as error:
            raise MarkError(f"Cannot mark this: {error}", marks[0], patch.originals(error.vertices)) from None
        halves = patch.originals(upper), patch.originals(lower)
    return dict(zip(marks, halves, strict=True))


def _up_from_marks(face: Face, selected: Ints, marks: tuple[str, str], guess: Floats) -> Floats:
    """Return the direction from the mouth to the eyes if both are known, or else the guess."""

    def centre(names: list[str]) -> list[Floats]:
        if marks[0] in names:
            return [face.vertices[selected].mean(0)]
        found = [face.marks[name] for name in names if len(face.marks.get(name, ()))]
        return [face.vertices[np.concatenate(found)].mean(0)] if found else []

    eyes = [point for side in SIDES for point in centre([*lids(side)])]
    mouth = centre([*LIPS, *(name for name in face.marks if name.startswith(LIP_PAIR_PREFIX))])
    guess = unit(np.asarray(guess, float))
    if not (eyes and mouth):
        return guess
    up = unit(np.mean(eyes, axis=0) - mouth[0])
    # One eye lies to the side of the mouth as well as above it, so a guess that agrees is the better one.
    return guess if len(eyes) == 1 and guess @ up > _AGREES else up


def _touching_halves(face: Face, patch: WeldedPatch, selected: Ints, up: Floats) -> tuple[Ints, Ints] | None:
    """Return the halves of a loop that is shut so exactly that welding makes one line of it, or else None."""
    welded = patch.index[selected]
    triangles = triangles_at(face, mask_of(selected, len(face.vertices)))
    skin = mesh.corner_sums(triangles, len(face.vertices)).tocsr()[selected]
    above = skin @ (face.vertices[triangles].mean(1) @ up) > (face.vertices[selected] @ up) * skin.sum(1).A1
    line, both = np.unique(welded), np.intersect1d(welded[above], welded[~above])
    neighbours = patch.edges[line][:, line].getnnz(1)
    if len(both) < max(3, len(line) - 2) or (neighbours == 1).sum() != 2 or neighbours.min() == 0:
        return None
    corner = np.isin(welded, line[neighbours == 1])
    # A seam through smooth skin looks the same, but it goes on past its ends, and its two sides do not face each other.
    facing = unit(skin @ mesh.area_normals(face.vertices, triangles)) @ up
    if corner.sum() > 2 and facing[~above].mean() - facing[above].mean() < _FACE_EACH_OTHER:
        return None
    return selected[above | corner], selected[~above | corner]
