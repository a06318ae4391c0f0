"""A key or a mix on the head, what is expected of it, and what was found."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..geometry.vectors import dot
from ..model.arrays import Bools, Floats, Ints
from .faults import Fault

_VISIBLE_MOTION = 0.015  # In face sizes, about 1 mm.


@dataclass(frozen=True, eq=False)
class Pose:
    """The (points, 3) `motion` of a head in face space, and what a viewer expects of it."""

    motion: Floats
    shuts: tuple[str, ...] = ()  # The sides of the eyes that should be shut.
    raises_brows: float = 0.0  # The weight of raised brows, which lift shut lids a little on any rig.
    opens_jaw: bool = False
    seals: bool = False
    looks_aside: bool = False

    @cached_property
    def moved(self) -> Bools:
        return dot(self.motion, self.motion) > _VISIBLE_MOTION**2


@dataclass(frozen=True, eq=False)
class Metric:
    """A measured `figure`, which is a fault past its `limit`, at some of the head's `points`."""

    fault: Fault
    figure: float
    limit: float
    points: Ints

    @property
    def severity(self) -> float:
        """This is above 1 for a fault."""
        return self.figure / self.limit
