"""Which marks a face lacks, and what is done about them."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..arrays import Ints
from ..errors import MarkError
from ..face import Face
from ..names import LIP_PAIR_PREFIX, LIPS, SIDES, lids

ENOUGH_LIP_PAIRS = 3


@dataclass(frozen=True, eq=False)
class Detection:
    """The missing marks that were found, as indices into the face, and what to check about them."""

    marks: dict[str, Ints] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()


def missing_marks(face: Face) -> list[str]:
    """The lid and lip marks that the face has not got. Enough lip pairs stand in for the lips."""
    present = {name for name, vertices in face.marks.items() if len(vertices)}
    if sum(name.startswith(LIP_PAIR_PREFIX) for name in present) >= ENOUGH_LIP_PAIRS:
        present.update(LIPS)
    return [name for name in (*lids("L"), *lids("R"), *LIPS) if name not in present]


def complete_marks(face: Face) -> Detection:
    """Find the marks that `face` lacks. Raises `MarkError` if it cannot be transferred without them."""
    missing = missing_marks(face)
    if not missing or any(missing == list(lids(side)) for side in SIDES):
        return Detection()
    raise MarkError("Could not find the eyelids and lips. Mark them by hand in Edit Mode", missing[0])
