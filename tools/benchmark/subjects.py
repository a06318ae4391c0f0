"""The heads that are timed, and the rounds that are run on them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import bpy

from expression_transfer.scene.transfer import forget

from ..heads import Head, built_in, joined, make_head, remeshed, subdivided
from .cost import Cost, Costs, duration, megabytes, typical
from .report import Row

ROUNDS = 3
# Times that a remeshed head is subdivided. Each gives about four times the vertices.
LEVELS = {"small": 0, "medium": 1, "large": 2}

operators: Any = bpy.ops.expression_transfer  # type: ignore[attr-defined]  # registered by the extension


def source() -> Head:
    """As dense as a scanned face."""
    return subdivided(built_in())


def target(case: str, seed: int | None = 1) -> Head:
    if case in ("face", "body"):
        return subdivided(make_head(seed, body=case == "body"))
    head = make_head(seed)
    if case == "million":
        skin = remeshed(head, 2_660, seed or 0).only_object("head")
        for _ in range(4):
            skin = subdivided(skin)
        return joined(skin, head.without("head"))
    head = remeshed(head, 3_400, seed or 0)
    for _ in range(LEVELS[case]):
        head = subdivided(head)
    return head


def rounds(case: str) -> range:
    """The million-vertex head takes too long to be timed more than once."""
    return range(1 if case == "million" else ROUNDS)


def start_afresh() -> None:
    """An empty file, and a solver that is loaded but remembers nothing."""
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    forget()


def timed(head: Head, *tasks: Callable[[Head], Costs]) -> list[Row]:
    """The head's row, with a column for each thing that the tasks time. Each round of a task starts afresh."""
    costs: dict[str, list[Cost]] = {}
    for task in tasks:
        for _ in range(ROUNDS):
            start_afresh()
            for name, cost in task(head):
                costs.setdefault(name, []).append(cost)
    summary = {name: typical(found) for name, found in costs.items()}
    cells = {name: f"{duration(cost.seconds)}, {megabytes(cost.peak_bytes)}" for name, cost in summary.items()}
    return [{"Vertices": f"{len(head.vertices):,}", **cells}]
