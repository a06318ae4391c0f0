"""The one step that says where a character's face is, which way it looks, and where its eleven points are."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

from ..model.arrays import Floats
from ..model.evidence import Evidence
from ..model.face import Face
from . import framing
from .drawing import Studio
from .glimpse import Glimpse, Spot
from .outlining import Outlined, outlined
from .readout import Readout, fitted_readout
from .search import CLEAR, Search

# A face is not seen below this confidence. One that is not clear counts only if the geometry bears it out.
_LEAST_CONFIDENCE = 0.2
# A character is looked at again in clay if its confidence is below the first, and its head's map is above the second.
_UNLIKELY, _SOME_HEAD = 0.45, 0.6


@dataclass(frozen=True, eq=False)
class Sighting:
    """A face that was seen. Its features go by the names of their outlines, and a lone eye is the left.

    `confidence` is the chance that it is a face, with its eyes and mouth at the `spots`.
    """

    confidence: float
    _glimpse: Glimpse
    _studio: Studio

    @property
    def is_clear(self) -> bool:
        return self.confidence >= CLEAR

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

    @property
    def outlines(self) -> dict[str, Floats]:
        """The eleven points."""
        return self._outlined.points

    @property
    def shows_lips(self) -> bool:
        return self._outlined.shows_lips

    @cached_property
    def _outlined(self) -> Outlined:
        """This takes twelve more pictures, so it is only found when it is asked for."""
        return outlined(self._studio, self._glimpse.seen.reading.readout, self.spots, self.axes, self.size)


def see_face(face: Face, near: Floats | None = None, readout: Readout | None = None) -> Sighting | None:
    """Return the clearest face, or the one at the point `near`. The fit gives a `readout` in order to test it."""
    search = Search(face, readout or fitted_readout(), near)
    best, confidence = search.best()
    is_painted = face.evidence.tints is not None or any(each.image is not None for each in face.evidence.materials)
    if confidence < _UNLIKELY and is_painted and any(each.seen.head.height > _SOME_HEAD for each in search.glimpses):
        # A dark or broken texture, or vertex colours that are only a mask, can hide a face that is modelled.
        in_clay = see_face(replace(face, evidence=Evidence(face.evidence.up)), near, readout)
        if in_clay and in_clay.confidence > confidence:
            return in_clay
    return Sighting(confidence, best, search.studio) if best and confidence >= _LEAST_CONFIDENCE else None
