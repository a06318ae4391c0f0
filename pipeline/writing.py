"""Decides which keys are created, refreshed, kept or removed on a head and its parts, and has their store do it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from weakref import WeakKeyDictionary

import numpy as np

from ..solver.model.checksums import checksum
from ..solver.model.names import Role
from ..solver.model.result import Motion
from .correctives import SUFFIX, correctives
from .faces import Piece
from .keys import NewKey
from .ledger import NOT_TRANSFERRED, Ledger
from .marking import store_detected_marks
from .options import Options
from .report import KeptKey
from .spellings import stand_in_spellings
from .store import KeyState, SliderRange
from .transfer import Solved

# The solver returns the same Motion while a key is unchanged, so each checksum is computed only once.
_motion_checksums: WeakKeyDictionary[Motion, int] = WeakKeyDictionary()


def write_keys(solved: Solved, finish: Callable[[ExitStack], None] = lambda _: None) -> None:
    """Write all of the keys and the detected marks, or nothing, and enter in the report what was done.

    `finish` may make further changes in the same transaction. It pushes their undo callbacks onto the given stack.
    """
    options, target, report = solved.setup.options, solved.setup.target, solved.report
    everyone = [*solved.setup.source.meshes, *target.meshes]
    with ExitStack() as undo:
        report.notes += target.meshes[0].prepare_for_keys(solved.keys, everyone, undo)
        head = _MeshWriter(target.pieces[0], options, undo, is_head=True)
        head.write(solved.keys)
        report.keys = [name for name in solved.keys if name not in head.kept]
        # The artist's key was made for the parts as they are, so they skip it. They do follow an edited key of ours.
        keys = {name: key for name, key in solved.keys.items() if name not in head.kept or name in solved.fixes}
        driven = _write_correctives(head, solved, keys, undo) if target.meshes[0].store.has_drivers else {}
        eyeballs = {part.object_name for part in report.parts if part.role is Role.EYEBALL}
        # Parts are checked only now, since hair and clothes get no keys and so may be linked or mirrored.
        for piece in target.pieces[1:]:
            if any(key.moves(piece) for key in keys.values()):
                report.notes += piece.mesh.prepare_for_keys(keys, everyone, undo)
            elif piece.name in eyeballs:  # It shapes the lids even if it never moves.
                piece.mesh.check_whole()
        parts = [_MeshWriter(one, options, undo, is_head=False) for one in target.pieces[1:] if one.mesh.is_editable]
        for part in parts:
            part.write(keys | driven)
            part.mesh.follow(head.mesh, [name for name in part.created if options.link_parts or name in driven], undo)
        finish(undo)
        for face in (solved.setup.source, target):
            store_detected_marks(face, undo)
        undo.pop_all()
    for part in parts:
        for name in part.idle:
            part.mesh.remove_key(name)
    report.created, report.refreshed = head.created, head.refreshed
    report.kept = [KeptKey(one.mesh.name, name, why) for one in (head, *parts) for name, why in one.kept.items()]
    if solved.keys and all(head.kept.get(name) == NOT_TRANSFERRED for name in solved.keys):
        report.warnings.append(
            f'Nothing was changed, since "{target.name}" has keys of its own under all of these names. '
            "To replace them, turn on Overwrite My Keys (in a batch, --overwrite-keys)"
        )


def _write_correctives(
    head: _MeshWriter, solved: Solved, keys: Mapping[str, NewKey], undo: ExitStack
) -> dict[str, NewKey]:
    """Give the head the corrective keys for `keys`, with their drivers. Return those that it took."""
    target = solved.setup.target
    # A corrective from an earlier run must stay in step with its key.
    keys = {n: key for n, key in keys.items() if solved.setup.options.correctives or n + SUFFIX in target.own_keys}
    if not keys:
        return {}
    starts = {piece.name: piece.start for piece in target.pieces}
    eyeballs = [starts[part.object_name] + part.vertices for part in solved.report.parts if part.role is Role.EYEBALL]
    others = [*solved.keys, *target.own_keys]
    made = correctives(target.face, keys, others, np.concatenate([np.empty(0, int), *eyeballs]))
    head.write({one.key.name: one.key for one in made})
    made = [one for one in made if one.key.name not in head.kept]
    for one in made:
        head.mesh.drive_by_product(one.key.name, one.sliders, undo)
    return {one.key.name: one.key for one in made}


class _MeshWriter:
    """Writes keys to one mesh, and leaves the artist's own alone.

    created, refreshed: names of the keys that were added, and of those that were changed in place.
    kept:               the name of each key that stays as it is, with the reason.
    idle:               the keys of a part that no longer move it.
    """

    def __init__(self, piece: Piece, options: Options, undo: ExitStack, *, is_head: bool) -> None:
        self.mesh = piece.mesh
        self.created: list[str] = []
        self.refreshed: list[str] = []
        self.kept: dict[str, str] = {}
        self.idle: list[str] = []
        self._piece, self._options, self._undo, self._is_head = piece, options, undo, is_head
        self._ledger = Ledger(piece.mesh)
        place = np.eye(4) if piece.to_face is None else piece.to_face
        self._context = checksum(place, np.array([self._ledger.basis, piece.start], float))

    def write(self, keys: Mapping[str, NewKey]) -> None:
        """Add or refresh the keys. They have the head's spellings already, but a part may have yet another."""
        own = (name for name in self.mesh.key_names() if name not in self._ledger.entries)
        respelled = {} if self._is_head else stand_in_spellings(keys, own)
        for name, key in keys.items():
            name, is_needed = respelled.get(name, name), self._is_head or key.moves(self._piece)
            if state := self.mesh.key_state(name):
                if (reason := self._refresh(name, key, state, is_needed)) and is_needed:
                    self.kept[name] = reason
            elif is_needed:
                self._write(name, key, key.sliders)
                self.created.append(name)
        if self.created or self.refreshed:
            self.mesh.write_record(self._ledger.text(), self._undo)

    def _refresh(self, name: str, key: NewKey, state: KeyState, is_needed: bool) -> str:
        """Bring a key that the mesh has up to date, or return the reason why it stays as it is."""
        if state.lock:
            return state.lock
        entry = self._ledger.entries.get(name)
        if entry and entry.recipe == self._recipe(key) and state.is_on_rest and name in self._piece.ledger.untouched:
            return ""
        if reason := self._ledger.why_keep(name):
            if name != key.name or not (self._options.overwrite or (entry and name in self._options.reset)):
                return reason
            self.mesh.detach_key(name, self._undo)
        keeps_sliders = not reason and entry and list(state.sliders) != entry.sliders  # The artist has changed them.
        self._write(name, key, state.sliders if keeps_sliders else key.sliders)
        self.refreshed.append(name)
        if not is_needed:
            self.idle.append(name)
        return ""

    def _write(self, name: str, key: NewKey, sliders: SliderRange) -> None:
        motion = key.motion_of(self._piece)
        positions = self.mesh.write_key(name, motion, sliders, self._undo)
        self._ledger.enter(name, motion, positions, self._recipe(key), key.sliders)

    def _recipe(self, key: NewKey) -> int:
        if key.motion not in _motion_checksums:
            _motion_checksums[key.motion] = checksum(key.motion.vertices, key.motion.offsets)
        return checksum(np.array([_motion_checksums[key.motion], self._context, key.strength, *key.sliders]))
