"""Runs Open Face on a head in the scene, and restores the sealed mesh."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any, cast

import bpy

from ...formats.cut_records import cut_record
from ...pipeline import opening
from ...pipeline.stores.evidence import with_vertex_colours
from ...pipeline.stores.faces import LoadedFace
from ...pipeline.stores.ledger import record_keys
from ...pipeline.stores.reading import check_head, read_face
from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError
from ...solver.surgery.planning import Plan
from .. import checks
from ..marks import write_mark
from ..meshes import ensure_object_mode, mesh_of
from ..store import object_mode_meshes, stored_meshes
from .outline_objects import CUT, SEALED_MESH, sealed_mesh
from .outlines import read_outlines, show_outlines, write_outlines
from .remeshing import rewrite_mesh


def read_sealed(head: bpy.types.Object, parts: Sequence[bpy.types.Object]) -> LoadedFace:
    """Read the face unmirrored, since its new triangles must be wound as the head's own are."""
    meshes = object_mode_meshes([head, *parts])
    check_head(meshes[0])
    return read_face(meshes, as_seen=False)


def plan_opening(loaded: LoadedFace, outlines: Mapping[str, Floats]) -> Plan:
    """Return what is sealed, with proposals for the outlines that are not given. Nothing is written.

    The given outlines are in the head's own space, and the plan is in the face's.
    """
    with opening.naming(loaded.name):
        return opening.plan(with_vertex_colours(loaded), _on_face(loaded, outlines))


def on_head(loaded: LoadedFace, outlines: Mapping[str, Floats]) -> dict[str, Floats]:
    """Return outlines of the face's space in the head's own, where they are stored."""
    return {name: loaded.pieces[0].points_from_face(points) for name, points in outlines.items()}


def _on_face(loaded: LoadedFace, outlines: Mapping[str, Floats]) -> dict[str, Floats]:
    return {name: loaded.pieces[0].points_to_face(points) for name, points in outlines.items()}


def open_face(
    head: bpy.types.Object,
    parts: Sequence[bpy.types.Object],
    teeth: bool | str,
    outlines: Mapping[str, Floats] | None = None,
) -> str:
    """Open the head along (k, 3) `outlines` in its own space, or else along its curves, and return what was made.

    After an error, nothing has changed.
    """
    with opened_face(head, parts, teeth, outlines or {}) as summary:
        return summary


@contextmanager
def opened_face(
    head: bpy.types.Object, parts: Sequence[bpy.types.Object], teeth: bool | str, outlines: Mapping[str, Floats]
) -> Iterator[str]:
    """Open the head as `open_face` does, and seal it again if the block raises."""
    loaded = read_sealed(head, parts)
    checks.check_editable(head)
    _check_modifiers(head)
    present = read_outlines(head)
    result = opening.open_head(loaded, _on_face(loaded, {**present, **outlines}), teeth)
    piece, face = loaded.pieces[0], result.head.face
    seen = piece.points_from_face(loaded.face.vertices[: piece.stop])
    opened = replace(result.head, face=replace(face, vertices=piece.points_from_face(face.vertices)))

    before, paints = mesh_of(head).copy(), {*bpy.data.materials, *bpy.data.images}
    with ExitStack() as undo:
        undo.callback(lambda: bpy.data.batch_remove(list({*bpy.data.materials, *bpy.data.images} - paints)))
        undo.callback(lambda: _replace_mesh(mesh_of(head), before))
        transferred = piece.ledger.untouched
        rewrite_mesh(head, opened, seen)
        # These keys still count as a transfer's, so that the next one moves the new parts.
        record_keys(stored_meshes([head])[0], transferred)
        for mark, vertices in face.marks.items():
            write_mark(head, mark, vertices)
        for part, marks in result.part_marks.items():
            part.add_marks(marks if part.is_editable else {}, undo)
        yield result.summary
        undo.pop_all()
    if sealed_mesh(head):  # The first sealed mesh is the one to go back to.
        bpy.data.meshes.remove(before)
    else:
        before.name = f"{mesh_of(head).name} (sealed)"
        before[CUT] = cut_record(opened, seen)
        mesh_of(head)[SEALED_MESH] = before
    cut = on_head(loaded, opened.outlines)
    write_outlines(head, {name: cut[name] for name in cut if name not in present or name in outlines})
    show_outlines(head, False)


def restore_mesh(head: bpy.types.Object) -> None:
    """Give the head back its mesh from before it was opened, with the keys and marks that it had then."""
    checks.check_mesh(head)
    checks.check_editable(head)
    if (before := sealed_mesh(head)) is None:
        raise TransferError(f'"{head.name}" has not been opened, so there is no mesh to go back to')
    ensure_object_mode([head])
    _replace_mesh(mesh_of(head), before if before.users == 1 else before.copy())
    cast("Any", head.data).pop(CUT, None)
    show_outlines(head, True)


def _replace_mesh(mesh: Any, by: Any) -> None:
    name = mesh.name
    if (keys := mesh.shape_keys) and by.shape_keys:
        # Only drivers are redirected. `user_remap` would hand the new keys to the old mesh, which deletes them with it.
        users = cast("Any", bpy.data).user_map(subset=[keys])[keys]
        for owner in [*users, *(getattr(user, "node_tree", None) for user in users)]:
            for curve in getattr(getattr(owner, "animation_data", None), "drivers", ()):
                for target in (one for each in curve.driver.variables for one in each.targets if one.id == keys):
                    target.id = by.shape_keys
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
