"""Tells the keys that a transfer wrote, and that nobody has touched since, from the artist's work.

The record is a JSON text that each store keeps with a mesh's keys.

A checksum recognises a key whose positions are exactly as written. Editing the rest shape, applying a transform or
passing through a file changes every position, with rounding, but no key's motion. For those cases the record also has a
sketch: the key's offsets summed into a few buckets, which is compared within that rounding.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...solver.model.arrays import Floats
from ...solver.model.checksums import checksum
from ...solver.model.errors import TransferError
from ...solver.model.result import Motion
from .store import DEFAULT_SLIDERS, SliderRange, StoredMesh

# The name under which stores keep the record.
RECORD = "expression_transfer"
VERSION = 1
BUCKETS = 17  # This is a prime, so that regular patterns of indices spread over all buckets.
ANCHORS = 16
FLOAT_STEP = float(np.finfo(np.float32).eps)
# An importer's matrices and skinning may change a mesh and its sketches by this fraction of their size.
_IMPORT_ROUNDING = 1e-4

NOT_TRANSFERRED = "not made by a transfer"


def _sketch(motion: Motion) -> Floats:
    """Return the (BUCKETS, 3) weighted sums of a key's offsets."""
    buckets = (motion.vertices % BUCKETS).astype(np.intp)  # Otherwise each bincount would convert them.
    # Unequal weights keep a mirrored edit of two vertices from cancelling out.
    weights = 0.5 + (motion.vertices * 40503 & 0xFFFF) / 0x10000
    return np.stack([np.bincount(buckets, weights * motion.offsets[:, axis], BUCKETS) for axis in range(3)], axis=1)


@dataclass
class Entry:
    """One written key.

    checksum: of its positions. `basis` is that of the rest shape at the time. Both are 0 in a file.
    recipe:   a checksum of its inputs, so that an unchanged key is not written again.
    sliders:  the slider range that it was given.
    sketch:   see the module. It is flat, and empty once the mesh's vertex count has changed.
    slack:    how far rounding may have moved a value of the sketch so far.
    is_fitted: whether Fit to Face made it, rather than a transfer.
    """

    checksum: int
    basis: int
    recipe: int
    sliders: list[float]
    sketch: list[float]
    slack: float
    is_fitted: bool = False

    def for_file(self) -> Entry:
        """Return the entry with no checksums and a wider tolerance, since an importer will round the positions."""
        slack = self.slack + _IMPORT_ROUNDING * max(map(abs, self.sketch), default=0)
        return replace(self, checksum=0, basis=0, sketch=[float(f"{one:.6g}") for one in self.sketch], slack=slack)


