"""Finds the four points of each eye and the three of the mouth, in close-ups of them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from ..geometry.camera import Camera
from ..geometry.vectors import length
from ..model.arrays import Floats
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE
from . import framing
from .drawing import Picture, Studio
from .glimpse import Spot
from .readout import EYE_POINTS, MOUTH_POINTS, Reading, Readout

_ROUNDS = 2  # The first close-up frames the second.
_YAW_SHARE = 0.6  # An eye is looked at from this share of the angle by which it is turned aside.
_LEAST_MOUTH = 0.5  # A mouth is framed as if it were at least this many face sizes wide.
_ALIKE_EYES = 0.25  # Two eyes get one shape if their points differ by less than this many widths on average.
_DEEPEST = 0.7  # A point lies within this many widths of its feature's depth. What is farther is another surface.


def outlines(
    studio: Studio, readout: Readout, spots: Mapping[str, Spot], axes: Floats, size: float
) -> dict[str, Floats]:
    """Return each spot's points on the surface, in the order of `EYE_POINTS` or `MOUTH_POINTS`."""
    cameras = {}
    for name, spot in spots.items():
        width = max(spot.width, _LEAST_MOUTH * size * (name == MOUTH_OUTLINE))
        cameras[name] = framing.close_up(spot.centre, axes, width)
    if EYE_OUTLINES[1] in cameras:
        cameras[EYE_OUTLINES[1]] = framing.mirrored(cameras[EYE_OUTLINES[1]])
    fronts = {name: camera.axes for name, camera in cameras.items()}
    for _ in range(_ROUNDS):
        pictures = {name: studio.shoot(camera) for name, camera in cameras.items()}
        places = _with_like_eyes({name: _places(name, picture, readout) for name, picture in pictures.items()})
        found = {name: _on_surface(pictures[name], places[name]) for name in pictures}
        cameras = {name: _reframed(name, points, fronts[name], size) for name, points in found.items()}
    return found


def _places(name: str, picture: Picture, readout: Readout) -> Floats:
    reading = Reading.of(picture, readout)
    return np.array(
        [reading.peaks(point)[0].place for point in (MOUTH_POINTS if name == MOUTH_OUTLINE else EYE_POINTS)]
    )


def _with_like_eyes(places: dict[str, Floats]) -> dict[str, Floats]:
    """Give both eyes their mean shape, unless they differ as in a wink. The right one was seen in a mirror."""
    middles = {name: places[name].mean(axis=0) for name in EYE_OUTLINES if name in places}
    shapes = np.array([places[name] - middle for name, middle in middles.items()])
    if length(shapes[0] - shapes[-1]).mean() > _ALIKE_EYES * _width(shapes.mean(axis=0)):
        return places
    return places | {name: middle + shapes.mean(axis=0) for name, middle in middles.items()}


def _on_surface(picture: Picture, places: Floats) -> Floats:
    """Return the (k, 3) points seen at (k, 2) places. One that has slipped off a silhouette is moved back onto it."""
    camera, pixels = picture.camera, np.argwhere(picture.triangles >= 0)
    surface = np.c_[(pixels + 0.5) * camera.pixel - camera.half, picture.nearness[picture.triangles >= 0]]
    depth = np.median(picture.nearness[picture.pixels_at(np.r_[places, (places + places.mean(axis=0)) / 2])])
    beyond = np.maximum(np.abs(surface[:, 2] - depth) - _DEEPEST * _width(places), 0)
    return camera.from_view(surface[(length(surface[:, :2] - places[:, None]) + beyond).argmin(axis=1)])


def _reframed(name: str, points: Floats, front: Floats, size: float) -> Camera:
    """Return the close-up that suits a feature's points. `front` are the axes of a view from straight ahead."""
    if name == MOUTH_OUTLINE:
        return framing.close_up((points.mean(axis=0) + points[1]) / 2, front, max(_width(points), _LEAST_MOUTH * size))
    across = front @ (points[2] - points[0])
    yaw = np.degrees(np.arctan2(-across[2], abs(across[0])))
    return framing.close_up(points.mean(axis=0), front, _width(points)).orbited(_YAW_SHARE * yaw)


def _width(points: Floats) -> float:
    return float(length(points[:, None] - points).max())
