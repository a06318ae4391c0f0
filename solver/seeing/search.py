"""Finds a face: surveys the character from one side after another, and follows each head until it faces the camera."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..geometry.camera import Camera
from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from ..model.face import Face
from .arrangement import Arrangement
from .drawing import Studio
from .glimpse import Glimpse
from .readout import Reading, Readout
from .surveys import surveys

_SURE = 0.85  # The search ends at a face with this confidence.
_LEAST_HEAD = 0.15  # A lower peak of the head's map is not followed.
_MOST_STEPS, _MOST_PICTURES = 4, 24  # For one head, and in all.
# Two cameras are alike within this turn, this shift in halves of a picture, and this factor between their pixels.
_ALIKE_TURN, _ALIKE_SHIFT, _ALIKE_ZOOM = np.radians(15), 0.25, 1.25
_SQUARE_SLACK = 2  # A picture shows a head squarely if it is within this many times those of its portrait.
_DEPTH_WEIGHT = 0.3  # A shift along the view counts this much, since it hardly changes the picture.


@dataclass(eq=False)
class Search:
    """One search of a face. With a `near` point, only a head at that point counts."""

    face: Face
    readout: Readout
    near: Floats | None = None

    def __post_init__(self) -> None:
        self.studio, self.glimpses = Studio(self.face), list[Glimpse]()
        self._standing = None if self.face.evidence.up is None else unit(np.asarray(self.face.evidence.up, float))

    def best(self) -> Glimpse | None:
        """Return the clearest picture that shows a head squarely, however faint its face is."""
        best = None
        for glimpse in (each for survey in surveys(self.face, self.near) for each in self._followed(survey)):
            if self._counts(glimpse) and (best is None or glimpse.seen.confidence > best.seen.confidence):
                best = glimpse
            if (best and best.seen.confidence > _SURE) or len(self.glimpses) >= _MOST_PICTURES:
                break
        return best

    def _counts(self, glimpse: Glimpse) -> bool:
        portrait = glimpse.next_camera
        is_near = self.near is None or length(self.near - portrait.centre) < 2 * portrait.half
        return bool(is_near and _unlikeness(glimpse.picture.camera, portrait) < _SQUARE_SLACK)

    def _followed(self, camera: Camera) -> Iterator[Glimpse]:
        """Yield a survey, and then ever better portraits of the head in it."""
        for _ in range(1 + _MOST_STEPS):
            if not (picture := self.studio.shoot(camera)).shown.any():
                return
            self.glimpses.append(Glimpse(picture, Arrangement(Reading.of(picture, self.readout)), self._standing))
            yield (glimpse := self.glimpses[-1])
            camera = glimpse.next_camera
            is_known = any(_unlikeness(earlier.picture.camera, camera) < 1 for earlier in self.glimpses)
            if is_known or glimpse.seen.head.height < _LEAST_HEAD:
                return


def _unlikeness(one: Camera, other: Camera) -> float:
    """Return 0 for the same view, and 1 for views that are only just alike."""
    turn = np.arccos(np.clip((np.sum(one.axes * other.axes) - 1) / 2, -1, 1))
    shift = length(one.to_view(other.centre) * (1, 1, _DEPTH_WEIGHT)) / one.half
    zoom = abs(np.log(one.pixel / other.pixel) / np.log(_ALIKE_ZOOM))
    return float(max(turn / _ALIKE_TURN, shift / _ALIKE_SHIFT, zoom))
