"""Finds a face: surveys the character, and follows the most promising head until it faces the camera."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.camera import Camera
from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from ..model.face import Face
from .arrangement import Arrangement
from .drawing import Studio
from .glimpse import Glimpse
from .readout import WIDE_LAYER, Reading, Readout
from .surveys import surveys

_SURE = 0.8  # The search ends at a face with this confidence.
_MOST_PICTURES = 24
_LEAST_TO_CHECK, _CERTAIN = 0.35, 0.93  # A face whose confidence is between these is checked in further portraits.
_CHECKS = ((0, 0, 1.35), (14, 7, 1.1), (-14, -7, 1.0))  # Their yaw and pitch in degrees, and how much wider they are.
_AGREEMENT = 0.25  # Two portraits agree if each feature is within this many face sizes, as seen from the front.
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
        self._surveys = list(surveys(self.face, self.near))
        self.studio, self.glimpses = Studio(self.face, next(iter(self._surveys), None)), list[Glimpse]()
        self._standing = None if self.face.evidence.up is None else unit(np.asarray(self.face.evidence.up, float))

    def best(self) -> tuple[Glimpse | None, float]:
        """Return the portrait that the others agree with most, and their confidence in it.

        One portrait that shows no face does not count against it, since it may hide an eye at the side of a head. One
        that clearly shows the features elsewhere does.
        """
        if (clearest := self._clearest()) is None:
            return None, 0.0
        if not _LEAST_TO_CHECK < clearest.seen.confidence < _CERTAIN:
            return clearest, clearest.seen.confidence
        camera = clearest.next_camera
        checks = (self._glimpse(replace(camera.orbited(*turn), half=camera.half * wider)) for *turn, wider in _CHECKS)
        views = [clearest, *filter(None, checks)]
        support = np.array([[other.seen.confidence * _agree(one, other) for other in views] for one in views])
        best = max(range(len(views)), key=lambda number: (support[number].sum(), views[number].seen.confidence))
        weighted = np.average(support[best], weights=[view.seen.confidence for view in views])
        return views[best], float(min(np.median(support[best]), weighted))

    def _glimpse(self, camera: Camera) -> Glimpse | None:
        if not (picture := self.studio.shoot(camera)).shown.any():
            return None
        (reading,) = Reading.of_each([picture], self.readout, [WIDE_LAYER])
        self.glimpses.append(Glimpse(picture, Arrangement(reading), self._standing))
        return self.glimpses[-1]

    def _clearest(self) -> Glimpse | None:
        """Return the clearest portrait that shows a head squarely, however faint its face is."""
        best, unseen, worth = None, list(self._surveys), _WORTH_A_SURVEY
        leads: list[tuple[float, int, Camera]] = []  # Each has its promise, its head's pictures so far, and its view.
        while len(self.glimpses) < _MOST_PICTURES and not (best and best.seen.confidence > _SURE):
            leads = sorted((lead for lead in leads if self._is_new(lead[2])), key=lambda lead: lead[0])
            if leads and leads[-1][0] > (max(worth, _LEAST_PROMISE) if unseen else _LEAST_PROMISE):
                _, steps, camera = leads.pop()
            elif unseen:
                steps, camera, worth = 0, unseen.pop(0), worth * _SURVEY_PATIENCE
            else:
                break
            if glimpse := self._glimpse(camera):
                leads.append((glimpse.seen.promise * _PATIENCE**steps, steps + 1, glimpse.next_camera))
                # A survey of a bust is nearly a portrait. If it leaves no doubt, no other picture is needed.
                counts = (steps or glimpse.seen.confidence > _CERTAIN) and self._counts(glimpse)
                if counts and (best is None or glimpse.seen.confidence > best.seen.confidence):
                    best = glimpse
        return best

    def _is_new(self, camera: Camera) -> bool:
        taken = (earlier.picture.camera for earlier in self.glimpses)
        return all(other.size != camera.size or _unlikeness(other, camera) > 1 for other in taken)

    def _counts(self, glimpse: Glimpse) -> bool:
        portrait = glimpse.next_camera
        is_near = self.near is None or length(self.near - portrait.centre) < 2 * portrait.half
        return bool(is_near and _unlikeness(glimpse.picture.camera, portrait) < _SQUARE_SLACK)


def _agree(one: Glimpse, other: Glimpse) -> bool:
    if one.spots.keys() != other.spots.keys():
        return False
    offsets = np.array([spot.centre - other.spots[name].centre for name, spot in one.spots.items()])
    return bool(length(offsets @ one.picture.camera.axes[:2].T).max() < _AGREEMENT * one.seen.size)


def _unlikeness(one: Camera, other: Camera) -> float:
    """Return 0 for the same view, and 1 for views that are only just alike."""
    turn = np.arccos(np.clip((np.sum(one.axes * other.axes) - 1) / 2, -1, 1))
    shift = length(one.to_view(other.centre) * (1, 1, _DEPTH_WEIGHT)) / one.half
    zoom = abs(np.log(one.pixel / other.pixel) / np.log(_ALIKE_ZOOM))
    return float(max(turn / _ALIKE_TURN, shift / _ALIKE_SHIFT, zoom))
