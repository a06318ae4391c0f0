"""A beak that is stuck on the head. The head is slit behind it, and the lips there drive its two halves.

A beak that is one pointed piece is first split into those halves.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ...anatomy.frame import FORWARD, LEFT, UP
from ...model.arrays import Bools, Floats, Ints
from ...model.face import Face
from ...model.names import EYE_OUTLINES, Role
from ..outlines import width_of
from ..paint import Paint
from ..picture import SurfacePicture
from ..pieces import LINING, NewPiece, cap
from ..surface import Surface
from .halves import halves

# These lengths are in widths of the outline, as seen from the front.
_WIDTHS = 0.6, 2.5  # Each piece is this wide.
_OFF_LINE = 0.35  # Each piece's middle is this near to the outline sideways, and its edge this near in height.
_VIEW, _PIXELS = 1.5, 60
# These are fractions of the beak's width.
_LEAST_RELIEF = 0.3  # Each piece stands this far off the head, as stuck-on lips do not.
_OFF_SEAM = 0.25  # The outline is this near to where the halves meet.
_SLIT = 0.75  # The slit in the head is this wide, so that the halves' roots hide its corners.
_NARROWEST, _FARTHEST_APART = 0.65, 0.15
_GAP = 0.006  # The halves of a split beak are left this far apart, so that no exporter welds them again.
# Seen from the front, the outer half of a beak covers less than this fraction of it. It is 0.25 on a cone, and 0.75 on
# a round muzzle.
_MOST_BLUNT = 0.5


@dataclass(frozen=True, eq=False)
class Beak:
    """`triangles` is a mask of the face's. `outline` is the (3, 3) line on the head behind them."""

    triangles: Bools
    outline: Floats
    is_one_piece: bool


def find_beak(face: Face, surface: Surface, outline: Floats) -> Beak | None:
    """Return the beak that parts along the mouth's (k, 3) `outline`, if there is one."""
    line = surface.frame.points_in(outline)
    middle, width = line.mean(axis=0), float(np.ptp(line[:, LEFT]))
    points, is_head = (surface.points - middle) / width, surface.island == surface.under[EYE_OUTLINES[0]]
    islands, low, high = _foremost_pieces(surface, points, is_head)
    if not len(islands):
        return None
    head = SurfacePicture(points, surface.welded[is_head], _VIEW, _PIXELS)
    # Two halves are tried first, and then the foremost piece alone.
    for count in range(len(islands), 0, -1):
        triangles, behind = np.isin(surface.island, islands[:count]), _root_line(head, low[:count], high[:count])
        if behind is not None and (count == 2 or _can_be_split(face, surface, head, triangles, is_head)):
            return Beak(triangles, surface.frame.points_out(behind * width + middle), count == 1)
    return None


def _foremost_pieces(surface: Surface, points: Floats, is_head: Bools) -> tuple[Ints, Floats, Floats]:
    """Return up to two loose islands that span the mouth, the foremost first, and their (k, 3) low and high bounds."""
    is_far = np.abs(points[surface.welded[:, 0], :FORWARD]).max(axis=1) > _WIDTHS[1]
    loose = np.flatnonzero(~is_head & (np.bincount(surface.island, is_far) == 0)[surface.island])
    islands, number = np.unique(surface.island[loose], return_inverse=True)
    low, high = np.full((len(islands), 3), np.inf), np.full((len(islands), 3), -np.inf)
    np.minimum.at(low, number, points[surface.welded[loose]].min(axis=1))
    np.maximum.at(high, number, points[surface.welded[loose]].max(axis=1))
    centres, widths = (low + high) / 2, (high - low)[:, LEFT]
    fits = (widths > _WIDTHS[0]) & (widths < _WIDTHS[1]) & (np.abs(centres[:, LEFT]) < _OFF_LINE)
    fits &= (low[:, UP] < _OFF_LINE) & (high[:, UP] > -_OFF_LINE)
    chosen = np.flatnonzero(fits)[np.argsort(-high[fits, FORWARD])[:2]]
    return islands[chosen], low[chosen], high[chosen]


def _root_line(head: SurfacePicture, low: Floats, high: Floats) -> Floats | None:
    """Return the (3, 3) line on the head behind one piece or between two, or None unless their bounds suit a beak."""
    levels, widths = (low + high)[:, UP] / 2, (high - low)[:, LEFT]
    lower, upper, widest = levels.argmin(), levels.argmax(), widths.max()
    height, ends = (low[upper, UP] + high[lower, UP]) / 2, np.array([low[:, LEFT].max(), high[:, LEFT].min()])
    places = np.c_[ends.mean() + _SLIT * np.ptp(ends) * np.linspace(-0.5, 0.5, 3), np.full(3, height)]
    if not head.is_covered[head.pixels_at(places)].all() or widths.min() < _NARROWEST * widest:
        return None
    behind = head.surface_at(places)
    is_stacked = len(levels) == 1 or levels[lower] < low[upper, UP] < high[lower, UP] + _FARTHEST_APART * widest
    # A mouth that is drawn on a loose muzzle stands off the head too, and a nose sits on one.
    is_rooted = low[:, FORWARD].max() - behind[1, FORWARD] < _FARTHEST_APART * widest
    stands_out = high[:, FORWARD].min() - behind[1, FORWARD] > _LEAST_RELIEF * widest
    return behind if is_stacked and is_rooted and stands_out and abs(height) < _OFF_SEAM * widest else None


def _can_be_split(face: Face, surface: Surface, head: SurfacePicture, triangles: Bools, is_head: Bools) -> bool:
    """Tell whether a piece is in the head's own object, and is pointed, as a muzzle is not."""
    if not surface.in_objects_of(face, is_head)[triangles].all():
        return False
    piece = SurfacePicture(head.points, surface.welded[triangles], _VIEW, _PIXELS)
    relief = (piece.nearness - head.nearness[head.nearest_covered])[piece.is_covered]
    return bool((relief > relief.max(initial=0) / 2).sum() < _MOST_BLUNT * (relief > 0).sum())


def split_beak(face: Face, surface: Surface, paint: Paint, beak: Beak) -> list[NewPiece]:
    """Return the halves of a beak that is one piece, and the dark surfaces that close them."""
    root, points = surface.frame.points_in(beak.outline), surface.points[surface.welded[beak.triangles].ravel()]
    ahead = points[:, FORWARD] - root[1, FORWARD]
    tip = points[ahead > ahead.max() - _GAP * width_of(root)].mean(axis=0) - root[1]
    height = (surface.points - root[1]) @ (0, 1, -tip[UP] / tip[FORWARD])
    both, seam = halves(face, surface, paint, beak.triangles, height, gap := _GAP * width_of(root) / _SLIT)
    around = seam - seam.mean(axis=0)
    seam = np.r_[seam[np.arctan2(around[:, LEFT], around[:, FORWARD]).argsort()], seam.mean(axis=0, keepdims=True)]
    fan = cap(np.arange(len(seam) - 1), len(seam) - 1)
    assert both.follows is not None
    caps, lining = [], np.full(len(fan), LINING)
    for way in (1, -1):
        points = seam + (0, way * gap / 2, 0)
        follows = both.follows[cKDTree(both.points).query(points)[1]]
        caps.append(NewPiece(Role.FOLLOWER, points, fan[:, ::way], lining, follows=follows))
    return [both, *caps]
