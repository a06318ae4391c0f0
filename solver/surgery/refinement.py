"""Moves proposed outlines onto the colour edges and creases beside them, and checks them against the paint."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..geometry.vectors import length
from ..model.arrays import Bools, Floats
from ..model.errors import OutlineError
from ..model.face import Face
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE
from .lids import Eye, lifted, trace_eye
from .lips import trace_lips
from .outlines import Outlines
from .paint import Paint
from .patch import Patch
from .picture import Picture
from .surface import Surface

_EYE_SLACK, _LIP_SLACK = 0.1, 0.05  # how far the model may be off, in widths of the feature
_EYE_POINTS = [0, 16, 24, 31, 47, 63, 70, 78]  # of a traced eye's line: both corners, and three on each lid
_LIP_POINTS = np.linspace(0, 63, 7).round().astype(int)
_LEAST_WHITE = 0.15  # how much an eye's white differs from the skin, from 0 to 1, where the eye is painted
_BLANK_EYE_HEIGHT = 0.38  # the least, in its widths
_MOST_SPILLED = 0.15  # the share of that white that may be left outside the outline


def refined(face: Face, paint: Paint, rough: Outlines) -> dict[str, Floats]:
    """The outlines, or none if a painted eye does not fit within its own."""
    try:
        surface = Surface.of(face, rough)
        frame = surface.frame
        local = {name: frame.points_in(outline) for name, outline in rough.items()}
        patch = surface.patch(face, paint, surface.near(local))
        found = {name: _refined_eye(patch, name, local[name]) for name in EYE_OUTLINES}
        found[MOUTH_OUTLINE] = trace_lips(patch, local[MOUTH_OUTLINE], _LIP_SLACK)[1][_LIP_POINTS]
    except OutlineError:
        return {}
    return (
        {name: line @ frame.outward + frame.origin for name, line in found.items()}
        if all(map(len, found.values()))
        else {}
    )


def _refined_eye(patch: Patch, name: str, outline: Floats) -> Floats:
    eye = trace_eye(patch, name, outline, _EYE_SLACK)
    picture = eye.picture(patch.points, patch.welded)
    white, line = _white(eye, picture, patch.paint), eye.line.copy()
    if white.any():  # the model draws large eyes too short
        spots = picture.places()[white]
        for corner, side in ((_EYE_POINTS[0], -1), (_EYE_POINTS[4], 1)):
            tip = spots[(side * spots[:, 0]).argmax()]
            line[corner] = max(line[corner], tip, key=lambda place: side * place[0])  # used at once
        eye = trace_eye(patch, name, lifted(eye.with_line(line), picture)[_EYE_POINTS], _EYE_SLACK)
        picture = eye.picture(patch.points, patch.welded)
        spots = picture.places()[_white(eye, picture, patch.paint)]
        if len(spots) and np.mean(eye.outside(spots) > 0.03) > _MOST_SPILLED:
            return outline[:0]
    elif (height := np.ptp(line[[_EYE_POINTS[2], _EYE_POINTS[6]], 1])) < _BLANK_EYE_HEIGHT:
        # Where there is no paint to go by, the model draws an eye half shut.
        upper = slice(0, _EYE_POINTS[4] + 1)
        line[upper, 1] += (_BLANK_EYE_HEIGHT - height) * np.sin(np.linspace(0, np.pi, upper.stop)) ** 1.5
        eye = eye.with_line(line)
    if _goes_on_below(eye, picture, patch.paint):
        return outline[:0]
    points = lifted(eye, picture)[_EYE_POINTS]
    return (
        points if length(points[0] - outline[0]) < length(points[4] - outline[0]) else np.roll(points[::-1], 5, axis=0)
    )


def _goes_on_below(eye: Eye, picture: Picture, paint: Paint) -> bool:
    """Whether what lies under the lower lid is more eye, as on a cartoon whose brow was taken for its eye."""
    image, lid = picture.colours(paint), eye.line[_EYE_POINTS[5] : _EYE_POINTS[7]]
    within, below = (picture.read(image, lid + (0, rise)) for rise in (0.08, -0.15))
    skin = np.median(image[picture.is_covered], axis=0)
    return bool(np.mean((length(below - skin) > 2 * _LEAST_WHITE) & (length(below - within) < _LEAST_WHITE)) > 0.5)


def _white(eye: Eye, picture: Picture, paint: Paint) -> Bools:
    """The pixels of the eye's white, wherever it leads. None unless it stands out from the skin round it."""
    places, image = picture.places(), picture.colours(paint)
    within = eye.holds(places)
    inner = image[within]
    white = np.median(inner[inner.min(axis=1) >= np.quantile(inner.min(axis=1), 0.8)], axis=0)
    skin = np.median(image[~within & picture.is_covered], axis=0)
    if length(white - skin) < _LEAST_WHITE or white.min() < skin.min():
        return np.zeros(within.shape, bool)
    patches = ndimage.label(ndimage.binary_opening(length(image - white) < 0.4 * length(white - skin)))[0]
    return np.asarray(np.isin(patches, patches[within]) & (patches > 0))
