"""A beak of two loose halves. Neither half is cut. The head is slit behind them, and its lips drive the halves."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...anatomy.frame import FORWARD, LEFT, UP
from ...model.arrays import Floats, Ints
from ...model.names import EYE_OUTLINES
from ..picture import SurfacePicture
from ..surface import Surface

# These lengths are in widths of the outline, as seen from the front.
_WIDTHS = 0.6, 2.5  # Each half is this wide.
_OFF_LINE = 0.35  # Each half's middle is this near to the outline sideways, and its edge this near in height.
_VIEW, _PIXELS = 1.5, 60
# These are fractions of the wider half's width.
_LEAST_RELIEF = 0.4  # Each half stands this far off the head, as stuck-on lips do not.
_OFF_SEAM = 0.25  # The outline is this near to where the halves meet.
_SLIT = 0.75  # The slit in the head is this wide, so that the halves' roots hide its corners.
_NARROWEST, _FARTHEST_APART = 0.65, 0.15


@dataclass(frozen=True, eq=False)
class Beak:
    """`vertices` are the face's, in both halves. `outline` is the (3, 3) line on the head behind them."""

    vertices: Ints
    outline: Floats


def find_beak(surface: Surface, outline: Floats) -> Beak | None:
    """Return the beak that parts along the mouth's (k, 3) `outline`, if there is one."""
    line = surface.frame.points_in(outline)
    middle, width = line.mean(axis=0), float(np.ptp(line[:, LEFT]))
    points, is_head = (surface.points - middle) / width, surface.island == surface.under[EYE_OUTLINES[0]]
    is_far = (np.abs(points[:, :FORWARD]) > _WIDTHS[1]).any(axis=1)[surface.welded[:, 0]]
    loose = np.flatnonzero(~is_head & (np.bincount(surface.island, is_far) == 0)[surface.island])
    islands, number = np.unique(surface.island[loose], return_inverse=True)
    low, high = np.full((len(islands), 3), np.inf), np.full((len(islands), 3), -np.inf)
    np.minimum.at(low, number, points[surface.welded[loose]].min(axis=1))
    np.maximum.at(high, number, points[surface.welded[loose]].max(axis=1))
    centres, widths = (low + high) / 2, (high - low)[:, LEFT]
    fits = (widths > _WIDTHS[0]) & (widths < _WIDTHS[1]) & (np.abs(centres[:, LEFT]) < _OFF_LINE)
    fits &= (low[:, UP] < _OFF_LINE) & (high[:, UP] > -_OFF_LINE)
    if fits.sum() < 2:
        return None
    halves = np.flatnonzero(fits)[np.argsort(high[fits, FORWARD])[-2:]]
    lower, upper = halves[np.argsort(centres[halves, UP])]
    widest, height = widths[halves].max(), (low[upper, UP] + high[lower, UP]) / 2
    ends = np.array([low[halves, LEFT].max(), high[halves, LEFT].min()])
    places = np.c_[ends.mean() + _SLIT * np.ptp(ends) * np.linspace(-0.5, 0.5, 3), np.full(3, height)]
    head = SurfacePicture(points, surface.welded[is_head], _VIEW, _PIXELS)
    if not head.is_covered[head.pixels_at(places)].all() or widths[halves].min() < _NARROWEST * widest:
        return None
    behind = head.surface_at(places)
    is_stacked = centres[lower, UP] < low[upper, UP] < high[lower, UP] + _FARTHEST_APART * widest
    # A mouth that is drawn on a loose muzzle stands off the head too, and a nose sits on one.
    is_rooted = low[halves, FORWARD].max() - behind[1, FORWARD] < _FARTHEST_APART * widest
    if not is_stacked or not is_rooted or abs(height) > _OFF_SEAM * widest:
        return None
    if high[halves, FORWARD].min() - behind[1, FORWARD] < _LEAST_RELIEF * widest:
        return None
    vertices = np.flatnonzero(np.isin(surface.point_of, surface.welded[np.isin(surface.island, islands[halves])]))
    return Beak(vertices, (behind * width + middle) @ surface.frame.outward + surface.frame.origin)
