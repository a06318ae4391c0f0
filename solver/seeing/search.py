"""Finds a face: surveys the character from one side after another, and follows each head until it faces the camera."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..geometry.camera import Camera
from ..geometry.vectors import evenly, length, unit
from ..model.arrays import Floats
from ..model.face import Face
from . import framing
from .drawing import Studio
from .glimpse import Glimpse
from .readout import Reading, Readout

# The search ends at a face with the first confidence. At its end, the best face counts if it has the second.
SURE, LEAST_CONFIDENCE = 0.42, 0.2
_LEAST_HEAD = 0.12  # A lower peak of the head's map is not followed.
_MOST_STEPS, _MOST_PICTURES = 4, 24  # For one head, and in all.
_SIDES = ((0, 0), (180, 0), (90, 0), (-90, 0), (0, 90), (0, -90))  # Yaw and pitch from the usual front, in degrees.
# Two cameras are alike within this turn, this shift in halves of a picture, and this factor of scale.
_ALIKE_TURN, _ALIKE_SHIFT, _ALIKE_ZOOM = np.radians(20), 0.25, 1.3
_MOST_REGIONS = 3
_SMALL_REGION = 0.4  # A region gets surveys of its own if its width is below this share of the last one's.
_REGION_POINTS = 4000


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
        """Return the clearest portrait, however faint its face is."""
        best = None
        for camera in self._surveys():
            for glimpse in self._followed(camera):
                if self._is_near(glimpse) and (best is None or glimpse.confidence > best.confidence):
                    best = glimpse
            if (best and best.confidence > SURE) or len(self.glimpses) >= _MOST_PICTURES:
                break
        return best

    def _is_near(self, glimpse: Glimpse) -> bool:
        camera = glimpse.picture.camera
        return self.near is None or bool(length(self.near - camera.centre) < 1.5 * camera.half)

    def _glimpse(self, camera: Camera) -> Glimpse | None:
        picture = self.studio.shoot(camera)
        if not picture.shown.any():
            return None
        self.glimpses.append(Glimpse(picture, Reading.of(picture, self.readout), self._standing))
        return self.glimpses[-1]

    def _followed(self, survey: Camera) -> Iterator[Glimpse]:
        """Yield the portraits that show the survey's head squarely."""
        glimpse = self._glimpse(survey)
        for _ in range(_MOST_STEPS):
            if glimpse is None or glimpse.head.height < _LEAST_HEAD:
                return
            camera = glimpse.next_camera
            if any(_are_alike(camera, earlier.picture.camera) for earlier in self.glimpses):
                return
            if (glimpse := self._glimpse(camera)) and _are_alike(camera, glimpse.next_camera, slack=1.5):
                yield glimpse

    def _surveys(self) -> Iterator[Camera]:
        # Blender's characters mostly look along -Y with Z up, and glTF's along Z with Y up. X is to the left in both.
        up = np.eye(3)[2] if self._standing is None else self._standing
        front = framing.axes_towards(np.cross(np.eye(3)[int(abs(up[0]) > 0.7)], up), up)
        regions = list(self._regions())
        for sides in (_SIDES[:2], _SIDES[2:4], _SIDES[4:]):
            for points in regions:
                for side in sides:
                    yield framing.survey(points, Camera(up, front, 1, 1).orbited(*side).axes)

    def _regions(self) -> Iterator[Floats]:
        """Yield all points, and then ever smaller clusters. A floor or a wing is large, but has few of the points."""
        points = self.face.vertices[evenly(self.face.triangles.ravel(), _REGION_POINTS)].astype(float)
        width = np.inf
        for _ in range(3 * _MOST_REGIONS):
            if 0 < (extent := np.ptp(points, axis=0).max()) < _SMALL_REGION * width:
                width = extent
                yield points
            if len(points) < _REGION_POINTS / 2**_MOST_REGIONS:
                return
            some = points[:: len(points) // 50 + 1] if self.near is None else self.near[None]
            distances = length(some[:, None] - points)
            radii = np.quantile(distances, 0.6, axis=1)
            points = points[distances[radii.argmin()] <= radii.min()]


def _are_alike(one: Camera, other: Camera, slack: float = 1.0) -> bool:
    turn = np.arccos(np.clip((np.sum(one.axes * other.axes) - 1) / 2, -1, 1))
    shift = length(one.to_view(other.centre) * (1, 1, 0.3)) / one.half
    zoom = abs(np.log(one.half / other.half) / np.log(_ALIKE_ZOOM))
    return one.size == other.size and bool(max(turn / _ALIKE_TURN, shift / _ALIKE_SHIFT, zoom) < slack)
