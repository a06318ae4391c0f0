"""Caches that let a second run skip the sub-problems whose inputs have not changed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from ..model.arrays import Floats

T = TypeVar("T")
_KEYS_IN_BLOCK = 12  # Smaller blocks would slow a first run down with more calls to numpy.


class Remembered(Generic[T]):
    """Caches the last result of a function of arrays."""

    def __init__(self) -> None:
        self._last: tuple[tuple[Floats, ...], T] | None = None

    def of(self, solve: Callable[..., T], *given: Floats) -> T:
        if self._last is None or not all(map(np.array_equal, given, self._last[0])):
            self._last = given, solve(*given)
        return self._last[1]


class RememberedByKeys:
    """Caches a function that treats each key on its own. The keys are the last axis of all arrays.

    The blocks of keys are fixed, because rounding depends on a matrix's width, and would flip contacts in a second run.
    """

    def __init__(self) -> None:
        self._blocks: dict[int, Remembered[tuple[Floats, ...]]] = defaultdict(Remembered)

    def of(self, solve: Callable[..., tuple[Floats, ...]], *given: Floats) -> list[Floats]:
        found = [
            self._blocks[start].of(solve, *(values[..., start : start + _KEYS_IN_BLOCK].copy() for values in given))
            for start in range(0, given[0].shape[-1], _KEYS_IN_BLOCK)
        ]
        return [np.concatenate(blocks, axis=-1) for blocks in zip(*found, strict=True)]
