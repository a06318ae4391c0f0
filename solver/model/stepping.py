"""Work that is done in short steps, so that a progress bar can be drawn between them."""

from __future__ import annotations

from collections.abc import Callable, Generator
from typing import TypeVar

T = TypeVar("T")
Step = TypeVar("Step")


def finished(steps: Generator[Step, None, T], watch: Callable[[Step], None] = lambda _: None) -> T:
    """Take all the steps, pass each to `watch`, and return what they return."""
    while True:
        try:
            watch(next(steps))
        except StopIteration as stop:
            result: T = stop.value
            return result
