"""Fit to Face: gives further meshes the keys that a head has, whatever those are called. The head is only read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..solver.model.arrays import Bools
from ..solver.model.errors import TransferError
from ..solver.model.limits import check_size
from ..solver.rig.attachment import attached_motions
from .key_writer import KeyWriter
from .options import Options
from .report import KeptKey, counted, listed, quoted
from .shaping.keys import NewKey
from .stores.faces import LoadedFace
from .stores.placement import by_name
from .stores.reading import check_head, read_face
from .stores.store import StoredMesh


@dataclass(frozen=True)
class FitReport:
    """What Fit to Face did. `keys` has the names of the head's keys that move each mesh, under the mesh's name."""

    head: str
    keys: dict[str, list[str]]
    kept: list[KeptKey]
    warnings: list[str]
    notes: list[str]

    def summary(self) -> str:
        count = len({name for names in self.keys.values() for name in names})
        kept = f"; kept your {listed(list(dict.fromkeys(one.key for one in self.kept)))}" if self.kept else ""
        return f'Gave {quoted(self.keys)} {counted(count, "key")} of "{self.head}"{kept}'

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"kept": [one.to_dict() for one in self.kept]}


def fitted_keys(face: LoadedFace, names: Iterable[str], loose: Bools) -> dict[str, NewKey]:
    """Return what those of the head's keys do to the face's (n,) `loose` vertices."""
    head = face.pieces[0]
    states = {name: state for name in names if (state := head.mesh.key_state(name))}
    on_head = np.arange(len(loose)) < head.stop
    motions = attached_motions(face.face, on_head, loose & ~on_head, {name: head.motion(name) for name in states})
    return {name: NewKey(name, motion, 1.0, states[name].sliders, is_fitted=True) for name, motion in motions.items()}


def fit_meshes(head: StoredMesh, meshes: Sequence[StoredMesh], options: Options) -> FitReport:
    """Write all of the keys or none. Of the `options`, only `overwrite` and `link_parts` apply."""
    meshes = by_name(mesh for mesh in meshes if mesh is not head)
    if not meshes:
        raise TransferError(f'Choose the meshes that are to follow "{head.name}"')
    if not head.key_names():
        raise TransferError(f'"{head.name}" has no shape keys to give. Transfer expressions first')
    check_head(head)
    check_size(sum(mesh.vertex_count for mesh in meshes), len(head.key_names()), quoted(mesh.name for mesh in meshes))
    face = read_face([head, *meshes])
    # The meshes were made to fit the head as those keys shape it, so following them would move them off it.
    standing = [name for name in head.key_names() if name in face.standing]
    names = [name for name in head.key_names() if name not in standing]
    keys = fitted_keys(face, names, np.ones(len(face.face.vertices), bool))
    moved = {piece.name: [name for name, key in keys.items() if key.moves(piece)] for piece in face.pieces[1:]}
    notes = [f"Left out the keys that shape the head at rest: {listed(standing)}"] if standing else []
    with ExitStack() as undo:
        for piece in (piece for piece in face.pieces[1:] if moved[piece.name]):
            notes += piece.mesh.prepare_for_keys(keys, face.meshes, undo)
        editable = (piece for piece in face.pieces[1:] if piece.mesh.is_editable)
        writers = [KeyWriter(piece, replace(options, reset=()), undo, is_head=False) for piece in editable]
        for writer in writers:
            writer.write(keys)
            writer.mesh.follow(head, writer.created if options.link_parts else (), undo)
        undo.pop_all()
    for writer in writers:
        writer.remove_unneeded()
    still = [name for name, own in moved.items() if not own]
    warnings = [f'No key of "{head.name}" moves the skin near {quoted(still)}'] if still else []
    return FitReport(head.name, moved, [one for writer in writers for one in writer.kept_keys()], warnings, notes)
