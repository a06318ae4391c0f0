"""Spreads independent pieces of work over the processor's cores. That pays only for work on large arrays."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# A container or a farm's scheduler may allow this process only some of the machine's cores.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_THREADS = min(CORES, 4)  # More would mostly wait for each other, and each needs its own memory.
_ITEMS_AT_ONCE = 4 * _THREADS


def in_parallel(work: Callable[[Item], Outcome], items: Iterable[Item]) -> Iterator[Outcome]:
    """Do what `map` does. The items are read a few at a time on the caller's thread, so they may come from Blender."""
    items = iter(items)
    with ThreadPoolExecutor(_THREADS) as pool:
        while some := list(islice(items, _ITEMS_AT_ONCE)):
            yield from (pool.map if len(some) > 1 else map)(work, some)
