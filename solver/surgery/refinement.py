"""Moves proposed outlines onto the colour edges and creases beside them, and checks them against the paint."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..anatomy.frame import LEFT, UP
from ..geometry.vectors import length
from ..model.arrays import Bools, Floats
from ..model.errors import OutlineError
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE
from .lids import Eye, lifted, trace_eye
from .lips import trace_lips
from .outlines import Outlines
from .paint import Paint
from .patch import Patch
from .picture import Picture
from .sheets import Sheets
from .surface import Surface

_EYE_SLACK, _LIP_SLACK = 0.1, 0.05  # how far the model may be off, in widths of the feature
_EYE_POINTS = [0, 16, 24, 31, 47, 63, 70, 78]  # of a traced eye's line: both corners, and three on each lid
_LIP_POINTS = np.linspace(0, 63, 7).round().astype(int)
_LEAST_WHITE = 0.15  # how much an eye's white differs from the skin, from 0 to 1, where the eye is painted
_BLANK_EYE_HEIGHT = 0.4  # the least, in its widths
_MOST_SPILLED = 0.15  # the share of that white that may be left outside the outline
_BLANK_QUANTILE = 0.8  # this share of a blank eye is like the skin
_WHITE_QUANTILE = 0.8  # of an eye's pixels, by their lowest channel: the rest give the colour of its white
_LIKE_WHITE = 0.4  # of the way from that colour to the skin's
_MOST_GOING_ON = 0.5  # the share of the lower lid that may have more eye under it
# In widths of the eye.
_SPILL_MARGIN = 0.03  # white that is further outside the outline has spilled
_ACROSS_LID = (0.08, -0.15)  # the heights over the lower lid at which the eye and what is under it are read


def refined(sheets: Sheets, paint: Paint, rough: Outlines) -> dict[str, Floats]:
    """The outlines, or none if a painted eye does not fit within its own."""
    try:
        surface = Surface.of(sheets, rough)
        local = {name: surface.frame.points_in(outline) for name, outline in rough.items()}
        patch = surface.patch(sheets.face, paint, surface.near(local))
        eyes = [_traced(patch, name, local[name]) for name in EYE_OUTLINES]
        if all(_is_blank(*eye, patch.paint) for eye in eyes):
            eyes = _by_proportion(patch, local)
        else:
            eyes = [_out_to_the_white(patch, *eye) for eye in eyes]
            if any(_spills(*eye, patch.paint) or _goes_on_below(*eye, patch.paint) for eye in eyes):
                return {}
        found = {eye.name: _from_inner_corner(lifted(eye, picture)[_EYE_POINTS]) for eye, picture in eyes}
        found[MOUTH_OUTLINE] = trace_lips(patch, local[MOUTH_OUTLINE], _LIP_SLACK)[1][_LIP_POINTS]
    except OutlineError:
        return {}
    return {name: line @ surface.frame.outward + surface.frame.origin for name, line in found.items()}


def _traced(patch: Patch, name: str, outline: Floats) -> tuple[Eye, Picture]:
    eye = trace_eye(patch, name, outline, _EYE_SLACK)
    return eye, eye.picture(patch.points, patch.welded)


def _from_inner_corner(points: Floats) -> Floats:
    return points if abs(points[0, LEFT]) < abs(points[4, LEFT]) else np.roll(points[::-1], 5, axis=0)


def _is_blank(eye: Eye, picture: Picture, paint: Paint) -> bool:
    image = picture.colours(paint)
    unlike = length(image[eye.holds(picture.places())] - np.median(image[picture.is_covered], axis=0))
    return bool(np.quantile(unlike, _BLANK_QUANTILE) < _LEAST_WHITE)


def _by_proportion(patch: Patch, outlines: Outlines) -> list[tuple[Eye, Picture]]:
    """With no paint to go by, the model draws eyes unlike each other, short and half shut.

    They are made mirror images, one eye's width apart and open, and then follow whatever creases there are.
    """
    left = (outlines[EYE_OUTLINES[0]] + outlines[EYE_OUTLINES[1]] * (-1, 1, 1)) / 2
    inner, outer = left[[0, 4], LEFT]
    left[:, LEFT] = np.interp(left[:, LEFT], (inner, outer), (min(inner, outer / 3), outer))
    found = []
    for name, side in zip(EYE_OUTLINES, (1, -1), strict=True):
        eye, picture = _traced(patch, name, left * (side, 1, 1))
        line, upper = eye.line.copy(), _EYE_POINTS[4] + 1
        lacking = max(_BLANK_EYE_HEIGHT - np.ptp(line[[_EYE_POINTS[2], _EYE_POINTS[6]], UP]), 0)
        line[:upper, UP] += lacking * np.sin(np.linspace(0, np.pi, upper))
        found.append(_traced(patch, name, lifted(eye.with_line(line), picture)[_EYE_POINTS]))
    return found


def _out_to_the_white(patch: Patch, eye: Eye, picture: Picture) -> tuple[Eye, Picture]:
    """The model draws large eyes too short, so their corners go out as far as the white does."""
    spots, line = picture.places()[_white(eye, picture, patch.paint)], eye.line.copy()
    for corner, side in ((_EYE_POINTS[0], -1), (_EYE_POINTS[4], 1)):
        places = np.r_[spots, line[[corner]]]
        line[corner] = places[(side * places[:, LEFT]).argmax()]
    return _traced(patch, eye.name, lifted(eye.with_line(line), picture)[_EYE_POINTS])


def _spills(eye: Eye, picture: Picture, paint: Paint) -> bool:
    spots = picture.places()[_white(eye, picture, paint)]
    return bool(len(spots) and np.mean(eye.outside(spots) > _SPILL_MARGIN) > _MOST_SPILLED)


def _goes_on_below(eye: Eye, picture: Picture, paint: Paint) -> bool:
    """Whether what lies under the lower lid is more eye, as on a cartoon whose brow was taken for its eye."""
    image, lid = picture.colours(paint), eye.line[_EYE_POINTS[5] : _EYE_POINTS[7]]
    within, below = (picture.read(image, lid + (0, rise)) for rise in _ACROSS_LID)
    skin = np.median(image[picture.is_covered], axis=0)
    is_eye = (length(below - skin) > 2 * _LEAST_WHITE) & (length(below - within) < _LEAST_WHITE)
    return bool(np.mean(is_eye) > _MOST_GOING_ON)


def _white(eye: Eye, picture: Picture, paint: Paint) -> Bools:
    """The pixels of the eye's white, wherever it leads. None unless it stands out from the skin round it."""
    places, image = picture.places(), picture.colours(paint)
    within = eye.holds(places)
    inner = image[within]
    white = np.median(inner[inner.min(axis=1) >= np.quantile(inner.min(axis=1), _WHITE_QUANTILE)], axis=0)
    skin = np.median(image[~within & picture.is_covered], axis=0)
    if length(white - skin) < _LEAST_WHITE or white.min() < skin.min():
        return np.zeros(within.shape, bool)
    patches = ndimage.label(ndimage.binary_opening(length(image - white) < _LIKE_WHITE * length(white - skin)))[0]
    return np.asarray(np.isin(patches, patches[within]) & (patches > 0))
