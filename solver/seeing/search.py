"""Finds a face: surveys the character, and follows the most promising head until it faces the camera."""

from __future__ import annotations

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

_SURE = 0.8  # The search ends at a face with this confidence.
_MOST_PICTURES = 20
# A head is followed before the next survey is taken if its promise is above the first number, and after the last survey
# if it is above the second. Its promise is multiplied by the third for each picture that it has had.
_WORTH_A_SURVEY, _LEAST_PROMISE, _PATIENCE = 0.42, 0.2, 0.88
_SURVEY_PATIENCE = 0.9  # Each survey is worth this share of the one before it.
# Two cameras are alike within this turn, this shift in halves of a picture, and this factor between their pixels.
_ALIKE_TURN, _ALIKE_SHIFT, _ALIKE_ZOOM = np.radians(15), 0.25, 1.3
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
        """Return the clearest portrait that shows a head squarely, however faint its face is."""
        best, unseen, worth = None, list(surveys(self.face, self.near)), _WORTH_A_SURVEY
        leads: list[tuple[float, int, Camera]] = []  # Each has its promise, its head's pictures so far, and its view.
        while len(self.glimpses) < _MOST_PICTURES and not (best and best.seen.confidence > _SURE):
            leads = sorted((lead for lead in leads if self._is_new(lead[2])), key=lambda lead: lead[0])
            if leads and leads[-1][0] > (max(worth, _LEAST_PROMISE) if unseen else _LEAST_PROMISE):
                _, steps, camera = leads.pop()
            elif unseen:
                steps, camera, worth = 0, unseen.pop(0), worth * _SURVEY_PATIENCE
            else:
                break
            if (picture := self.studio.shoot(camera)).shown.any():
                glimpse = Glimpse(picture, Arrangement(Reading.of(picture, self.readout)), self._standing)
                self.glimpses.append(glimpse)
                leads.append((glimpse.seen.promise * _PATIENCE**steps, steps + 1, glimpse.next_camera))
                if steps and self._counts(glimpse) and (best is None or glimpse.seen.confidence > best.seen.confidence):
                    best = glimpse
        return best

    def _is_new(self, camera: Camera) -> bool:
        taken = (earlier.picture.camera for earlier in self.glimpses)
        return all(other.size != camera.size or _unlikeness(other, camera) > 1 for other in taken)

    def _counts(self, glimpse: Glimpse) -> bool:
        portrait = glimpse.next_camera
        is_near = self.near is None or length(self.near - portrait.centre) < 2 * portrait.half
        return bool(is_near and _unlikeness(glimpse.picture.camera, portrait) < _SQUARE_SLACK)


def _unlikeness(one: Camera, other: Camera) -> float:
    """Return 0 for the same view, and 1 for views that are only just alike."""
    turn = np.arccos(np.clip((np.sum(one.axes * other.axes) - 1) / 2, -1, 1))
    shift = length(one.to_view(other.centre) * (1, 1, _DEPTH_WEIGHT)) / one.half
    zoom = abs(np.log(one.pixel / other.pixel) / np.log(_ALIKE_ZOOM))
    return float(max(turn / _ALIKE_TURN, shift / _ALIKE_SHIFT, zoom))
