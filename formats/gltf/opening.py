"""Open Face on a head in a glTF file."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from ...pipeline.opening import open_head
from ...pipeline.stores.ledger import record_keys
from ...pipeline.stores.outlines import SavedOutlines
from ...pipeline.stores.reading import read_face
from ...pipeline.stores.store import StoredMesh, full_weight
from ...solver.model.arrays import Floats, Ints
from ...solver.model.names import PROTECT
from ...solver.surgery.opened import OpenedFace
from .instances import Instance
from .remeshing import rewrite_mesh
from .store import GltfMesh, GltfStore


def open_face(
    store: GltfStore, meshes: Sequence[StoredMesh], saved: SavedOutlines | None, teeth: bool | str
) -> tuple[str, SavedOutlines | None]:
    """Open a sealed head, which the store then has anew under its name. Return what was made, and the cut outlines."""
    loaded, head = read_face(meshes), store.shown[meshes[0].name].instance
    origin, transferred = meshes[0].matrix[:3, 3], loaded.pieces[0].ledger.untouched
    given = {name: points - origin for name, points in saved.placed_on(head.positions).items()} if saved else {}
    result = open_head(loaded, given, teeth)
    vertices = write_cut(store, head, result.head, loaded.face.vertices[: len(head.stored)])

    opened = store.shown[head.name]
    record_keys(opened, transferred)
    face = result.head.face
    marks = dict(full_weight({name: np.flatnonzero(np.isin(vertices, mark)) for name, mark in face.marks.items()}))
    if face.protect is not None:
        marks[PROTECT] = np.flatnonzero(own := face.protect[vertices]), own[own != 0]
    for mesh, gained in ((opened, marks), *result.part_marks.items()):
        mesh.add_marks(gained, ExitStack())
    cut = {name: points + origin for name, points in result.head.outlines.items()}
    return result.summary, SavedOutlines.on(head.positions, cut) if cut else None


def write_cut(store: GltfStore, head: Instance, opened: OpenedFace, seen: Floats) -> Ints:
    """Do what `rewrite_mesh` does, and let the store have the new mesh under the head's name."""
    vertices = rewrite_mesh(head, opened, seen)
    store.shown[head.name] = GltfMesh(store, Instance(store.document, head.nodes, head.node, head.name))
    return vertices
