"""Everything that is read from one face alone, so that it can be reused with any other face."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..model.arrays import Floats
from .head import Head
from .landmarks import find_landmarks
from .roles.classify import Parts, classify
from .surface import SkinSearch


@dataclass(frozen=True, eq=False)
class Anatomy:
    """A head, and its parts and landmarks, each worked out when it is first needed."""

    head: Head
    count: int  # of the face's vertices

    @cached_property
    def parts(self) -> Parts:
        return classify(self.head)

    @cached_property
    def landmarks(self) -> dict[str, Floats]:
        return find_landmarks(self.head, self.head.points[self.parts.on_skin])

    @cached_property
    def surface(self) -> SkinSearch:
        return SkinSearch(self.head.skin)
