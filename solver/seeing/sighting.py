"""The one step that says where a character's face is, which way it looks, and where its eleven points are."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..model.arrays import Floats
from ..model.face import Face
from . import framing
from .drawing import Studio
from .glimpse import Glimpse, Spot
from .outlining import outlines
from .readout import Readout, fitted_readout
from .search import Search

LEAST_CONFIDENCE = 0.5  # A face that is less likely is not seen.


@dataclass(frozen=True, eq=False)
class Sighting:
    """A face that was seen. Its features go by the names of their outlines, and a lone eye is the left."""

    _glimpse: Glimpse
    _studio: Studio

    @property
    def confidence(self) -> float:
        """The chance that this is a face, with its eyes and mouth at the `spots`."""
        return self._glimpse.seen.confidence

    @property
    def axes(self) -> Floats:
        """(3, 3) rows: the face's left, up and forward."""
        return self._glimpse.next_camera.axes

    @property
    def size(self) -> float:
        """As `framing.portrait` defines it."""
        return framing.face_size(self._glimpse.next_camera)

    @property
    def spots(self) -> dict[str, Spot]:
        return self._glimpse.spots

    @cached_property
    def outlines(self) -> dict[str, Floats]:
        """The eleven points. They take six more pictures, so they are only found when they are asked for."""
        return outlines(self._studio, self._glimpse.seen.reading.readout, self.spots, self.axes, self.size)


def see_face(face: Face, near: Floats | None = None, readout: Readout | None = None) -> Sighting | None:
    """Return the clearest face, or the one at the point `near`. The fit gives a `readout` in order to test it."""
    search = Search(face, readout or fitted_readout(), near)
    best = search.best()
    return Sighting(best, search.studio) if best and best.seen.confidence >= LEAST_CONFIDENCE else None
