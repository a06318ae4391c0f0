"""Snaps proposed outlines to nearby colour edges and creases."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from ..anatomy.frame import LEFT
from ..model.arrays import Floats
from ..model.errors import OutlineError
from ..model.face import Face
from ..model.names import MOUTH_OUTLINE
from .lids import lifted, trace_eye
from .lips import trace_lips
from .outlines import Outlines
from .paint import Paint
from .patch import Patch
from .surface import Surface

_EYE_SLACK, _LIP_SLACK = 0.1, 0.05  # The proposal may be moved by this many widths of the feature.
# These samples of a traced eye's line become its outline: both corners, and three on each lid.
_EYE_POINTS = [0, 16, 24, 31, 47, 63, 70, 78]
_LIP_POINTS = np.linspace(0, 63, 7).round().astype(int)


def refined(face: Face, surface: Surface, paint: Paint, rough: Outlines) -> dict[str, Floats]:
    """Return those of the outlines that can be traced on the skin. The cut explains what is wrong with any other."""
    local = {name: surface.frame.points_in(outline) for name, outline in rough.items() if name not in surface.afloat}
    if not (near := surface.near(local)).any():
        return {}
    patch, found = surface.patch(face, paint, near), dict[str, Floats]()
    for name, outline in local.items():
        with suppress(OutlineError):
            found[name] = _traced(patch, name, outline) @ surface.frame.outward + surface.frame.origin
    return found


def _traced(patch: Patch, name: str, outline: Floats) -> Floats:
    if name == MOUTH_OUTLINE:
        return np.asarray(trace_lips(patch, outline, _LIP_SLACK)[1][_LIP_POINTS])
    eye = trace_eye(patch, name, outline, _EYE_SLACK)
    points = lifted(eye, eye.picture(patch.points, patch.welded))[_EYE_POINTS]
    starts_inside = abs(points[0, LEFT]) < abs(points[4, LEFT])
    return points if starts_inside else np.roll(points[::-1], 5, axis=0)
