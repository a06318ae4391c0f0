"""Open Face on a head in the scene, and the way back."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np

from ..pipeline import opening
from ..solver.model.arrays import Floats
from ..solver.model.checksums import checksum
from ..solver.model.errors import TransferError
from . import checks
from .faces import SceneFace, read_face
from .fingerprints import Ledger, sparse_motion
from .marks import write_mark
from .meshes import ensure_object_mode, key_blocks, mesh_of, read_key, rest_positions
from .outline_objects import SEALED_MESH, sealed_mesh
from .outlines import read_outlines, show_outlines, write_outlines
from .remeshing import corner_colours, rewrite_mesh


def read_sealed(head: bpy.types.Object, parts: Sequence[bpy.types.Object]) -> tuple[SceneFace, Floats | None]:
    """The face, and its vertex colours if it has any."""
    for obj in (head, *parts):
        checks.check_mesh(obj)
    ensure_object_mode([head, *parts])
    checks.check_head(head)
    loaded = read_face(head, parts)
    if not mesh_of(head).color_attributes:
        return loaded, None
    return loaded, np.concatenate(
        [corner_colours(piece.obj)[:, :: -1 if piece.is_mirrored else 1] for piece in loaded.pieces]
    )


def propose_outlines(head: bpy.types.Object, parts: Sequence[bpy.types.Object]) -> list[str]:
    """Give the head the outlines that it needs and lacks, and return their names."""
    (loaded, colours), present = read_sealed(head, parts), read_outlines(head)
    with opening.naming(head.name):
        planned = opening.plan(loaded.face, present, colours).outlines
    write_outlines(head, proposed := {name: points for name, points in planned.items() if name not in present})
    show_outlines(head, True)
    return list(proposed)


def open_face(
    head: bpy.types.Object, parts: Sequence[bpy.types.Object], teeth: bool, outlines: Mapping[str, Floats] | None = None
) -> str:
    """Open the head along `outlines`, in its own space, or else its own. Changes all or nothing, and says what."""
    loaded, colours = read_sealed(head, parts)
    checks.check_editable(head)
    _check_modifiers(head)
    present = read_outlines(head)
    result = opening.open_head(loaded, {**present, **(outlines or {})}, teeth, colours)

    before = mesh_of(head).copy()
    try:
        with _keeping_records(head):
            rewrite_mesh(head, result.head, loaded.face.vertices[: loaded.pieces[0].stop])
        for mark, vertices in result.head.face.marks.items():
            write_mark(head, mark, vertices)
    except BaseException:
        _replace_mesh(mesh_of(head), before)
        raise
    if sealed_mesh(head):  # the first is the one to go back to
        bpy.data.meshes.remove(before)
    else:
        before.name = f"{mesh_of(head).name} (sealed)"
        mesh_of(head)[SEALED_MESH] = before
    for piece, marks in result.part_marks.items():
        for mark, vertices in marks.items() if not checks.is_linked(piece.obj) else ():
            write_mark(piece.obj, mark, vertices)
    cut = result.head.outlines
    write_outlines(head, {name: cut[name] for name in cut if name not in present or name in (outlines or {})})
    show_outlines(head, False)
    return result.summary


def restore_mesh(head: bpy.types.Object) -> None:
    """Give the head back its mesh from before it was opened, with the keys and marks that it had then."""
    checks.check_mesh(head)
    checks.check_editable(head)
    if (before := sealed_mesh(head)) is None:
        raise TransferError(f'"{head.name}" has not been opened, so there is no mesh to go back to')
    ensure_object_mode([head])
    _replace_mesh(mesh_of(head), before if before.users == 1 else before.copy())
    show_outlines(head, True)


def _replace_mesh(mesh: Any, by: Any) -> None:
    name = mesh.name
    if mesh.shape_keys and by.shape_keys:  # drivers of other objects follow them
        mesh.shape_keys.user_remap(by.shape_keys)
    mesh.user_remap(by)
    bpy.data.meshes.remove(mesh)
    by.name = name


def _check_modifiers(head: bpy.types.Object) -> None:
    for modifier in head.modifiers:
        if modifier.type == "MULTIRES" or getattr(modifier, "is_bound", False) or getattr(modifier, "is_bind", False):
            raise TransferError(
                f'The modifier "{modifier.name}" of "{head.name}" holds data for the vertices as they are, '
                "which a cut would spoil. Apply, unbind or remove it first"
            )


@contextmanager
def _keeping_records(head: bpy.types.Object) -> Iterator[None]:
    """Keys that a transfer wrote still count as its own afterwards, so that the next one moves the new parts."""
    ledger = Ledger(head, rest_positions(head))
    untouched = {
        name: entry
        for name, block in key_blocks(head).items()
        if (entry := ledger.entries.get(name))
        and (entry.checksum == checksum(read_key(block)) or ledger.has_same_motion(entry, read_key(block)))
    }
    yield
    if untouched:
        ledger = Ledger(head, rest := rest_positions(head))
        for name, entry in untouched.items():
            positions = read_key(key_blocks(head)[name])
            ledger.record(name, positions, sparse_motion(positions - rest), 0, (entry.sliders[0], entry.sliders[1]))
        ledger.save()
