"""Snaps proposed outlines to nearby colour edges and creases, and checks them against the texture."""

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

_EYE_SLACK, _LIP_SLACK = 0.1, 0.05  # The proposal may be moved by this many widths of the feature.
# These samples of a traced eye's line become its outline: both corners, and three on each lid.
_EYE_POINTS = [0, 16, 24, 31, 47, 63, 70, 78]
_LIP_POINTS = np.linspace(0, 63, 7).round().astype(int)
# The white of a painted eye differs from the skin's colour by at least this, with channels from 0 to 1.
_LEAST_WHITE = 0.15
_BLANK_EYE_HEIGHT = 0.4  # An unpainted eye is made at least this many eye widths tall.
_MOST_SPILLED = 0.15  # At most this fraction of the white may lie outside the outline.
_BLANK_QUANTILE = 0.8  # An eye is unpainted if this fraction of it has the skin's colour.
# The white's colour is taken from the eye's pixels above this quantile of their lowest channel.
_WHITE_QUANTILE = 0.8
# A pixel is white if it is within this fraction of the way from the white's colour to the skin's.
_LIKE_WHITE = 0.4
_MOST_CONTINUING = 0.5  # The eye's colour may continue below at most this fraction of the lower lid.
# These lengths are in eye widths.
_SPILL_MARGIN = 0.03  # White counts as outside the outline beyond this distance.
_ACROSS_LID = (0.08, -0.15)  # Colours are compared at these heights above and below the lower lid.


def refined(sheets: Sheets, paint: Paint, rough: Outlines) -> dict[str, Floats]:
    """Return the refined outlines, or none if a painted eye does not fit inside its outline."""
    try:
        surface = Surface.of(sheets, rough)
        local = {name: surface.frame.points_in(outline) for name, outline in rough.items()}
        patch = surface.patch(sheets.face, paint, surface.near(local))
        eyes = [_traced(patch, name, local[name]) for name in EYE_OUTLINES]
        if all(_is_blank(*eye, patch.paint) for eye in eyes):
            eyes = _by_proportion(patch, local)
        else:
            eyes = [_widened_to_white(patch, *eye) for eye in eyes]
            if any(_spills(*eye, patch.paint) or _continues_below(*eye, patch.paint) for eye in eyes):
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
    """Correct the outlines of unpainted eyes, which the model makes unequal, too short and half shut.

    They are made symmetric, open and at most one eye width apart, and are then snapped to any creases.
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


def _widened_to_white(patch: Patch, eye: Eye, picture: Picture) -> tuple[Eye, Picture]:
    """Extend the eye's corners to the ends of its white, since the model makes large eyes too short."""
    spots, line = picture.places()[_white(eye, picture, patch.paint)], eye.line.copy()
    for corner, side in ((_EYE_POINTS[0], -1), (_EYE_POINTS[4], 1)):
        places = np.r_[spots, line[[corner]]]
        line[corner] = places[(side * places[:, LEFT]).argmax()]
    return _traced(patch, eye.name, lifted(eye.with_line(line), picture)[_EYE_POINTS])


def _spills(eye: Eye, picture: Picture, paint: Paint) -> bool:
    spots = picture.places()[_white(eye, picture, paint)]
    return bool(len(spots) and np.mean(eye.outside(spots) > _SPILL_MARGIN) > _MOST_SPILLED)


def _continues_below(eye: Eye, picture: Picture, paint: Paint) -> bool:
    """Return whether the eye continues below the lower lid, as when a cartoon's brow was mistaken for its eye."""
    image, lid = picture.colours(paint), eye.line[_EYE_POINTS[5] : _EYE_POINTS[7]]
    within, below = (picture.read(image, lid + (0, rise)) for rise in _ACROSS_LID)
    skin = np.median(image[picture.is_covered], axis=0)
    is_eye = (length(below - skin) > 2 * _LEAST_WHITE) & (length(below - within) < _LEAST_WHITE)
    return bool(np.mean(is_eye) > _MOST_CONTINUING)


def _white(eye: Eye, picture: Picture, paint: Paint) -> Bools:
    """Return a mask of the eye's white, including any outside the outline.

    It is empty if the white is like the skin.
    """
    places, image = picture.places(), picture.colours(paint)
    within = eye.holds(places)
    inner = image[within]
    white = np.median(inner[inner.min(axis=1) >= np.quantile(inner.min(axis=1), _WHITE_QUANTILE)], axis=0)
    skin = np.median(image[~within & picture.is_covered], axis=0)
    if length(white - skin) < _LEAST_WHITE or white.min() < skin.min():
        return np.zeros(within.shape, bool)
    patches = ndimage.label(ndimage.binary_opening(length(image - white) < _LIKE_WHITE * length(white - skin)))[0]
    return np.asarray(np.isin(patches, patches[within]) & (patches > 0))
