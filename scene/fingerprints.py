"""Tells the keys that a transfer wrote, and nobody touched since, from the artist's work.

The record is a JSON text in a custom property of the mesh's shape key data. There it follows the
keys through copies and links, goes when they go, and is seen by no exporter.

A checksum recognises a key whose positions are as written. Editing the Basis or applying a
transform changes every position, with rounding, but no key's motion. For that case the record
also has a sketch: the key's offsets summed into a few buckets, compared within that rounding.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace

import bpy
import numpy as np

from ..solver.model.arrays import Floats
from ..solver.model.checksums import checksum
from ..solver.model.result import Motion
from .meshes import key_blocks, keys_of, mesh_of, read_key

PROPERTY = "expression_transfer"
VERSION = 1
BUCKETS = 17  # a prime, so that regular patterns of indices spread over all of them
ANCHORS = 16
FLOAT_STEP = float(np.finfo(np.float32).eps)


def sparse_motion(offsets: Floats) -> Motion:
    differs = offsets != 0
    vertices = np.flatnonzero(differs[:, 0] | differs[:, 1] | differs[:, 2])
    return Motion(vertices, offsets[vertices])


def _sketch(motion: Motion) -> Floats:
    buckets = (motion.vertices % BUCKETS).astype(np.intp)  # or each bincount converts them
    # Unequal weights keep a mirrored edit of two vertices from cancelling out.
    weights = 0.5 + (motion.vertices * 40503 & 0xFFFF) / 0x10000
    return np.stack([np.bincount(buckets, weights * motion.offsets[:, axis], BUCKETS) for axis in range(3)], axis=1)


@dataclass
class Entry:
    """One written key.

    checksum: of its positions. `basis`: of the Basis then.
    recipe:   a checksum of all that it was made from, to skip writing the same again.
    sliders:  the slider range that it was given.
    sketch:   see the module. Flat, and empty once the mesh's vertex count has changed.
    slack:    how far rounding may have moved a value of the sketch so far.
    """

    checksum: int
    basis: int
    recipe: int
    sliders: list[float]
    sketch: list[float]
    slack: float


class Ledger:
    """The record of one mesh, whose Basis is now `rest`."""

    def __init__(self, obj: bpy.types.Object, rest: Floats) -> None:
        self._obj, self._rest = obj, rest
        self._anchors = rest[np.linspace(0, len(rest) - 1, min(ANCHORS, len(rest))).astype(int)].astype(float)
        self._rounding = FLOAT_STEP * float(np.abs(rest).max(initial=0))
        self.basis = checksum(rest)
        self.entries: dict[str, Entry] = {}
        try:
            stored = json.loads(keys_of(obj)[PROPERTY])
            if stored["version"] == VERSION:
                self.entries = {name: Entry(**entry) for name, entry in stored["keys"].items()}
                self._follow_mesh(stored["vertices"], np.reshape(stored["anchors"], (-1, 3)))
        except (KeyError, TypeError, ValueError, AttributeError):
            self.entries = {}  # with no record that can be read, every key counts as the artist's

    def _follow_mesh(self, count: int, anchors: Floats) -> None:
        """Carry the sketches through a transform that was applied to the mesh since they were made."""
        if count != len(self._rest):
            for entry in self.entries.values():
                entry.sketch = []
            return
        if np.array_equal(anchors, self._anchors):
            return
        before, after = anchors - anchors.mean(axis=0), self._anchors - self._anchors.mean(axis=0)
        linear, _, rank, spread = np.linalg.lstsq(before, after, rcond=1e-4)
        stretch = float(np.linalg.norm(linear, 2))
        rounding = self._rounding + stretch * FLOAT_STEP * np.abs(anchors).max()
        only_moved = np.abs(before - after).max() <= 2 * rounding
        if only_moved or rank < 3 or np.abs(before @ linear - after).max() > 4 * rounding:
            return
        carried = {}
        for name, entry in self.entries.items():
            sketch = np.reshape(entry.sketch, (-1, 3))
            slack = stretch * entry.slack + float(rounding / spread[-1] * np.abs(sketch).max(initial=0))
            carried[name] = replace(entry, sketch=(sketch @ linear).ravel().tolist(), slack=slack)
        # Scaling the whole Basis in Edit Mode looks the same, but leaves the keys' offsets as they were.
        self.entries = max(self.entries, carried, key=self._count_matches)

    def _count_matches(self, entries: Mapping[str, Entry]) -> int:
        blocks = key_blocks(self._obj)
        return sum(self.has_same_motion(entries[name], read_key(blocks[name])) for name in entries if name in blocks)

    def names(self) -> set[str]:
        return set(self.entries)

    def edited(self) -> list[str]:
        """The written keys that are known to have another motion now."""
        blocks = key_blocks(self._obj)
        known = ((name, entry) for name, entry in self.entries.items() if name in blocks and entry.sketch)
        return [
            name
            for name, entry in known
            if entry.checksum != checksum(positions := read_key(blocks[name]))
            and not self.has_same_motion(entry, positions)
        ]

    def _noise(self, motion: Motion) -> float:
        return float(2 * self._rounding * np.sqrt(len(motion.vertices) / BUCKETS + 1))

    def has_same_motion(self, entry: Entry, positions: Floats) -> bool:
        """Whether a key whose positions have changed still moves the Basis as it did when written."""
        if not entry.sketch or entry.basis == self.basis:
            return False
        motion = sparse_motion(positions - self._rest)
        return bool(np.abs(_sketch(motion).ravel() - entry.sketch).max() <= entry.slack + self._noise(motion))

    def record(self, name: str, positions: Floats, motion: Motion, recipe: int, sliders: tuple[float, float]) -> None:
        """Note that the key was given these positions, which are the Basis plus `motion`."""
        sketch = _sketch(motion).ravel().tolist()
        self.entries[name] = Entry(checksum(positions), self.basis, recipe, list(sliders), sketch, self._noise(motion))

    def save(self) -> None:
        keys = mesh_of(self._obj).shape_keys
        if keys:
            keys[PROPERTY] = json.dumps(
                {
                    "version": VERSION,
                    "vertices": len(self._rest),
                    "anchors": self._anchors.ravel().tolist(),
                    "keys": {name: vars(entry) for name, entry in self.entries.items() if name in keys.key_blocks},
                }
            )
