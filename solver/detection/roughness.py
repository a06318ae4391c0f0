"""Detects traced loops that are on the right feature, but too irregular to trust without a look."""

from __future__ import annotations

import numpy as np

from ..geometry.curves import resample
from ..geometry.mirror import Mirror
from ..geometry.vectors import length, unit
from ..model.arrays import Floats

# A chain is ragged if it is this many times as long as its resampling to five straight segments.
_MOST_DETOUR = 1.22
# A chain is too coarse if one edge is more than this fraction of its length.
_LONGEST_EDGE = 0.45
# Eyes are asymmetric if one is farther from the other's mirror image than this fraction of a lid's length.
_MOST_ASYMMETRY = 0.14
# A chain is resampled to this many points for the test of raggedness, and for the test of symmetry.
_SMOOTHED_POINTS, _COMPARED_POINTS = 6, 5


def is_rough(eyes: list[list[Floats]], lips: list[Floats]) -> bool:
    """Return whether any chain is ragged, or the eyes are asymmetric.

    Each of `eyes`, and `lips`, holds the (n, 3) points of its upper and lower chain, or is empty if it was marked.
    """
    if any(_is_ragged(chain) for chains in (*eyes, lips) for chain in chains):
        return True
    return len(eyes) == 2 and all(eyes) and _are_asymmetric(eyes[0], eyes[1])


def _is_ragged(chain: Floats) -> bool:
    edges, smoothed = _segment_lengths(chain), _segment_lengths(resample(chain, _SMOOTHED_POINTS))
    return bool(edges.sum() > _MOST_DETOUR * smoothed.sum() or edges.max() > _LONGEST_EDGE * edges.sum())


def _are_asymmetric(one: list[Floats], other: list[Floats]) -> bool:
    first, second = (np.array([resample(chain, _COMPARED_POINTS) for chain in eye]) for eye in (one, other))
    side = unit(first.mean((0, 1)) - second.mean((0, 1)))
    first, second = first - first.mean((0, 1)), second - second.mean((0, 1))
    second = Mirror(side).vectors(second)
    # A chain may run in either direction.
    apart = np.minimum(length(first - second).max(1), length(first - second[:, ::-1]).max(1))
    return bool(apart.max() > _MOST_ASYMMETRY * _segment_lengths(one[0]).sum())


def _segment_lengths(points: Floats) -> Floats:
    return length(np.diff(points, axis=0))
