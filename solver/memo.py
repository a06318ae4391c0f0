"""Keeps the results of a solve's stages, each under the content of its inputs, so that a second run can skip them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar

import numpy as np

from .anatomy.anatomy import Anatomy
from .anatomy.head import Cutout, Head
from .anatomy.twins import parted_twins
from .model.arrays import Floats, Ints
from .model.checksums import checksum
from .model.errors import MarkError
from .model.face import Face
from .model.validation import check_key_shape, checked_key

T = TypeVar("T")


class CheckedKeys:
    """A source's keys as they are now. Each is validated and checksummed on first use, and only once."""

    def __init__(self, source: Face) -> None:
        for name, offsets in source.keys.items():
            check_key_shape(name, offsets, len(source.vertices))
        self.source = source
        self.offsets = cache(lambda name: checked_key(name, source.keys[name]))
        self.digest = cache(lambda name: checksum(self.offsets(name)))

    def __iter__(self) -> Iterator[str]:
        return iter(self.source.keys)


class Memo:
    """One value for each named slot. A value is only reused for equal inputs, so a memo never changes an answer."""

    def __init__(self) -> None:
        self._slots: dict[str, tuple[object, Any]] = {}

    def get(self, slot: str, inputs: object, make: Callable[[], T]) -> T:
        """Return what `make` returns. It is not called if the slot's value was made from equal `inputs`."""
        if slot not in self._slots or self._slots[slot][0] != inputs:
            self._slots.pop(slot, None)  # The old value is freed before the new one takes as much memory.
            self._slots[slot] = inputs, make()
        value: T = self._slots[slot][1]
        return value

    def per_key(self, slot: str, inputs: object, keys: CheckedKeys, read: Callable[[Floats], T]) -> dict[str, T]:
        """Return `read` of each key's (n, 3) offsets. It is only called for keys that have changed."""
        known: dict[str, tuple[int, T]] = self.get(slot, inputs, dict)
        for name in known.keys() - set(keys):
            del known[name]
        for name in keys:
            if name not in known or known[name][0] != keys.digest(name):
                known[name] = keys.digest(name), read(keys.offsets(name))
        return {name: known[name][1] for name in keys}

    def anatomy(self, face: Face, role: str, keys: CheckedKeys | None = None) -> Anatomy:
        """Analyse a validated face. Coincident vertices that one of the `keys` pulls apart are not welded."""
        count, marks = len(face.vertices), sorted((name, checksum(mark)) for name, mark in face.marks.items())
        content = checksum(face.vertices), checksum(face.triangles), marks, [*map(checksum, face.evidence.summary())]
        try:
            cutout = self.get(f"{role} cutout", content, lambda: Cutout.of(face))
            parted = self._parted_twins(cutout, keys) if keys and len(cutout.twins) else np.empty(0, int)
            twins = np.delete(cutout.twins, parted, axis=0)
            return self.get(role, (cutout, checksum(parted)), lambda: Anatomy(Head.of(cutout, twins), count))
        except MarkError as error:
            raise MarkError(f"On the {role}: {error}", error.mark, error.vertices, role) from None

    def _parted_twins(self, cutout: Cutout, keys: CheckedKeys) -> Ints:
        twins = cutout.vertices[cutout.twins]
        parted = self.per_key("parted twins", cutout, keys, lambda offsets: parted_twins(offsets, twins, cutout.size))
        return np.unique(np.concatenate(list(parted.values())))
