"""Runs Open Face on a face or on a store's head. New teeth and tongues are made from the built-in face's."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ..solver.geometry import mesh
from ..solver.geometry.vectors import length
from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from ..solver.model.face import Face
from ..solver.model.names import LIPS, Role, Teeth
from ..solver.surgery.dentition import suited_teeth, with_teeth
from ..solver.surgery.mouths.mouth import Donor, donor_of
from ..solver.surgery.opened import OpenedFace
from ..solver.surgery.opening import open_as_planned
from ..solver.surgery.outlines import Outlines
from ..solver.surgery.planning import Plan, plan_opening
from . import built_in
from .stores.evidence import with_vertex_colours
from .stores.faces import LoadedFace, Piece
from .stores.store import Marks, StoredMesh, full_weight


def plan(face: Face, outlines: Outlines | None = None, colours: Floats | None = None) -> Plan:
    """Return what is sealed, with proposed outlines where none are given. `colours` are those of `open_face`."""
    if colours is not None:
        face = replace(face, evidence=replace(face.evidence, tints=colours))
    return plan_opening(face, outlines or {})


def open_face(
    face: Face, outlines: Outlines | None = None, *, teeth: bool | str = True, colours: Floats | None = None
) -> OpenedFace:
    """Give a sealed face lids, eyeballs and a mouth, as far as it lacks them.

    outlines: "eye.L", "eye.R" or "mouth" to (k, 3) points on the surface. Those that are missing are proposed.
    teeth:    one of `Teeth`, True for the kind that suits the face, or False for none.
    colours:  (m, 3, 3) sRGB at the triangles' corners, for a head that is painted by vertex colours.
    """
    if isinstance(teeth, str) and teeth not in list(Teeth):
        raise TransferError(f"There are no teeth of the kind {teeth!r}. The kinds are {', '.join(Teeth)}")
    planned = plan(face, outlines, colours)
    kind = Teeth(teeth) if isinstance(teeth, str) else suited_teeth(planned) if teeth else Teeth.NONE
    return open_as_planned(planned, with_teeth(built_in_donor(), kind), kind is not Teeth.NONE)


@dataclass(frozen=True, eq=False)
class OpenedHead:
    """An opened face that is yet to be written: its `head` alone, and the marks that its other pieces have gained."""

    head: OpenedFace
    part_marks: dict[StoredMesh, Marks]
    summary: str


def open_head(loaded: LoadedFace, outlines: Outlines, teeth: bool | str) -> OpenedHead:
    """Open the first piece of a face. The others are only looked at, for eyeballs and teeth that it already has."""
    head, face = loaded.pieces[0], loaded.face
    # The cut must keep any piece that the artist's keys move, so it is given the sum of their motions as one key.
    moved = np.zeros(face.vertices.shape, np.float32)
    for motion in (loaded.artist_keys.read(0, name) for name in loaded.artist_keys.own[0]):
        moved[motion.vertices] += np.abs(motion.offsets)
    face = replace(with_vertex_colours(loaded), keys={"own keys": moved})
    with naming(loaded.name):
        opened = open_face(face, outlines, teeth=teeth)
    if (cut := _piece_at(loaded, face.triangles[opened.parents[-1], 0])) is not head:
        raise TransferError(f'The face is on "{cut.name}", not on "{head.name}". Make that the target')
    part_marks = {}
    for piece in loaded.pieces[1:]:
        marks = {name: piece.own(np.unique(opened.originals[mark])) for name, mark in opened.face.marks.items()}
        before = {name: len(piece.own(mark)) for name, mark in face.marks.items()}
        if gained := {name: mark for name, mark in marks.items() if len(mark) > before.get(name, 0)}:
            part_marks[piece.mesh] = full_weight(gained)
    *others, last = opened.made
    summary = f'Gave "{head.name}" {", ".join(others)}{" and " * bool(others)}{last}'
    triangles = slice(0, int((face.triangles[:, 0] < head.stop).sum()))
    return OpenedHead(opened.within(slice(0, head.stop), triangles), part_marks, summary)


def sealed_piece(loaded: LoadedFace, planned: Plan | None = None) -> Piece:
    """Return the piece that has the skin of the face."""
    with naming(loaded.name):
        surface = (planned or plan(with_vertex_colours(loaded))).surface
    on_skin = loaded.face.triangles[surface.is_skin].ravel()
    return _piece_at(loaded, on_skin[length(loaded.face.vertices[on_skin] - surface.frame.origin).argmin()])


def _piece_at(loaded: LoadedFace, vertex: int) -> Piece:
    return next(piece for piece in loaded.pieces if vertex < piece.stop)


@contextmanager
def naming(head: str) -> Iterator[None]:
    """Put the head's name before the message of an error."""
    try:
        yield
    except TransferError as error:
        error.args = (f'"{head}": {error}',)
        raise


@cache
def built_in_donor() -> Donor:
    with built_in.open_arrays(built_in.NAME) as data:
        vertices, triangles, objects, colours = (data[name] for name in ("vertices", "triangles", "objects", "colours"))
        lip = data[f"mark:{LIPS[0]}"]
    points = vertices[:, [0, 2, 1]].astype(float) * (1, 1, -1)  # Its up is Z, and it looks along -Y.
    is_tooth, island = objects == "teeth", mesh.islands(mesh.edge_uses(triangles, len(points)))
    height = (np.bincount(island, points[:, 1]) / np.bincount(island))[island]
    is_upper = height > points[is_tooth, 1].mean()
    roles = {
        Role.UPPER_TEETH: is_tooth & is_upper,
        Role.LOWER_TEETH: is_tooth & ~is_upper,
        Role.TONGUE: objects == "tongue",
    }
    return donor_of(points, triangles, roles, colours[:, 1] < colours[:, 0] / 2, lip)
