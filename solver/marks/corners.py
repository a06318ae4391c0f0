"""Where a loop's corners are, and which of its two halves is the upper one."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import length, smoothstep, unit
from ..model.arrays import Floats, Ints
from .patch import WeldedPatch

# On a round, upright loop, corners are preferred on the horizontal. That preference fades in over these ranges.
_OFF_VERTICAL = 0.2, 0.5  # the sine between the loop's normal and up
_ROUND = 0.45, 0.75  # the loop's roundness, which is 1 for a circle
_LEVEL_WEIGHT = 3  # the weight of that preference, where a sharp fold has 1
_SLANT_COST = 0.5  # the penalty for corners at different heights on a circle, where their width apart earns 1
# These lengths are given as divisors of the perimeter.
_BROAD_FOLD, _TIGHT_FOLD = 6, 16  # the two distances along the loop over which sharpness is measured
_OFF_OPPOSITE = 5  # how far the second corner may be from opposite the first


def split_loop(patch: WeldedPatch, loop: Ints, up: Floats) -> tuple[Ints, Ints]:
    """Return the upper and the lower half of `loop`, which share its corners. `up` need only be roughly right."""
    first, second = sorted(_corners(patch.vertices[loop], up))
    one, other = loop[first : second + 1], np.r_[loop[second:], loop[: first + 1]]
    return (one, other) if _skin_offset(patch, one, other) @ up >= 0 else (other, one)


def _corners(points: Floats, up: Floats) -> tuple[int, int]:
    """Return the indices of the corners of a (k, 3) loop: where a slit folds back, or a round opening's sides."""
    spans = length(np.roll(points, -1, 0) - points)
    along, perimeter = np.cumsum(spans) - spans, spans.sum()

    def sharpness(reach: float) -> Floats:
        """Return 1 where the loop folds back on itself, and 0 where it is straight."""
        ends = [np.interp(along + [[reach], [-reach]], along, axis, period=perimeter) for axis in points.T]
        return length(points - np.mean(ends, axis=1).T) / reach

    score = (sharpness(perimeter / _BROAD_FOLD) + sharpness(perimeter / _TIGHT_FOLD)) / 2
    centred = points - np.average(points, axis=0, weights=spans + np.roll(spans, 1))
    facing = np.cross(centred, np.roll(centred, -1, 0)).sum(0) / 2
    # A round loop has no sharp corners, so the horizontal decides.
    roundness = 4 * np.pi * length(facing) / perimeter**2
    level = np.cross(unit(facing), unit(up))
    weight = _LEVEL_WEIGHT * smoothstep(*_ROUND, roundness) * smoothstep(*_OFF_VERTICAL, length(level))
    pairs = np.add.outer(score, score) / 2 + weight * _levelness(centred @ unit(level), centred @ unit(up))
    apart = np.abs(np.abs(along[:, None] - along) - perimeter / 2)
    pairs[apart > max(perimeter / _OFF_OPPOSITE, apart.min())] = -np.inf
    return divmod(int(pairs.argmax()), len(points))


def _levelness(across: Floats, heights: Floats) -> Floats:
    """Score all (k, k) pairs of points as corners, up to 1. A good pair is far apart, level, and not high up.

    The penalty for slant grows with the loop's height, since a wide eye's slant is by design but a tall eye's is not.
    """
    width = np.ptp(across) + 1e-6 * np.ptp(heights) + 1e-30
    slant = np.abs(heights[:, None] - heights) + (heights[:, None] + heights).clip(0)
    return np.asarray((np.abs(across[:, None] - across) - _SLANT_COST * (np.ptp(heights) / width) ** 2 * slant) / width)


def _skin_offset(patch: WeldedPatch, one: Ints, other: Ints) -> Floats:
    """Return the vector from the centre of the skin beside chain `other` to that of the skin beside `one`.

    The chains' own positions cannot tell which is the upper, as lips may touch or pass through each other.
    """
    reach = length(patch.vertices[one[0]] - patch.vertices[one[-1]]) / 3
    one, other = (chain[1:-1] if len(chain) > 2 else chain for chain in (one, other))
    _, _, nearest = csgraph.dijkstra(
        patch.spans, indices=np.r_[one, other], min_only=True, limit=reach, return_predecessors=True
    )
    reached = np.flatnonzero(nearest >= 0)
    around = patch.triangles[mesh.touching(nearest >= 0, patch.triangles)]
    points, weights = patch.vertices[reached], mesh.vertex_areas(patch.vertices, around)[reached] + 1e-30
    ahead, behind = (np.average(points, 0, weights * np.isin(nearest[reached], chain)) for chain in (one, other))
    return np.asarray(ahead - behind)
