"""Writes a transfer's keys to a head and its parts, all or none."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

import numpy as np

from ..solver.geometry.vectors import mask_of
from ..solver.model.arrays import Ints
from ..solver.model.names import Role
from .fitting import fitted_keys
from .key_writer import KeyWriter
from .marking import store_detected_marks
from .names.spellings import stand_in_spellings
from .report import quoted
from .shaping.correctives import SUFFIX, correctives
from .shaping.keys import NewKey
from .stores.faces import Piece
from .stores.ledger import NOT_TRANSFERRED
from .transfer import Solved


def write_keys(solved: Solved, finish: Callable[[ExitStack], None] = lambda _: None) -> None:
    """Write all of the keys and the detected marks, or nothing, and enter in the report what was done.

    `finish` may make further changes in the same transaction. It pushes their undo callbacks onto the given stack.
    """
    options, target, report = solved.setup.options, solved.setup.target, solved.report
    everyone = [*solved.setup.source.meshes, *target.meshes]
    with ExitStack() as undo:
        report.notes += target.meshes[0].prepare_for_keys(solved.keys, everyone, undo)
        head = KeyWriter(target.pieces[0], options, undo, is_head=True)
        head.write(solved.keys)
        report.keys = [name for name in solved.keys if name not in head.kept]
        # Where the head keeps the artist's own key, the parts do not get ours. They do where it keeps a fix of ours.
        keys = {name: key for name, key in solved.keys.items() if name not in head.kept or name in solved.fixes}
        driven = _write_correctives(head, solved, keys, undo) if target.meshes[0].store.has_drivers else {}
        for_parts = _keys_for_parts(solved, keys, [name for name in head.kept if name not in keys])
        eyeballs = {part.object_name for part in report.parts if part.role is Role.EYEBALL}
        # Parts are checked only now, since hair and clothes get no keys and so may be linked or mirrored.
        for piece, own in for_parts.items():
            if any(key.moves(piece) for key in own.values()):
                report.notes += piece.mesh.prepare_for_keys(own, everyone, undo)
            elif piece.name in eyeballs:  # It shapes the lids even if it never moves.
                piece.mesh.check_whole()
        parts = {one: KeyWriter(one, options, undo, is_head=False) for one in for_parts if one.mesh.is_editable}
        for piece, part in parts.items():
            part.write(for_parts[piece] | driven)
            part.mesh.follow(head.mesh, [name for name in part.created if options.link_parts or name in driven], undo)
        finish(undo)
        for face in (solved.setup.source, target):
            store_detected_marks(face, undo)
        undo.pop_all()
    for part in parts.values():
        part.remove_unneeded()
    report.created, report.refreshed = head.created, head.refreshed
    report.kept = [one for writer in (head, *parts.values()) for one in writer.kept_keys()]
    if fitted := [part.mesh.name for part in parts.values() if not head.kept.keys().isdisjoint(part.created)]:
        report.notes.append(f"Fitted {quoted(fitted)} to the keys that the head has kept")
    elif solved.keys and all(head.kept.get(name) == NOT_TRANSFERRED for name in solved.keys):
        report.warnings.append(
            f'Nothing was changed, since "{target.name}" has keys of its own under all of these names. '
            "To replace them, turn on Overwrite My Keys"
        )


def _having_role(solved: Solved, role: Role) -> Ints:
    starts = {piece.name: piece.start for piece in solved.setup.target.pieces}
    parts = [starts[part.object_name] + part.vertices for part in solved.report.parts if part.role is role]
    return np.concatenate([np.empty(0, int), *parts])


def _keys_for_parts(solved: Solved, keys: Mapping[str, NewKey], kept: Sequence[str]) -> dict[Piece, dict[str, NewKey]]:
    """Return each part's new `keys`. Lashes or a beard that lack one of the head's `kept` keys are fitted to it."""
    target, lacking = solved.setup.target, {}
    for piece in target.pieces[1:]:
        present = {*piece.mesh.key_names(), *stand_in_spellings(kept, piece.mesh.key_names())}
        lacking[piece] = [name for name in kept if name not in present and piece.mesh.is_editable]
    loose = mask_of(_having_role(solved, Role.FOLLOWER), len(target.face.vertices))
    for piece in (piece for piece in lacking if not lacking[piece]):
        loose[piece.start : piece.stop] = False
    wanted = [name for name in kept if name not in target.moving_bones] if loose[target.pieces[0].stop :].any() else []
    fitted = fitted_keys(target, wanted, loose)
    return {piece: {**keys, **{name: fitted[name] for name in lacking[piece] if name in fitted}} for piece in lacking}


def _write_correctives(
    head: KeyWriter, solved: Solved, keys: Mapping[str, NewKey], undo: ExitStack
) -> dict[str, NewKey]:
    """Give the head the corrective keys for `keys`, with their drivers. Return those that it took."""
    target = solved.setup.target
    # A corrective from an earlier run must stay in step with its key.
    keys = {n: key for n, key in keys.items() if solved.setup.options.correctives or n + SUFFIX in target.own_keys}
    if not keys:
        return {}
    made = correctives(target.face, keys, [*solved.keys, *target.own_keys], _having_role(solved, Role.EYEBALL))
    head.write({one.key.name: one.key for one in made})
    made = [one for one in made if one.key.name not in head.kept]
    for one in made:
        head.mesh.drive_by_product(one.key.name, one.sliders, undo)
    return {one.key.name: one.key for one in made}
