"""Time and memory of one piece of work."""

from __future__ import annotations

import ctypes
import gc
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median

PROCESS = Path("/proc/self")


@dataclass(frozen=True)
class Cost:
    """Wall time, and how far the process's resident memory rose above where it began. That is NaN except on Linux."""

    seconds: float
    peak_bytes: float


Costs = Iterator[tuple[str, Cost]]  # each with the title of its column


def _resident(field: str) -> float:
    if not PROCESS.exists():
        return float("nan")
    (line,) = (line for line in (PROCESS / "status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024


def cost_of(work: Callable[..., object], *arguments: object, **options: object) -> Cost:
    gc.collect()
    if PROCESS.exists():
        ctypes.CDLL(None).malloc_trim(0)  # or the work hides in memory that was freed but is still resident
        (PROCESS / "clear_refs").write_text("5")  # resets the peak
    before, start = _resident("VmRSS"), time.perf_counter()
    work(*arguments, **options)
    return Cost(time.perf_counter() - start, _resident("VmHWM") - before)


def typical(costs: Iterable[Cost]) -> Cost:
    """The median time, and the highest peak."""
    costs = list(costs)
    return Cost(median(cost.seconds for cost in costs), max(cost.peak_bytes for cost in costs))


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 0.1 else f"{seconds:.2f} s"


def megabytes(count: float) -> str:
    return f"{max(count, 0) / 1e6:,.0f} MB"
