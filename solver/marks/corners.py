"""Where a loop's corners are, and which of its two halves is the upper one."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import length, smoothstep, unit
from ..model.arrays import Floats, Ints
from .patch import Patch

_OFF_VERTICAL = 0.2, 0.5  # sines between the way a loop faces and up: its horizontal begins to count, and counts fully
_ROUND = 0.45, 0.75  # the same for its roundness
_SIDEWAYS_WORTH = 3  # on a round loop, against 1 for a fold
_SLANT_COST = 0.5  # on a circle: the width between the corners that is worth one unit less between their heights
# The perimeter is divided by these.
_BROAD_FOLD, _TIGHT_FOLD = 6, 16  # the two reaches over which sharpness is measured
_OFF_OPPOSITE = 5  # how far the second corner may be from opposite the first


def split_loop(patch: Patch, loop: Ints, up: Floats) -> tuple[Ints, Ints]:
    """The upper and the lower half of `loop`, which share its corners. `up` need only be roughly right."""
    first, second = sorted(_corners(patch.vertices[loop], up))
    one, other = loop[first : second + 1], np.r_[loop[second:], loop[: first + 1]]
    return (one, other) if _lead(patch, one, other) @ up >= 0 else (other, one)


def _corners(points: Floats, up: Floats) -> tuple[int, int]:
    """The two places where a slit folds back, or the sides of a round opening."""
    spans = length(np.roll(points, -1, 0) - points)
    along, perimeter = np.cumsum(spans) - spans, spans.sum()

    def sharpness(reach: float) -> Floats:
        """1 where the loop folds back on itself, 0 where it is straight."""
        ends = [np.interp(along + [[reach], [-reach]], along, axis, period=perimeter) for axis in points.T]
        return length(points - np.mean(ends, axis=1).T) / reach

    score = (sharpness(perimeter / _BROAD_FOLD) + sharpness(perimeter / _TIGHT_FOLD)) / 2
    centred = points - np.average(points, axis=0, weights=spans + np.roll(spans, 1))
    facing = np.cross(centred, np.roll(centred, -1, 0)).sum(0) / 2
    # 1 for a circle. Being round says nothing about corners, so the horizontal decides.
    roundness = 4 * np.pi * length(facing) / perimeter**2
    level = np.cross(unit(facing), unit(up))
    worth = _SIDEWAYS_WORTH * smoothstep(*_ROUND, roundness) * smoothstep(*_OFF_VERTICAL, length(level))
    pairs = np.add.outer(score, score) / 2 + worth * _levelness(centred @ unit(level), centred @ unit(up))
    apart = np.abs(np.abs(along[:, None] - along) - perimeter / 2)
    pairs[apart > max(perimeter / _OFF_OPPOSITE, apart.min())] = -np.inf
    return divmod(int(pairs.argmax()), len(points))


def _levelness(across: Floats, heights: Floats) -> Floats:
    """Per pair of points, up to 1 if lids would shut well on the line between them: wide, level and not high.

    The slant between a wide eye's ends is its design, but a tall eye has no ends.
    """
    width = np.ptp(across) + 1e-6 * np.ptp(heights) + 1e-30
    askew = np.abs(heights[:, None] - heights) + (heights[:, None] + heights).clip(0)
    return np.asarray((np.abs(across[:, None] - across) - _SLANT_COST * (np.ptp(heights) / width) ** 2 * askew) / width)


def _lead(patch: Patch, one: Ints, other: Ints) -> Floats:
    """From the skin behind `other` to the skin behind `one`.

    The chains themselves would not do: lips may touch, or even pass through each other.
    """
    reach = length(patch.vertices[one[0]] - patch.vertices[one[-1]]) / 3
    one, other = (chain[1:-1] if len(chain) > 2 else chain for chain in (one, other))
    _, _, nearest = csgraph.dijkstra(
        patch.spans, indices=np.r_[one, other], min_only=True, limit=reach, return_predecessors=True
    )
    areas = length(mesh.area_normals(patch.vertices, patch.triangles))
    weights = mesh.corner_sums(patch.triangles, len(patch.vertices)) @ areas + 1e-30
    ahead, behind = (np.average(patch.vertices, 0, weights * np.isin(nearest, chain)) for chain in (one, other))
    return np.asarray(ahead - behind)
