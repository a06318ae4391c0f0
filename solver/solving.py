"""The solver's entry points, which remember by content whatever a second run would repeat."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from .anatomy import Anatomy
from .arrays import Floats, Ints, length
from .binding import Binding
from .errors import MarkError, TransferError
from .face import Face
from .head import Cutout, Head
from .inspection import listed_parts
from .limits import check_size
from .pairing import Pairing
from .quality import Gauge
from .result import KeyQuality, Motion, Progress, Result
from .settings import Settings
from .validation import checked, checked_key
from .verdict import fit_warnings, reason_to_skip

T = TypeVar("T")
_DEFAULTS = Settings()
_BINDING_SHARE = 0.4  # of the progress bar


def transfer(source: Face, target: Face, settings: Settings = _DEFAULTS, keys: Iterable[str] | None = None) -> Result:
    """Carry the source's keys, or those named in `keys`, onto the target."""
    return Solver().transfer(source, target, settings, keys)


class Solver:
    """Transfers faster the second time: it keeps the last source, the last binding and their keys."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, Any]] = {}

    def transfer(
        self, source: Face, target: Face, settings: Settings = _DEFAULTS, keys: Iterable[str] | None = None
    ) -> Result:
        """As the function `transfer`, with the very same result."""
        return _finished(self.steps(source, target, settings, keys))

    def steps(
        self, source: Face, target: Face, settings: Settings = _DEFAULTS, keys: Iterable[str] | None = None
    ) -> Generator[Progress, None, Result]:
        """`transfer` in short steps. To cancel it, stop iterating."""
        names = _chosen(source, keys)
        check_size(len(target.vertices), len(names), "The target")
        binding = yield from self._bound(source, target, settings)
        pairing = binding.pairing
        known: dict[str, tuple[bytes, Motion, str]] = self._keep("keys", binding, dict)
        for name in known.keys() - source.keys.keys():
            del known[name]

        for done, name in enumerate(names):
            offsets = np.ascontiguousarray(source.keys[name], np.float32)
            digest = _digest(offsets)
            if name not in known or known[name][0] != digest:
                yield Progress(_BINDING_SHARE + (1 - _BINDING_SHARE) * done / len(names), name)
                motion = binding.transfer(checked_key(name, offsets, pairing.source.count))
                known[name] = digest, motion, reason_to_skip(pairing, offsets, motion)

        ours = pairing.target
        heads = {"Source": pairing.source.head, "Target": ours.head}
        return Result(
            keys={name: known[name][1] for name in names if not known[name][2]},
            parts=self._keep("parts", ours, lambda: listed_parts(ours.head, ours.parts, ours.count)),
            same_topology=pairing.fit.same_topology,
            fit_error=pairing.fit_error,
            warnings=fit_warnings(pairing),
            notes=tuple(f"{what}: {note}" for what, head in heads.items() for note in head.notes),
            skipped={name: known[name][2] for name in names if known[name][2]},
        )

    def measure(
        self, source: Face, target: Face, keys: Mapping[str, Motion], settings: Settings = _DEFAULTS
    ) -> dict[str, KeyQuality]:
        """How well each of `keys` does on the target what the source's key of that name does."""
        names = _chosen(source, keys) if keys else []
        binding = _finished(self._bound(source, target, settings))
        gauge = self._keep("gauge", binding, lambda: Gauge(binding, settings))
        count = binding.pairing.source.count
        return {name: gauge.measure(checked_key(name, source.keys[name], count), keys[name]) for name in names}

    def _bound(self, source: Face, target: Face, settings: Settings) -> Generator[Progress, None, Binding]:
        yield Progress(0, "Reading the source")
        source, target = checked(source, "source"), checked(target, "target")
        theirs = self._anatomy(source, "source", source.keys)
        yield Progress(0.2 * _BINDING_SHARE, "Reading the target")
        ours = self._anatomy(target, "target", {})
        yield Progress(0.4 * _BINDING_SHARE, "Fitting the faces")
        pairing = self._keep("pairing", (theirs, ours), lambda: Pairing.of(theirs, ours))
        yield Progress(0.7 * _BINDING_SHARE, "Preparing the solve")
        protect = None if target.protect is None else _digest(target.protect)
        return self._keep("binding", (pairing, settings, protect), lambda: Binding(source, target, pairing, settings))

    def _anatomy(self, face: Face, what: str, keys: Mapping[str, Floats]) -> Anatomy:
        marks = sorted((name, _digest(mark)) for name, mark in face.marks.items())
        try:
            content = _digest(face.vertices), _digest(face.triangles), marks
            cutout = self._keep(f"{what} cutout", content, lambda: Cutout.of(face))
            twins = _twins_in_every_key(cutout, keys, len(face.vertices))
            return self._keep(
                what, (cutout, _digest(twins)), lambda: Anatomy(Head.of(cutout, twins), len(face.vertices))
            )
        except MarkError as error:
            raise MarkError(f"On the {what}: {error}", error.mark, error.vertices, what) from None

    def _keep(self, slot: str, made_from: object, make: Callable[[], T]) -> T:
        """What is in `slot`, made anew unless it was made from the same things."""
        if slot not in self._kept or self._kept[slot][0] != made_from:
            self._kept.pop(slot, None)
            self._kept[slot] = made_from, make()
        kept: T = self._kept[slot][1]
        return kept


def _finished(steps: Generator[Progress, None, T]) -> T:
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            result: T = stop.value
            return result


def _chosen(source: Face, keys: Iterable[str] | None) -> list[str]:
    if not source.keys:
        raise TransferError("The source has no keys to transfer")
    wanted = set(source.keys if keys is None else keys)
    if unknown := sorted(wanted - source.keys.keys()):
        raise TransferError(f"The source has no key named {unknown[0]!r}")
    return [name for name in source.keys if name in wanted]


def _twins_in_every_key(cutout: Cutout, keys: Mapping[str, Floats], count: int) -> Ints:
    """Vertices that a key parts are touching lips or lids, not a seam."""
    first, second = cutout.vertices[cutout.twins.T]
    together = np.ones(len(first), bool)
    for name, offsets in keys.items():
        if np.shape(offsets) != (count, 3):
            checked_key(name, offsets, count)
        if len(first):
            offsets = np.asarray(offsets)
            together &= ~(length(offsets.take(first, axis=0) - offsets.take(second, axis=0)) > 0.01 * cutout.size)
    return np.asarray(cutout.twins[together])


def _digest(array: Floats) -> bytes:
    return hashlib.sha1(np.ascontiguousarray(array).data, usedforsecurity=False).digest()
