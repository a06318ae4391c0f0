"""An outline is a few points on the surface that say where a sealed head's eye or lips are."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from ..anatomy.frame import FORWARD, UP, Frame, face_size, levelling
from ..geometry.curves import fractions
from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from ..model.errors import OutlineError
from ..model.names import EYE_OUTLINES, FEATURE_WORDS, LEAST_OUTLINE_POINTS, MOUTH_OUTLINE

Outlines = Mapping[str, Floats]

MOST_POINTS = 500
# A face that leans farther forward or back is lying down. One with eyes behind a level snout seems to lean far back.
_LEANS = np.radians([-45, 65])
# These lengths are in face sizes.
_LEAST_RISE = 0.1  # The eyes are at least this far above the mouth.
_HEAD_REACH = 2  # The surface within this radius of the face's centre tells front from back.


def checked_outlines(outlines: Mapping[str, Any]) -> dict[str, Floats]:
    """Validate the outlines, and return them as (k, 3) arrays without consecutive duplicates."""
    found = {}
    for name, given in outlines.items():
        if name not in LEAST_OUTLINE_POINTS:
            raise OutlineError(f"There is no outline {name!r}. They are {', '.join(LEAST_OUTLINE_POINTS)}", name)
        try:
            points = np.asarray(given, float)
        except (TypeError, ValueError, OverflowError):
            points = np.empty(0)
        if points.ndim != 2 or points.shape[1] != 3 or not np.isfinite(points).all():
            raise refusal(name, "must be a list of points, each of three finite numbers")
        if len(points) > MOST_POINTS:
            raise refusal(name, f"has {len(points):,} points; the limit is {MOST_POINTS}")
        points = points[length(points - np.roll(points, 1, axis=0)) > 0]
        if len(points) < LEAST_OUTLINE_POINTS[name]:
            raise refusal(name, f"needs at least {LEAST_OUTLINE_POINTS[name]} different points")
        found[name] = points
    return found


def refusal(name: str, complaint: str) -> OutlineError:
    return OutlineError(f"The outline of {FEATURE_WORDS[name]} {complaint}", name)


def width_of(points: Floats) -> float:
    """Return the greatest distance between any two of the (k, 3) points."""
    return float(length(points[:, None] - points).max())


def smooth_curve(name: str, points: Floats, count: int = 64) -> Floats:
    """Return (count, 3) samples of a spline through an outline. They may leave the surface between its points."""
    closed = name != MOUTH_OUTLINE
    points = np.r_[points, points[:1]] if closed else points
    spline = scipy.interpolate.CubicSpline(fractions(points), points, bc_type="periodic" if closed else "not-a-knot")
    return np.asarray(spline(np.linspace(0, 1, count)))


def frame_of(outlines: Outlines, points: Floats, areas: Floats, upright: Floats | None) -> Frame:
    """Return the face's frame, from its outlines and the (n, 3) `points` of its surface, weighted by (n,) `areas`."""
    corners = outlines[MOUTH_OUTLINE][[0, -1]]
    eyes = np.array([outlines[name].mean(axis=0) for name in EYE_OUTLINES if name in outlines])
    origin, across, between = corners.mean(axis=0), corners[1] - corners[0], eyes[0] - eyes[-1]
    left = unit(between + across * (-1 if across @ between < 0 else 1))
    rise, size = eyes.mean(axis=0) - origin, face_size(origin, eyes)
    rise -= left * (rise @ left)
    if length(rise) < _LEAST_RISE * size:
        raise refusal(MOUTH_OUTLINE, "is level with the eyes. Move it onto the line of the lips")
    up, middle = unit(rise), origin + rise / 2
    weights = areas * (length(points - middle) < _HEAD_REACH * size)
    forward, arch = np.cross(left, up), smooth_curve(MOUTH_OUTLINE, outlines[MOUTH_OUTLINE], 3)[1] - origin
    # Most of a head lies behind its face. A long snout does not, but then the lips arch far forward.
    if forward @ (weights @ (middle - points + arch)) < 0:
        left, forward = -left, -forward
    # On a muzzle the line from mouth to eyes leans back, and a mouth built square to it would run down the throat.
    axes = np.array([left, up, forward])
    axes = levelling(axes @ arch, float(length(across)), None).T @ axes
    if upright is not None and _LEANS[0] < (lean := np.arctan2(*axes[[FORWARD, UP]] @ upright)) < _LEANS[1]:
        # A face that leans forward may be bowed or only have a heavy brow, so the two up axes are averaged.
        up = unit(unit(upright - left * (upright @ left)) + (lean < 0) * axes[UP])
        axes = np.array([left, up, np.cross(left, up)])
    return Frame(origin, axes, size)
