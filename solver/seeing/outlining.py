"""Finds the four points of each eye and the three of the mouth, in close-ups of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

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
_MOST_ZOOM = 1.35  # The second close-up is at most this many times as wide or as narrow as the first.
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
    first = cameras
    for _ in range(_ROUNDS):
        pictures = {name: studio.shoot(camera) for name, camera in cameras.items()}
        places = _places({name: Reading.of(picture, readout) for name, picture in pictures.items()})
        found = {name: _on_surface(pictures[name], places[name]) for name in pictures}
        cameras = {name: _reframed(name, points, first[name], size) for name, points in found.items()}
    return found


def _places(readings: Mapping[str, Reading]) -> dict[str, Floats]:
    """Return each feature's (k, 2) points in its own picture. Both eyes get one shape, mostly the clearer one's."""
    places, clarity = {}, {}
    for name, reading in readings.items():
        peaks = [reading.peaks(point)[0] for point in (MOUTH_POINTS if name == MOUTH_OUTLINE else EYE_POINTS)]
        places[name] = np.array([peak.place for peak in peaks])
        clarity[name] = np.prod([peak.height for peak in peaks]) + 1e-30
    middles = {name: places[name].mean(axis=0) for name in EYE_OUTLINES if name in places}
    shape = np.average([places[name] - middles[name] for name in middles], 0, [clarity[name] for name in middles])
    return places | {name: middle + shape for name, middle in middles.items()}


def _on_surface(picture: Picture, places: Floats) -> Floats:
    """Return the (k, 3) points seen at (k, 2) places. One that has slipped off a silhouette is moved back onto it."""
    camera, pixels = picture.camera, np.argwhere(picture.triangles >= 0)
    surface = np.c_[(pixels + 0.5) * camera.pixel - camera.half, picture.nearness[picture.triangles >= 0]]
    depth = np.median(picture.nearness[picture.pixels_at(np.r_[places, (places + places.mean(axis=0)) / 2])])
    beyond = np.maximum(np.abs(surface[:, 2] - depth) - _DEEPEST * _width(places), 0)
    return camera.from_view(surface[(length(surface[:, :2] - places[:, None]) + beyond).argmin(axis=1)])


def _reframed(name: str, points: Floats, first: Camera, size: float) -> Camera:
    """Return the close-up that suits a feature's points. The `first` one was taken from straight ahead."""
    if name == MOUTH_OUTLINE:
        middle, width = (points.mean(axis=0) + points[1]) / 2, max(_width(points), _LEAST_MOUTH * size)
        camera = framing.close_up(middle, first.axes, width)
    else:
        across = first.axes @ (points[2] - points[0])
        yaw = np.degrees(np.arctan2(-across[2], abs(across[0])))
        camera = framing.close_up(points.mean(axis=0), first.axes, _width(points)).orbited(_YAW_SHARE * yaw)
    return replace(camera, half=float(np.clip(camera.half, first.half / _MOST_ZOOM, first.half * _MOST_ZOOM)))


def _width(points: Floats) -> float:
    return float(length(points[:, None] - points).max())
