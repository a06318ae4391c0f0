"""Spares a second run the problems that its edit has not touched."""

from __future__ import annotations

from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

from ..model.arrays import Floats

T = TypeVar("T")


class Remembered(Generic[T]):
    """The last result of a function of some arrays."""

    def __init__(self) -> None:
        self._last: tuple[tuple[Floats, ...], T] | None = None

    def of(self, solve: Callable[..., T], *given: Floats) -> T:
        if self._last is None or not all(map(np.array_equal, given, self._last[0])):
            self._last = given, solve(*given)
        return self._last[1]
