"""Proposes the outlines of a human-like head by running a landmark model on renders of it."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np
from scipy import ndimage

from ..geometry import mesh
from ..geometry.camera import Camera
from ..geometry.vectors import length, mask_of, unit
from ..model.arrays import Floats
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE
from . import landmarks
from .landmarks import LandmarkModel
from .paint import Paint
from .picture import Picture
from .refinement import refined
from .sheets import Sheets

# The detector and the face mesh must report at least these probabilities of a face.
_LEAST_DETECTION, _LEAST_PRESENCE = 0.5, 0.9
_MOST_TRIES = 4
# The search zooms in on the character's top by these factors, since the head may be all of it or an eighth.
_ZOOMS = (1, 2, 4, 6)
_SEARCH_VIEW = 0.6  # The detector's view has this half width before zooming, in sizes of the character.
_SEARCH_HEIGHT = 1.7  # The view is centred on the vertices within this many half widths of the top.
_ALONG_X = 0.7  # If the up axis has a larger cosine than this to x, then y is used as right.
_FIRST_FRAMING = 1.5  # The face mesh's first view is this many times as wide as the detected face.
_MESH_PIXELS = 2 * landmarks.MESH_SIDE  # the picture is drawn at twice the network's size, and then halved
# The camera is realigned to the landmarks this many times.
_ALIGNMENT_ROUNDS = 2
_FRAMING = 0.78  # Later views have this half width, in heights of the face.
_DETECTOR_FRAMING = 1.3  # The detector's final view is this many times as wide as the face mesh's.
# Only triangles within this many half widths beside and behind the view's centre are drawn.
_KEPT_ASIDE, _KEPT_BEHIND = 2, 1
# The landmarks are compared from these yaws and pitches, in degrees.
_VIEWS = [(0, 0), (12, 0), (-12, 0), (0, 10), (0, -10)]
# Likeness is the detector's probability from the front, minus the landmarks' scatter between views in eye spacings. The
# networks were trained on photographs, so a textured head must score higher than an untextured one.
_LEAST_LIKENESS, _LEAST_IF_PAINTED = 0.75, 0.85
_LIGHT = unit(np.array([-0.2, 0.5, 0.85]))
_AMBIENT, _DIFFUSE = 0.3, 0.75  # These are the strengths of the ambient and the diffuse light.
# A hollow that is this many half widths deep loses this fraction of its light.
_HOLLOW_DEPTH, _HOLLOW_SHADE = 0.04, 0.5
# Its depth is measured from the surface blurred with a sigma of the image's width divided by this.
_HOLLOW_PARTS = 40
_BACKGROUND = 0.3
_LEAST_PAINT = 0.06  # A face is textured if its colour, from 0 to 1, has a larger standard deviation than this.


class _Renderer:
    """Renders a face to look like a photograph: lit from the front, with darkened hollows."""

    def __init__(self, sheets: Sheets, paint: Paint) -> None:
        self.points, self._welded, self._paint = sheets.points, sheets.welded, paint
        self._normals = mesh.vertex_normals(self.points, self._welded)

    def in_front(self, camera: Camera) -> _Renderer:
        """Return a copy with only the triangles near the camera's centre, which renders faster."""
        local = camera.to_view(self.points) / camera.half
        is_near = (np.abs(local[:, :2]) < _KEPT_ASIDE).all(axis=1) & (local[:, 2] > -_KEPT_BEHIND)
        kept = np.flatnonzero(mesh.touching(is_near, self._welded))
        renderer = copy(self)
        used, renderer._welded = mesh.submesh(self._welded[kept], mask_of(self._welded[kept], len(local)))
        renderer.points, renderer._normals = self.points[used], self._normals[used]
        renderer._paint = replace(self._paint, parents=kept)
        return renderer

    def is_painted(self, picture: Picture) -> bool:
        middle = slice(picture.size // 4, -picture.size // 4)
        return bool(picture.colours(self._paint)[middle, middle].std(axis=(0, 1)).max() > _LEAST_PAINT)

    def render(self, camera: Camera) -> tuple[Picture, Floats]:
        size = camera.size
        picture = Picture(camera.to_view(self.points) / camera.half, self._welded, 1, size)
        if not picture.is_covered.any():
            return picture, np.full((size, size, 3), _BACKGROUND)
        shape = picture.blend(np.c_[self._normals @ camera.axes.T, picture.points[:, 2]])
        light = _AMBIENT + _DIFFUSE * np.abs(unit(shape[..., :3]) @ _LIGHT)
        blurred = ndimage.gaussian_filter(_halved(shape[..., 3]), size / 2 / _HOLLOW_PARTS)
        depth = blurred.repeat(2, axis=0).repeat(2, axis=1) - shape[..., 3]
        hollow = np.clip(depth, 0, _HOLLOW_DEPTH) / _HOLLOW_DEPTH
        image = picture.colours(self._paint) * (light * (1 - _HOLLOW_SHADE * hollow))[..., None]
        return picture, np.where(picture.is_covered[..., None], image.clip(0, 1), _BACKGROUND)


def _halved(image: Floats) -> Floats:
    return np.asarray((image[::2, ::2] + image[1::2, ::2] + image[::2, 1::2] + image[1::2, 1::2]) / 4)


def propose_outlines(sheets: Sheets, paint: Paint, model: LandmarkModel) -> dict[str, Floats]:
    """Return the outlines of both eyes and the mouth, or none if the model's landmarks fail the checks."""
    renderer = _Renderer(sheets, paint)
    for tries, camera in enumerate(_detected_faces(renderer, model, sheets.face.evidence.up)):
        if found := _outlines_from(renderer.in_front(camera), model, camera):
            return refined(sheets, paint, found)
        if tries + 1 == _MOST_TRIES:
            break
    return {}


def _detected_faces(renderer: _Renderer, model: LandmarkModel, up: Floats | None) -> Iterator[Camera]:
    """Yield cameras aimed at what the detector takes for a face, trying the usual front direction first."""
    for upright in np.eye(3)[[2, 1]] if up is None else [unit(np.asarray(up, float))]:
        right = np.eye(3)[int(abs(upright[0]) > _ALONG_X)]
        right = unit(right - upright * (right @ upright))
        front = Camera(np.zeros(3), np.array([right, upright, np.cross(right, upright)]), 1, landmarks.DETECTOR_SIDE)
        for yaw in (0, 180, 90, -90):
            axes = front.orbited(yaw).axes
            local = renderer.points @ axes.T
            top, whole = local[:, 1].max(), np.ptp(local[:, :2], axis=0).max()
            seen = []
            for zoom in _ZOOMS:
                half = _SEARCH_VIEW * whole / zoom
                within = local[local[:, 1] > top - _SEARCH_HEIGHT * half]
                middle = (within.min(axis=0) + within.max(axis=0)) / 2
                camera = Camera(np.array([np.median(within[:, 0]), *middle[1:]]) @ axes, axes, half, front.size)
                picture, image = renderer.render(camera)
                score, place, size = model.detect(image)
                if score > _LEAST_DETECTION and np.isfinite(nearness := picture.nearness[picture.pixels_at(place)]):
                    centre = camera.from_view(half * np.r_[place, nearness])
                    seen.append((score, Camera(centre, axes, _FIRST_FRAMING * size * half, _MESH_PIXELS)))
            if seen:
                yield max(seen, key=lambda sighting: sighting[0])[1]


def _outlines_from(renderer: _Renderer, model: LandmarkModel, camera: Camera) -> dict[str, Floats]:
    for _ in range(_ALIGNMENT_ROUNDS):  # Align the camera with the face.
        presence, points, _ = _find_landmarks(renderer, model, camera)
        if presence < _LEAST_PRESENCE:
            return {}
        right = unit(points[landmarks.EYES["eye.L"]].mean(axis=0) - points[landmarks.EYES["eye.R"]].mean(axis=0))
        rise = points[landmarks.FOREHEAD] - points[landmarks.CHIN]
        up = unit(rise - right * (rise @ right))
        middle = (points[landmarks.FOREHEAD] + points[landmarks.CHIN]) / 2
        axes = np.array([right, up, np.cross(right, up)])
        camera = Camera(middle, axes, _FRAMING * float(length(rise)), _MESH_PIXELS)

    # Real features are found at the same position in every view, while guessed ones drift.
    presences, places, pictures = zip(
        *(_find_landmarks(renderer, model, camera.orbited(*angles)) for angles in _VIEWS), strict=True
    )
    if min(presences) < _LEAST_PRESENCE:
        return {}
    views, picture = [_features(points) for points in places], pictures[0]
    lines = {name: np.array([view[name] for view in views]) for name in views[0]}
    found = {name: np.median(line, axis=0) for name, line in lines.items()}
    between = length(found[EYE_OUTLINES[0]].mean(axis=0) - found[EYE_OUTLINES[1]].mean(axis=0))
    scatter = max(length((lines[name] - found[name]) @ camera.axes[:2].T).mean() for name in found) / between
    # The face mesh finds a face in anything with two eyes. The detector is better at rejecting non-human heads.
    wider = replace(camera, half=_DETECTOR_FRAMING * camera.half, size=landmarks.DETECTOR_SIDE)
    likeness = model.detect(renderer.render(wider)[1])[0]
    if likeness - scatter < (_LEAST_IF_PAINTED if renderer.is_painted(picture) else _LEAST_LIKENESS):
        return {}
    return {name: _on_surface(picture, camera, line) for name, line in found.items()}


def _find_landmarks(renderer: _Renderer, model: LandmarkModel, camera: Camera) -> tuple[float, Floats, Picture]:
    """Return the probability of a face, the (468, 3) landmarks in the mesh's space, and the render."""
    picture, image = renderer.render(camera)
    if not picture.is_covered.any():
        return 0.0, np.empty((0, 3)), picture
    presence, places = model.landmarks(_halved(image))
    places[:, 2] += np.median(picture.surface_at(places[:, :2])[:, 2] - places[:, 2])
    return presence, camera.from_view(camera.half * places), picture


def _features(points: Floats) -> dict[str, Floats]:
    mouth = (points[landmarks.UPPER_LIP] + points[landmarks.LOWER_LIP]) / 2
    return {**{name: points[numbers] for name, numbers in landmarks.EYES.items()}, MOUTH_OUTLINE: mouth}


def _on_surface(picture: Picture, camera: Camera, points: Floats) -> Floats:
    places = camera.to_view(points)[:, :2] / camera.half
    return camera.from_view(camera.half * picture.surface_at(places))
