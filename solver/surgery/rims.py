"""Operations that lids and lips share: refining the skin along a cut, and adding edge loops around its rim."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..geometry import mesh
from ..geometry.curves import fractions, resample
from ..geometry.vectors import dot, length, unit
from ..model.arrays import Bools, Floats, Ints
from .patch import Patch

EDGE = 1 / 10  # This is the longest edge allowed next to a cut, in widths of the opening.
# A support loop this many widths inside the rim keeps it crisp under smooth shading or subdivision.
BEVEL = 0.012
_GROWTH = 0.8  # The allowed edge length grows by this much per unit of distance from the cut.
_LOOPS = (0.07, 0.17)  # Edge loops are added at these distances from the rim, in widths.
_RIM_SAMPLES = 150  # Each chain is resampled to this many points.
_MOSTLY_INTACT = 0.5  # No loops are added if more than this fraction of the triangles near the rim are uncut.
_SEARCH_SLACK = 0.1  # The nearest-neighbour search may overestimate a distance by this fraction.
_HEAD_MIDDLE = (0, 0, -1)  # This is roughly the head's centre, in face space.


@dataclass(frozen=True, eq=False)
class CutRim:
    """Two chains of a patch's points that share their corners, and run from the character's right to its left."""

    upper: Ints
    lower: Ints

    @property
    def ring(self) -> Ints:
        """The closed loop of points, with the upper chain first."""
        return np.asarray(np.r_[self.upper, self.lower[-2:0:-1]])

    def along(self, points: Floats) -> Floats:
        """Return how far round the `ring` each of its points is: 0 to 1 on the upper chain, then on to 2."""
        return np.asarray(np.r_[fractions(points[self.upper]), 2 - fractions(points[self.lower])[-2:0:-1]])


def longest_edge(distance: Floats, width: float) -> Floats:
    """Return the longest edge allowed at each `distance` from the cut of an opening of this `width`."""
    return np.asarray(EDGE * width + _GROWTH * np.maximum(distance - _LOOPS[0] * width, 0))


def refine_along(patch: Patch, curve: Floats, width: float) -> None:
    tree = cKDTree(curve)
    patch.refine(EDGE * width, lambda places: longest_edge(tree.query(places, eps=_SEARCH_SLACK)[0], width))


def chains_round(patch: Patch, inside: Bools, corners: Floats) -> tuple[Ints, Ints] | None:
    """Return the two chains that run between (2, 3) `corners` round the triangles `inside`, or None if they break."""
    count, welded = len(patch.points), patch.welded
    one, other = mesh.edge_uses(welded[inside], count).multiply(mesh.edge_uses(welded[~inside], count)).nonzero()
    ends = [one[length(patch.points[one] - corner).argmin()] for corner in corners if len(one)]
    chain = patch.path(one, other, *ends) if ends else np.empty(0, int)
    free = ~np.isin(one, chain[1:-1]) & ~np.isin(other, chain[1:-1])
    second = patch.path(one[free], other[free], *ends) if len(chain) > 2 else chain[:0]
    return (chain, second) if len(second) > 2 else None


def add_loops(patch: Patch, rim: CutRim, width: float) -> None:
    """Cut closed edge loops at fixed distances from the rim, so that the skin beside it deforms evenly."""
    tree = cKDTree(np.vstack([resample(patch.points[chain], _RIM_SAMPLES) for chain in (rim.upper, rim.lower)]))
    middles = mesh.middles(patch.points, patch.welded)
    beside = np.isfinite(tree.query(middles, distance_upper_bound=_LOOPS[-1] * width)[0])
    # A mesh that was already fine enough would only gain slivers.
    if patch.is_intact[beside].mean() > _MOSTLY_INTACT:
        return
    for distance in _LOOPS:
        apart = tree.query(patch.points, distance_upper_bound=(distance + 2 * EDGE) * width)[0]
        patch.cut(np.where(np.isfinite(apart), apart - distance * width, np.nan))


def facing(patch: Patch, curve: Floats, reach: float) -> Floats:
    """Return the mean outward normal of the skin within `reach` of the (k, 3) curve, in face space."""
    welded = patch.welded
    apart = cKDTree(curve).query(mesh.middles(patch.points, welded))[0]
    # A curve on a bead may stand off the skin by more than the reach.
    is_near = apart < max(reach, apart.min(initial=np.inf) + reach / 2)
    normal = unit(mesh.area_normals(patch.points, welded[is_near]).sum(axis=0))
    outward = curve.mean(axis=0) - _HEAD_MIDDLE
    return np.asarray(normal if normal @ outward > 0 else -normal)


def distance_to_line(places: Floats, line: Floats) -> Floats:
    """Return the distance from each of the (k, d) points to a densely sampled polyline."""
    nearest = cKDTree(line).query(places)[1]
    starts = np.clip(np.c_[nearest - 1, nearest], 0, len(line) - 2)
    offsets, spans = places[:, None] - line[starts], line[starts + 1] - line[starts]
    shares = np.clip(dot(offsets, spans) / (dot(spans, spans) + 1e-30), 0, 1)
    return np.asarray(length(offsets - shares[..., None] * spans).min(axis=1))
