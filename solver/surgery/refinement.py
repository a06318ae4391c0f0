"""Snaps proposed outlines to nearby colour edges and creases."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from ..anatomy.frame import LEFT, UP
from ..geometry.vectors import length
from ..model.arrays import Floats
from ..model.errors import OutlineError
from ..model.face import Face
from ..model.names import MOUTH_OUTLINE
from .eyes.lids import Eye, lifted, trace_eye
from .mouths.lips import trace_lips
from .mouths.stuck_mouth import StuckMouth
from .outlines import Outlines
from .paint import Paint
from .patch import Patch
from .picture import SurfacePicture
from .surface import Surface

_EYE_SLACK, _LIP_SLACK = 0.1, 0.2  # The proposal may be moved by this many widths of the feature.
# These samples of a traced eye's line become its outline: both corners, and three on each lid.
_EYE_POINTS = [0, 16, 24, 31, 47, 63, 70, 78]
# An eye is unpainted if this fraction of it is within this distance of the skin's colour, with channels from 0 to 1.
_BLANK_SHARE, _LIKE_SKIN = 0.8, 0.15
_BLANK_EYE_HEIGHT = 1 / 3  # An unpainted eye is made at least as tall as a person's, in eye widths.
_LIP_POINTS = np.linspace(0, 63, 7).round().astype(int)


def refined(face: Face, surface: Surface, paint: Paint, rough: Outlines) -> dict[str, Floats]:
    """Return those of the outlines that can be traced on the skin. The cut explains what is wrong with any other."""
    local = {name: surface.frame.points_in(outline) for name, outline in rough.items() if name not in surface.afloat}
    if MOUTH_OUTLINE in local:
        local[MOUTH_OUTLINE] = StuckMouth(surface, local[MOUTH_OUTLINE]).to_its_ends()
    if not (near := surface.near(local)).any():
        return {}
    patch, found = surface.patch(face, paint, near), dict[str, Floats]()
    for name, outline in local.items():
        with suppress(OutlineError):
            found[name] = surface.frame.points_out(_traced(patch, name, outline))
    return found


def _traced(patch: Patch, name: str, outline: Floats) -> Floats:
    if name == MOUTH_OUTLINE:
        return np.asarray(trace_lips(patch, outline, _LIP_SLACK)[1][_LIP_POINTS])
    eye = trace_eye(patch, name, outline, _EYE_SLACK)
    if _is_blank(eye, picture := eye.picture(patch.points, patch.welded), patch.paint):
        # A sculpted eye is seen as the shadow under its brow, which is too thin for an eyeball and a lid.
        line = eye.line.copy()
        lacking = max(_BLANK_EYE_HEIGHT - float(np.ptp(line[[_EYE_POINTS[2], _EYE_POINTS[6]], UP])), 0)
        line[:, UP] += lacking / 2 * np.sin(np.linspace(0, 2 * np.pi, len(line)))
        eye = eye.with_line(line)
    points = lifted(eye, picture)[_EYE_POINTS]
    starts_inside = abs(points[0, LEFT]) < abs(points[4, LEFT])
    return points if starts_inside else np.roll(points[::-1], 5, axis=0)


def _is_blank(eye: Eye, picture: SurfacePicture, paint: Paint) -> bool:
    if not (within := eye.holds(picture.places()) & picture.is_covered).any():
        return False
    image = picture.colours(paint)
    unlike = length(image[within] - np.median(image[picture.is_covered], axis=0))
    return bool(np.quantile(unlike, _BLANK_SHARE) < _LIKE_SKIN)
