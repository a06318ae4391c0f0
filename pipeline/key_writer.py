"""Decides which keys are created, refreshed, kept or removed on one mesh, and has its store do it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from weakref import WeakKeyDictionary

import numpy as np

from ..solver.model.checksums import checksum
from ..solver.model.result import Motion
from .names.spellings import stand_in_spellings
from .options import Options
from .report import KeptKey
from .shaping.keys import NewKey
from .stores.faces import Piece
from .stores.ledger import Ledger
from .stores.store import KeyState, SliderRange

# The solver returns the same Motion while a key is unchanged, so each checksum is computed only once.
_motion_checksums: WeakKeyDictionary[Motion, int] = WeakKeyDictionary()


class KeyWriter:
    """Writes keys to one mesh, and leaves the artist's own alone.

    created, refreshed: names of the keys that were added, and of those that were changed in place.
    kept:               the name of each key that stays as it is, with the reason.
    """

    def __init__(self, piece: Piece, options: Options, undo: ExitStack, *, is_head: bool) -> None:
        self.mesh = piece.mesh
        self.created: list[str] = []
        self.refreshed: list[str] = []
        self.kept: dict[str, str] = {}
        self._unneeded: list[str] = []
        self._piece, self._options, self._undo, self._is_head = piece, options, undo, is_head
        self._ledger = Ledger(piece.mesh)
        place = np.eye(4) if piece.to_face is None else piece.to_face
        self._context = checksum(place, np.array([self._ledger.basis, piece.start], float))

    def write(self, keys: Mapping[str, NewKey]) -> None:
        """Add or refresh the keys. They are named as on the head. A part that spells one differently keeps its name."""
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

    def remove_unneeded(self) -> None:
        """Remove a part's keys that no longer move it. This cannot be undone, so it comes after all else."""
        for name in self._unneeded:
            self.mesh.remove_key(name)

    def kept_keys(self) -> list[KeptKey]:
        return [KeptKey(self.mesh.name, name, reason) for name, reason in self.kept.items()]

    def _refresh(self, name: str, key: NewKey, state: KeyState, is_needed: bool) -> str:
        """Bring a key that the mesh has up to date, or return the reason why it stays as it is."""
        if state.lock:
            return state.lock
        entry = self._ledger.entries.get(name)
        if entry and entry.is_fitted and not (is_needed or key.is_fitted):
            return ""  # The artist fitted this mesh to the face, although a transfer would leave it still.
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
            self._unneeded.append(name)
        return ""

    def _write(self, name: str, key: NewKey, sliders: SliderRange) -> None:
        motion = key.motion_of(self._piece)
        positions = self.mesh.write_key(name, motion, sliders, self._undo)
        self._ledger.enter(name, motion, positions, self._recipe(key), key.sliders, key.is_fitted)

    def _recipe(self, key: NewKey) -> int:
        if key.motion not in _motion_checksums:
            _motion_checksums[key.motion] = checksum(key.motion.vertices, key.motion.offsets)
        return checksum(np.array([_motion_checksums[key.motion], self._context, key.strength, *key.sliders]))
