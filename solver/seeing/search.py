"""Finds a face: surveys the character, and follows the most promising head until it faces the camera."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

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

CLEAR = 0.75  # A face with this confidence may be cut open.
# If the first face does not hold, another is looked for, and gets this share of its confidence. It is thus never clear,
# since a search that goes on for long enough will see a face in anything.
_SECOND_CHANCE = 0.7
_SURE = 0.8  # A portrait with this confidence is checked at once, and others only after the last picture.
_MOST_PICTURES = 24  # The checks come on top of these.
_LEAST_TO_CHECK, _CERTAIN = 0.35, 0.93  # A face whose confidence is between these is checked in further portraits.
# Each has a yaw and a pitch in degrees, and is so much wider. The second round is taken if the first leaves doubt.
_CHECKS = (
    ((0, 0, 1.35), (14, 7, 1.1), (-14, -7, 1.0)),
    ((-14, 7, 1.2), (14, -7, 1.2), (0, -14, 1.0), (0, 14, 1.0), (0, 0, 0.85)),
)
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
        """Return the portrait of the likeliest face, and the confidence in it."""
        best: tuple[Glimpse | None, float] = None, 0.0
        for number, (portrait, confidence) in enumerate(map(self._checked, islice(self._portraits(), 2))):
            best = max((portrait, confidence * _SECOND_CHANCE**number), best, key=lambda found: found[1])
            if best[1] >= _SECOND_CHANCE:
                break
        return best

    def _checked(self, portrait: Glimpse) -> tuple[Glimpse, float]:
        if not _LEAST_TO_CHECK < portrait.seen.confidence < _CERTAIN:
            return portrait, portrait.seen.confidence
        camera, views = portrait.next_camera, [portrait]
        for checks in _CHECKS:
            cameras = (replace(camera.orbited(*turn), half=camera.half * wider) for *turn, wider in checks)
            views += filter(None, map(self._glimpse, cameras))
            if not _LEAST_TO_CHECK < (found := _consensus(views))[1] < CLEAR:
                break
        return found

    def _glimpse(self, camera: Camera) -> Glimpse | None:
        if not (picture := self.studio.shoot(camera)).shown.any():
            return None
        (reading,) = Reading.of_each([picture], self.readout, [WIDE_LAYER])
        self.glimpses.append(Glimpse(picture, Arrangement(reading), self._standing))
        return self.glimpses[-1]

    def _portraits(self) -> Iterator[Glimpse]:
        """Yield each sure portrait that shows a head squarely, and at last the clearest of the others."""
        others, unseen, worth = list[Glimpse](), list(self._surveys), _WORTH_A_SURVEY
        leads: list[tuple[float, int, Camera]] = []  # Each has its promise, its head's pictures so far, and its view.
        for _ in range(_MOST_PICTURES):
            leads = sorted((lead for lead in leads if self._is_new(lead[2])), key=lambda lead: lead[0])
            if leads and leads[-1][0] > (max(worth, _LEAST_PROMISE) if unseen else _LEAST_PROMISE):
                _, steps, camera = leads.pop()
            elif unseen:
                steps, camera, worth = 0, unseen.pop(0), worth * _SURVEY_PATIENCE
            else:
                break
            if not (glimpse := self._glimpse(camera)):
                continue
            promise, portrait = glimpse.seen.promise * _PATIENCE**steps, glimpse.next_camera
            leads.append((promise, steps + 1, portrait))
            # A survey of a bust is nearly a portrait. If it leaves no doubt, no other picture is needed.
            if not (steps or glimpse.seen.confidence > _CERTAIN) or not self._counts(glimpse):
                continue
            if glimpse.seen.confidence > _SURE:
                yield glimpse
                # It did not hold. A head that is upside down can pass for a face, with its mouth for an eye.
                leads.append((promise, steps + 1, replace(portrait, axes=portrait.axes * [[-1], [-1], [1]])))
            else:
                others.append(glimpse)
        yield from sorted(others, key=lambda glimpse: glimpse.seen.confidence)[-1:]

    def _is_new(self, camera: Camera) -> bool:
        taken = (earlier.picture.camera for earlier in self.glimpses)
        return all(other.size != camera.size or _unlikeness(other, camera) > 1 for other in taken)

    def _counts(self, glimpse: Glimpse) -> bool:
        portrait = glimpse.next_camera
        is_near = self.near is None or length(self.near - portrait.centre) < 2 * portrait.half
        return bool(is_near and _unlikeness(glimpse.picture.camera, portrait) < _SQUARE_SLACK)


def _consensus(views: Sequence[Glimpse]) -> tuple[Glimpse, float]:
    """Return the portrait that the others agree with most, and their confidence in it.

    One that shows no face hardly counts against it, since it may hide an eye at the side of a head. One that clearly
    shows the features elsewhere does.
    """
    confidences = np.array([view.seen.confidence for view in views])
    support = confidences * [[_agree(one, other) for other in views] for one in views]
    best = max(range(len(views)), key=lambda number: (support[number].sum(), confidences[number]))
    return views[best], float(np.median(support[best]) * (support[best].sum() / confidences.sum()) ** 2)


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
