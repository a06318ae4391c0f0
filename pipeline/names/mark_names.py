"""Classifies marks by name, and names their vertex groups."""

from __future__ import annotations

from collections.abc import Iterable

from ...solver.model.errors import TransferError
from ...solver.model.names import GROUP_PREFIX, LIP_PAIR_PREFIX, LIPS, SIDES, lids

MAX_NAME_BYTES = 63
LOOP_MARKS = (*(lid for side in SIDES for lid in lids(side)), *LIPS)


def is_head_mark(mark: str) -> bool:
    """Whether the mark is one of the lids or lips."""
    return mark in LOOP_MARKS or mark.startswith(LIP_PAIR_PREFIX)


def has_lids_and_lips(marks: Iterable[str]) -> bool:
    is_lip = {mark in LIPS or mark.startswith(LIP_PAIR_PREFIX) for mark in marks if is_head_mark(mark)}
    return len(is_lip) == 2


def group_name(mark: str) -> str:
    """Return the name of a mark's vertex group. Refuse one that Blender would truncate."""
    name = GROUP_PREFIX + mark
    if len(name.encode()) > MAX_NAME_BYTES:
        raise TransferError(f'The name "{name}" is too long for a vertex group ({MAX_NAME_BYTES} bytes at most)')
    return name
