"""What lids and lips share: the rim of an opening, the loops round it, and the wall that runs in from it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..geometry import mesh
from ..geometry.curves import resample
from ..geometry.vectors import dot, length, unit
from ..model.arrays import Floats, Ints
from .patch import Patch

EDGE = 1 / 10  # the longest edge by a cut, in widths of its opening
BEVEL = 0.012  # how far in a first ring runs, which keeps a rim crisp when it is shaded or subdivided
_GROWTH = 0.8  # of that length, with the distance from the cut
_LOOPS = (0.07, 0.17)  # how far from the rim further edge loops run, in widths
_RIM_SAMPLES = 150  # along each chain
_MOSTLY_INTACT = 0.5  # the share of the triangles by a rim
_SEARCH_SLACK = 0.1  # the share by which a distance from the cut may be too long
_HEAD_MIDDLE = (0, 0, -1)  # roughly, in face space


@dataclass(frozen=True, eq=False)
class Rim:
    """Two chains of a patch's points between the same corners, from the character's right to its left."""

    upper: Ints
    lower: Ints

    @property
    def ring(self) -> Ints:
        """Once round, by the upper chain first."""
        return np.asarray(np.r_[self.upper, self.lower[-2:0:-1]])


def longest_edge(distance: Floats, width: float) -> Floats:
    """How long an edge may be at a distance from the cut of an opening."""
    return np.asarray(EDGE * width + _GROWTH * np.maximum(distance - _LOOPS[0] * width, 0))


def refine_along(patch: Patch, curve: Floats, width: float) -> None:
    tree = cKDTree(curve)
    patch.refine(EDGE * width, lambda places: longest_edge(tree.query(places, eps=_SEARCH_SLACK)[0], width))


def add_loops(patch: Patch, rim: Rim, width: float) -> None:
    """Cut closed edge loops at even distances from the rim, so that it can move as one with the skin beside it."""
    tree = cKDTree(np.vstack([resample(patch.points[chain], _RIM_SAMPLES) for chain in (rim.upper, rim.lower)]))
    middles = mesh.middles(patch.points, patch.welded)
    beside = np.isfinite(tree.query(middles, distance_upper_bound=_LOOPS[-1] * width)[0])
    # A mesh that was fine enough as it came would only gain slivers.
    if patch.is_intact[beside].mean() > _MOSTLY_INTACT:
        return
    for distance in _LOOPS:
        apart = tree.query(patch.points, distance_upper_bound=(distance + 2 * EDGE) * width)[0]
        patch.cut(np.where(np.isfinite(apart), apart - distance * width, np.nan))


def facing(patch: Patch, curve: Floats, reach: float) -> Floats:
    """The way that the skin within `reach` of a curve faces, in face space."""
    welded = patch.welded
    apart = cKDTree(curve).query(mesh.middles(patch.points, welded), distance_upper_bound=reach)[0]
    normal = unit(mesh.area_normals(patch.points, welded[np.isfinite(apart)]).sum(axis=0))
    outward = curve.mean(axis=0) - _HEAD_MIDDLE
    return np.asarray(normal if normal @ outward > 0 else -normal)


def distance_to_line(places: Floats, line: Floats) -> Floats:
    """From each of (k, d) places to the nearest point of a polyline of short steps."""
    nearest = cKDTree(line).query(places)[1]
    starts = np.clip(np.c_[nearest - 1, nearest], 0, len(line) - 2)
    offsets, spans = places[:, None] - line[starts], line[starts + 1] - line[starts]
    shares = np.clip(dot(offsets, spans) / (dot(spans, spans) + 1e-30), 0, 1)
    return np.asarray(length(offsets - shares[..., None] * spans).min(axis=1))
