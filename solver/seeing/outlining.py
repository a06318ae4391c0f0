"""Finds the four points of each eye and the three of the mouth, in close-ups of them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.camera import Camera
from ..geometry.vectors import length
from ..model.arrays import Floats
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE
from ..model.threads import in_parallel
from . import framing
from .drawing import Picture, Studio
from .glimpse import Spot
from .readout import EYE_LAYER, EYE_POINTS, MOUTH_LAYER, MOUTH_POINTS, Reading, Readout
from .snout import droop

# A first close-up frames these three, whose patches fall differently on the feature, so their errors partly cancel.
# Each has a shift to the right and upwards, in halves of the picture's side, and a factor for that side.
_FRAMINGS = np.array([[0, 0, 1], [0.1, 0.1, 1.25], [-0.1, 0.1, 0.82]])
_YAW_SHARE = 0.6  # An eye is looked at from this share of the angle by which it is turned aside.
_LEAST_MOUTH = 0.5  # A mouth is framed as if it were at least this many face sizes wide.
_LEAST_DROOP = 10  # A snout that droops by more degrees is also looked at along its own axis.
_MOST_ZOOM = 1.35  # The second close-up is at most this many times as wide or as narrow as the first.
_DEEPEST = 0.7  # A point lies within this many widths of its feature's depth. What is farther is another surface.
# Lips have map peaks above this mean height. With their makers held out, 50 real faces have 0.23 or more. Of 26
# mascots with no mouth, 23 have 0.16 or less.
_FAINTEST_LIPS = 0.18


@dataclass(frozen=True, eq=False)
class Outlined:
    """Each feature's (k, 3) points on the surface, in the order of `EYE_POINTS` or `MOUTH_POINTS`.

    Unless the face `shows_lips`, the mouth's points only say roughly where a mouth would be.
    """

    points: dict[str, Floats]
    shows_lips: bool


def outlined(studio: Studio, readout: Readout, spots: Mapping[str, Spot], axes: Floats, size: float) -> Outlined:
    cameras = {}
    for name, spot in spots.items():
        width = max(spot.width, _LEAST_MOUTH * size * (name == MOUTH_OUTLINE))
        cameras[name] = framing.close_up(spot.centre, axes, width)
    if EYE_OUTLINES[1] in cameras:
        cameras[EYE_OUTLINES[1]] = framing.mirrored(cameras[EYE_OUTLINES[1]])
    eyes = np.mean([spot.centre for name, spot in spots.items() if name != MOUTH_OUTLINE], axis=0)
    if (down := droop(studio, spots[MOUTH_OUTLINE].centre, eyes, axes)) > _LEAST_DROOP:
        cameras[MOUTH_OUTLINE] = _level_or_from_below(studio, readout, cameras[MOUTH_OUTLINE], down)
    rough = _found(studio, readout, cameras, _FRAMINGS[:1]).points
    cameras = {name: _reframed(name, points, cameras[name], size) for name, points in rough.items()}
    return _found(studio, readout, cameras, _FRAMINGS)


def _level_or_from_below(studio: Studio, readout: Readout, level: Camera, degrees: float) -> Camera:
    """Return the view that shows the lips more clearly. A long, flat face has the profile of a drooping snout."""
    pictures = [studio.shoot(camera) for camera in (level, level.orbited(0, -degrees))]
    readings = Reading.of_each(pictures, readout, [MOUTH_LAYER] * 2)
    clarity = [_read(*each)[1].mean() for each in zip(pictures, readings, strict=True)]
    return pictures[int(np.argmax(clarity))].camera


def _found(studio: Studio, readout: Readout, cameras: Mapping[str, Camera], framings: Floats) -> Outlined:
    """Each point is the mean over its pictures, weighted by how clear it is in them.

    Both eyes get one shape, so each of its points is also read in the other eye's pictures.
    """
    shots = [(name, _framed(camera, *each)) for name, camera in cameras.items() for each in framings]
    taken = list(in_parallel(studio.shoot, [camera for _, camera in shots]))
    layers = [MOUTH_LAYER if name == MOUTH_OUTLINE else EYE_LAYER for name, _ in shots]
    read = list(map(_read, taken, Reading.of_each(taken, readout, layers)))
    pictures, places, clarity = {}, {}, {}
    for name, first in zip(cameras, range(0, len(shots), len(framings)), strict=True):
        seen, heights = map(np.array, zip(*read[first : first + len(framings)], strict=True))
        pictures[name], clarity[name] = taken[first], heights.sum(axis=0)
        places[name] = np.average(taken[first].camera.to_view(seen)[..., :2], 0, heights)
    middles = {name: places[name].mean(axis=0) for name in EYE_OUTLINES if name in places}
    shape = np.average([places[name] - middles[name] for name in middles], 0, [clarity[name] for name in middles])
    places |= {name: middle + shape for name, middle in middles.items()}
    points = {name: _on_surface(picture, places[name]) for name, picture in pictures.items()}
    return Outlined(points, bool(clarity[MOUTH_OUTLINE].mean() / len(framings) > _FAINTEST_LIPS))


def _framed(camera: Camera, right: float, up: float, wider: float) -> Camera:
    return replace(camera, centre=camera.from_view(camera.half * np.array([right, up, 0])), half=camera.half * wider)


def _read(picture: Picture, reading: Reading) -> tuple[Floats, Floats]:
    """Return a feature's (k, 3) points in the plane of a picture, and (k, 2) weights for their places in it."""
    peaks = [reading.peaks(point)[0] for point in (MOUTH_POINTS if reading.layer == MOUTH_LAYER else EYE_POINTS)]
    in_plane = picture.camera.from_view(np.array([np.r_[peak.place, 0] for peak in peaks]))
    return in_plane, np.array([[peak.height + 1e-30] * 2 for peak in peaks])


def _on_surface(picture: Picture, places: Floats) -> Floats:
    """Return the (k, 3) points seen at (k, 2) places. One that has slipped off a silhouette is moved back onto it.

    Each is the middle of a pixel, so that a scene and its own file mostly get the very same points, and the same cut.
    """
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