class Ledger:
    """The record of one mesh."""

    def __init__(self, mesh: StoredMesh) -> None:
        self._mesh = mesh
        self.entries: dict[str, Entry] = {}
        try:
            stored = json.loads(mesh.read_record())  # type: ignore[arg-type]  # The TypeError is caught.
            if stored["version"] == VERSION:
                present = set(mesh.key_names())
                self.entries = {name: _entry(**entry) for name, entry in stored["keys"].items() if name in present}
                self._follow_mesh(stored["vertices"], np.array(stored["anchors"], float).reshape(-1, 3))
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError, RecursionError):
            self.entries = {}  # With no record that can be read, every key counts as the artist's.

    @cached_property
    def basis(self) -> int:
        return checksum(self._mesh.rest)

    @cached_property
    def _anchors(self) -> Floats:
        rest = self._mesh.rest
        return np.asarray(rest[np.linspace(0, len(rest) - 1, min(ANCHORS, len(rest))).astype(int)], float)

    @cached_property
    def _rounding(self) -> float:
        return FLOAT_STEP * float(np.abs(self._mesh.rest).max(initial=0))

    def _follow_mesh(self, count: int, anchors: Floats) -> None:
        """Apply to the sketches any transform that the mesh has had since its (k, 3) `anchors` were recorded."""
        if count != self._mesh.vertex_count:
            self.entries = {name: replace(entry, sketch=[]) for name, entry in self.entries.items()}
            return
        if np.array_equal(anchors, self._anchors) or not np.isfinite([anchors, self._anchors]).all():
            return
        before, after = anchors - anchors.mean(axis=0), self._anchors - self._anchors.mean(axis=0)
        linear, _, rank, spread = np.linalg.lstsq(before, after, rcond=1e-4)
        stretch = float(np.linalg.norm(linear, 2))
        rounding = self._rounding + stretch * FLOAT_STEP * np.abs(anchors).max()
        only_moved = np.abs(before - after).max() <= 2 * rounding
        misfit = np.abs(before @ linear - after).max()
        if only_moved or rank < 3 or misfit > 4 * rounding + _IMPORT_ROUNDING * np.abs(after).max():
            return
        carried = {}
        for name, entry in self.entries.items():
            sketch = np.reshape(entry.sketch, (-1, 3))
            slack = stretch * entry.slack + float(rounding / spread[-1] * np.abs(sketch).max(initial=0))
            carried[name] = replace(entry, sketch=(sketch @ linear).ravel().tolist(), slack=slack)
        # Scaling the whole Basis in Edit Mode looks the same, but leaves the keys' offsets as they were.
        self.entries = max(self.entries, carried, key=self._count_matches)

    def _count_matches(self, entries: Mapping[str, Entry]) -> int:
        return sum(self._is_as_written(name, entry) for name, entry in entries.items())

    def _noise(self, motion: Motion) -> float:
        return float(2 * self._rounding * np.sqrt(len(motion.vertices) / BUCKETS + 1))

    def _is_as_written(self, name: str, entry: Entry) -> bool:
        try:
            positions = self._mesh.key_positions(name)
        except TransferError:
            return False
        if entry.checksum and entry.checksum == checksum(positions):
            return True
        if not entry.sketch or entry.basis == self.basis:
            return False
        motion = Motion.of(positions - self._mesh.rest)
        return bool(np.abs(_sketch(motion).ravel() - entry.sketch).max() <= entry.slack + self._noise(motion))

    @cached_property
    def untouched(self) -> list[str]:
        """The written keys that still have the motion that they were given."""
        return [name for name, entry in self.entries.items() if self._is_as_written(name, entry)]

    @cached_property
    def edited(self) -> list[str]:
        """The written keys that are known to have another motion now."""
        return [name for name, entry in self.entries.items() if entry.sketch and name not in self.untouched]

    def why_keep(self, name: str) -> str:
        """Return why a key counts as the artist's work, or nothing if a transfer may replace it."""
        if (entry := self.entries.get(name)) is None:
            return NOT_TRANSFERRED
        state = self._mesh.key_state(name)
        if state and state.is_on_rest and self._is_as_written(name, entry):
            return ""
        return "edited by hand" if entry.sketch else "the mesh has gained or lost vertices, so it may have been edited"

    def enter(
        self, name: str, motion: Motion, positions: int | None, recipe: int, sliders: SliderRange, is_fitted: bool
    ) -> None:
        """Record that a key was given this motion. `positions` is the checksum from `StoredMesh.write_key`."""
        sketch = _sketch(motion).ravel().tolist()
        entry = Entry(positions or 0, self.basis, recipe, list(sliders), sketch, self._noise(motion), is_fitted)
        self.entries[name] = entry.for_file() if positions is None else entry

    def text(self, *, for_file: bool = False) -> str:
        entries = {name: vars(entry.for_file() if for_file else entry) for name, entry in self.entries.items()}
        anchors = self._anchors.ravel().tolist()
        record = {"version": VERSION, "vertices": self._mesh.vertex_count, "anchors": anchors, "keys": entries}
        return json.dumps(record, separators=(",", ":"))


def record_text(mesh: StoredMesh, names: Collection[str]) -> str:
    """Return the mesh's record with these keys entered just as they are now, or nothing if there are none."""
    ledger = Ledger(mesh)
    for name in names:
        entry = ledger.entries.get(name)
        low, high = entry.sliders if entry else DEFAULT_SLIDERS
        motion = Motion.of(mesh.key_positions(name) - mesh.rest)
        ledger.enter(name, motion, None, 0, (low, high), bool(entry and entry.is_fitted))
    return ledger.text(for_file=True) if names else ""


def record_keys(mesh: StoredMesh, names: Collection[str]) -> None:
    """Record these keys as made by a transfer, after a cut or an export has changed the mesh's vertices."""
    if text := record_text(mesh, names):
        mesh.write_record(text, ExitStack())


def _entry(
    checksum: int,
    basis: int,
    recipe: int,
    sliders: list[float],
    sketch: list[float],
    slack: float,
    is_fitted: bool = False,
) -> Entry:
    """Check the types and sizes of a stored entry, since it may come from anybody's file."""
    low, high = map(float, sliders)
    flat = np.array(sketch, float).reshape(3 * BUCKETS).tolist() if sketch else []
    return Entry(int(checksum), int(basis), int(recipe), [low, high], flat, float(slack), bool(is_fitted))
