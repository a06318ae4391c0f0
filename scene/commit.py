"""The last step of a transfer: every change to the scene, across head and parts, or none."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack

import bpy
import numpy as np

from ..pipeline.correctives import SUFFIX, correctives
from ..pipeline.keys import NewKey
from ..pipeline.marking import MarkedFace
from ..pipeline.report import KeptKey, Report, listed
from ..pipeline.transfer import Solved
from ..solver.model.errors import TransferError
from ..solver.model.names import Role
from . import checks
from .animation import carry_animation, drive_by_product, link_to_head
from .characters import left_out_notes
from .faces import ObjectPiece
from .job import Job
from .marks import clear_mark, mark_names, write_mark
from .meshes import ensure_object_mode, mesh_of, rest_positions
from .strands import strand_warnings
from .writing import KeyWriter


def commit(job: Job, solved: Solved[ObjectPiece]) -> Report:
    """Write the keys, the marks that were found and any animation, and say what was done."""
    source, target, keys, report = solved.source, solved.target, solved.keys, solved.report
    pieces = target.loaded.pieces
    sources, targets = [piece.obj for piece in source.loaded.pieces], [piece.obj for piece in pieces]
    ensure_object_mode([*sources, *targets])
    report.warnings += strand_warnings(target.loaded, keys.values())
    everyone = [*source.loaded.pieces, *pieces]
    _check_unedited(pieces)
    with ExitStack() as undo:
        _make_writable(pieces[0], everyone, report, undo)
        head = KeyWriter(pieces[0], undo, is_head=True, job=job)
        head.write(keys)
        # A key that the head keeps was made to go with the parts as they are, but they follow a fix of ours.
        keys = {name: key for name, key in keys.items() if name not in head.kept or name in solved.fixes}
        # A corrective from an earlier run must stay in step with its key.
        corrected = {
            name: key for name, key in keys.items() if job.correctives or name + SUFFIX in target.loaded.own_keys
        }
        driven = _write_correctives(head, solved, corrected, undo) if corrected else {}
        eyeballs = {part.object_name for part in report.parts if part.role is Role.EYEBALL}
        for piece in pieces[1:]:
            if any(key.moves(piece) for key in keys.values()):
                _make_writable(piece, everyone, report, undo)
            elif piece.name in eyeballs:  # it still shapes the lids, and its mirror image was not seen
                checks.check_not_mirrored(piece.obj)
        editable = (piece for piece in pieces[1:] if not checks.is_linked(piece.obj))
        parts = [KeyWriter(piece, undo, is_head=False, job=job) for piece in editable]
        for part in parts:
            part.write(keys | driven)
            link_to_head(part.obj, head.obj, (name for name in part.created if job.link_parts or name in driven), undo)
        keys = {name: key for name, key in keys.items() if name not in head.kept}
        report.keys = list(keys)
        animated = job.animation_from or sources
        source_names = {name: name for name in keys} | {
            own: name for name, own in solved.respelled.items() if own in keys
        }
        if job.animation and animated and (left := carry_animation(animated, targets, source_names, undo)):
            report.notes.append(f"Kept the drivers or keyframes that were already on {listed(left)}")
        for face in (source, target):
            for piece in face.loaded.pieces:
                undo.callback(_restore_marks, piece.obj, face.found, mark_names(piece.obj))
            write_found_marks(face)
        undo.pop_all()
    report.notes += left_out_notes(job.candidates, [*sources, *targets])
    for part in parts:
        part.remove_idle_keys()
    report.created, report.refreshed = head.created, head.refreshed
    report.kept = [KeptKey(w.obj.name, name, why) for w in (head, *parts) for name, why in w.kept.items()]
    return report


def _write_correctives(
    head: KeyWriter, solved: Solved[ObjectPiece], keys: Mapping[str, NewKey], undo: ExitStack
) -> dict[str, NewKey]:
    """Give the head the corrective keys for `keys`, with their drivers. Returns those that it took."""
    target = solved.target.loaded
    starts = {piece.name: piece.start for piece in target.pieces}
    eyeballs = [starts[part.object_name] + part.vertices for part in solved.report.parts if part.role is Role.EYEBALL]
    made = correctives(
        target.face, keys, [*solved.keys, *target.own_keys], np.concatenate([np.empty(0, int), *eyeballs])
    )
    head.write({one.key.name: one.key for one in made})
    made = [one for one in made if one.key.name not in head.kept]
    for one in made:
        drive_by_product(head.obj, one.key.name, one.sliders, undo)
    return {one.key.name: one.key for one in made}


def _check_unedited(pieces: Sequence[ObjectPiece]) -> None:
    for piece in pieces:
        if not np.array_equal(rest_positions(piece.obj), piece.rest):
            raise TransferError(f'"{piece.obj.name}" was edited during the transfer, so nothing was written')


def _make_writable(piece: ObjectPiece, everyone: Sequence[ObjectPiece], report: Report, undo: ExitStack) -> None:
    """Hair and clothes get no keys, so they may be linked or mirrored. Only now is it known which they are."""
    checks.check_not_mirrored(piece.obj)
    checks.check_editable(piece.obj)
    checks.check_relative(piece.obj)
    _settle_sharing(piece, everyone, report, undo)


def _settle_sharing(piece: ObjectPiece, everyone: Sequence[ObjectPiece], report: Report, undo: ExitStack) -> None:
    """Two eyeballs made from one mesh need different keys. Instances of a whole character rightly share them."""
    obj, mesh = piece.obj, mesh_of(piece.obj)
    if any(other is not piece and other.obj.data == mesh for other in everyone):
        obj.data = mesh.copy()
        undo.callback(_restore_mesh, obj, mesh)
        report.notes.append(f'"{obj.name}" now has its own copy of the mesh "{mesh.name}", as it needs its own keys')
    elif mesh.users - mesh.use_fake_user > 1:
        report.notes.append(f'Every object that shares the mesh "{mesh.name}" with "{obj.name}" has the keys too')


def _restore_mesh(obj: bpy.types.Object, mesh: bpy.types.Mesh) -> None:
    copy, obj.data = mesh_of(obj), mesh
    bpy.data.meshes.remove(copy)


def write_found_marks(face: MarkedFace[ObjectPiece]) -> None:
    """Store the marks that were detected as ordinary groups, on those objects that can be changed."""
    for piece in (piece for piece in face.loaded.pieces if not checks.is_linked(piece.obj)):
        for mark, vertices in face.found.items():
            if len(own := piece.own(np.asarray(vertices))):
                write_mark(piece.obj, mark, own)


def _restore_marks(obj: bpy.types.Object, found: Iterable[str], had_groups: Collection[str]) -> None:
    for mark in found:
        if mark in had_groups:
            write_mark(obj, mark, ())
        else:
            clear_mark(obj, mark)
