"""Writes finished keys to one object, around the artist's own, so that every change can be taken back."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any
from weakref import WeakKeyDictionary

import bpy
import numpy as np

from ..pipeline.faces import SliderRange
from ..pipeline.keys import NewKey
from ..pipeline.options import Options
from ..pipeline.spellings import own_spellings
from ..solver.geometry.vectors import put_rows
from ..solver.model.arrays import Floats, Ints
from ..solver.model.checksums import checksum
from ..solver.model.result import Motion
from .animation import is_animated, unlink_from_head
from .faces import ObjectPiece
from .fingerprints import PROPERTY, Entry, Ledger
from .meshes import add_key, key_blocks, keys_of, mesh_of, read_key, write_key
from .temporary import set_for_now

NOT_TRANSFERRED = "not made by a transfer"

# The solver hands back the same Motion while a key is unchanged, so each is summed only once.
_motion_checksums: WeakKeyDictionary[Motion, int] = WeakKeyDictionary()


class KeyWriter:
    """Writes to one object. Each change first pushes its reverse onto `undo`.

    created, refreshed: names of the keys that were added, and changed in place.
    kept:               name to the reason why the key that was there stays as it is.
    """

    def __init__(self, piece: ObjectPiece, undo: ExitStack, *, is_head: bool, job: Options) -> None:
        self.piece, self.obj = piece, piece.obj
        self.created: list[str] = []
        self.refreshed: list[str] = []
        self.kept: dict[str, str] = {}
        self._undo, self._is_head, self._job = undo, is_head, job
        self._ledger = Ledger(piece.obj, piece.rest)
        self._blocks = key_blocks(piece.obj)
        self._idle: list[str] = []
        self._dependents: dict[str, list[bpy.types.ShapeKey]] = {}
        for block in self._blocks.values():
            if block.relative_key != block:
                self._dependents.setdefault(block.relative_key.name, []).append(block)
        place = np.eye(4) if piece.to_head is None else piece.to_head
        self._context = checksum(place, np.array([self._ledger.basis, piece.start], float))
        undo.callback(mesh_of(piece.obj).update)

    def write(self, keys: Mapping[str, NewKey]) -> None:
        """Add or refresh the keys. The head's have its own spelling already, but a part may have yet another."""
        respelled = (
            {} if self._is_head else own_spellings(keys, (n for n in self._blocks if n not in self._ledger.entries))
        )
        for name, key in keys.items():
            if name in self._blocks:
                self._refresh(key)
            elif name in respelled:
                self.kept[respelled[name]] = NOT_TRANSFERRED
            elif self._is_head or key.moves(self.piece):
                self._create(key, keys)
        if self.created or self.refreshed:
            shape_keys: Any = keys_of(self.obj)  # the stubs have custom properties wrong
            self._undo.callback(_set_record, shape_keys, shape_keys.get(PROPERTY))
            self._ledger.save()
            mesh_of(self.obj).update()

    def remove_idle_keys(self) -> None:
        """Drop a part's keys that no longer move it. This cannot be taken back, so it comes after all else."""
        for name in self._idle:
            unlink_from_head(self.obj, name)
            if name not in self._dependents and not is_animated(self.obj, name):
                self.obj.shape_key_remove(self._blocks[name])

    def _recipe(self, key: NewKey) -> int:
        if key.motion not in _motion_checksums:
            _motion_checksums[key.motion] = checksum(key.motion.vertices, key.motion.offsets)
        return checksum(np.array([_motion_checksums[key.motion], self._context, key.strength, *key.sliders]))

    def _pose(self, key: NewKey) -> Floats:
        """The key's positions on this object, entered in the ledger."""
        span = key.span(self.piece)
        vertices = key.motion.vertices[span] - self.piece.start
        offsets = self.piece.offsets_from_head(key.motion.offsets[span]) * np.float32(key.strength)
        positions = self.piece.rest.copy()
        put_rows(positions, vertices, positions.take(vertices, axis=0) + offsets)
        self._ledger.record(key.name, positions, Motion(vertices, offsets), self._recipe(key), key.sliders)
        return positions

    def _create(self, key: NewKey, keys: Mapping[str, NewKey]) -> None:
        if not mesh_of(self.obj).shape_keys:
            self._undo.callback(self.obj.shape_key_clear)
            basis = "Basis"
            while basis in keys:
                basis += "_"
            self.obj.shape_key_add(name=basis, from_mix=False)
        if key.name == keys_of(self.obj).reference_key.name:
            self.kept[key.name] = "it is the rest shape"
            return
        block = add_key(self.obj, key.name)
        self._undo.callback(_remove_key, self.obj, block, self.obj.active_shape_key_index or 0)
        _set_sliders(block, key.sliders, 0.0)
        write_key(block, self._pose(key))
        self.created.append(key.name)

    def _refresh(self, key: NewKey) -> None:
        block, entry = self._blocks[key.name], self._ledger.entries.get(key.name)
        if block.lock_shape:
            self.kept[key.name] = "locked"
            return
        basis = keys_of(self.obj).reference_key
        is_current = entry is not None and block.relative_key == basis and entry.recipe == self._recipe(key)
        if is_current and entry is not None and entry.sketch and key.name not in self.piece.edited_keys:
            return
        before = read_key(block)
        is_as_written = entry is not None and block.relative_key == basis and entry.checksum == checksum(before)
        if is_as_written and is_current:
            return
        reason = "" if is_as_written else self._why_keep(entry, block, before)
        if reason and not (self._job.overwrite or (entry is not None and key.name in self._job.reset)):
            self.kept[key.name] = reason
            return
        sliders = (block.slider_min, block.slider_max)
        if reason:
            set_for_now(block, "relative_key", basis, self._undo)
            set_for_now(block, "vertex_group", "", self._undo)
        if sliders != key.sliders and (reason or (entry is not None and list(sliders) == entry.sliders)):
            self._undo.callback(_set_sliders, block, sliders, block.value)
            _set_sliders(block, key.sliders, block.value)
        self._move(block, before, self._pose(key), {key.name})
        self.refreshed.append(key.name)
        if not self._is_head and not key.moves(self.piece):
            self._idle.append(key.name)

    def _why_keep(self, entry: Entry | None, block: bpy.types.ShapeKey, positions: Floats) -> str:
        if entry is None:
            return NOT_TRANSFERRED
        if not entry.sketch:
            return "the mesh has gained or lost vertices, so it may have been edited"
        on_basis = block.relative_key == keys_of(self.obj).reference_key
        return "" if on_basis and self._ledger.has_same_motion(entry, positions) else "edited by hand"

    def _move(self, block: bpy.types.ShapeKey, before: Floats, after: Floats, moved: set[str]) -> None:
        """Set a key's positions. Keys that are relative to it go along, so that their own motion stays."""
        changed = np.flatnonzero(before.ravel() != after.ravel()).astype(np.int32)
        self._undo.callback(_restore, block, changed, before.ravel()[changed])
        write_key(block, after)
        for dependent in self._dependents.get(block.name, ()):
            if dependent.name not in moved and dependent.relative_key == block:
                own = read_key(dependent)
                followed = np.where(before == after, own, after + (own - before))
                self._move(dependent, own, followed, moved | {dependent.name})


def _set_sliders(block: bpy.types.ShapeKey, sliders: SliderRange, value: float) -> None:
    if (block.slider_min, block.slider_max) != sliders:
        # Each end is clamped by the other, so the lower one is set again once the upper has made room.
        block.slider_min, block.slider_max = sliders
        block.slider_min = sliders[0]
        block.value = value


def _remove_key(obj: bpy.types.Object, block: bpy.types.ShapeKey, active: int) -> None:
    obj.shape_key_remove(block)
    obj.active_shape_key_index = active


def _restore(block: bpy.types.ShapeKey, changed: Ints, values: Floats) -> None:
    positions = read_key(block)
    positions.ravel()[changed] = values
    write_key(block, positions)


def _set_record(shape_keys: bpy.types.Key, record: str | None) -> None:
    if record is None:
        shape_keys.pop(PROPERTY, None)
    else:
        shape_keys[PROPERTY] = record
