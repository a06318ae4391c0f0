"""Signs that traced loops are in the right place, but not just where an artist would put them."""

from __future__ import annotations

import numpy as np

from ..geometry.curves import resample
from ..geometry.vectors import length, unit
from ..model.arrays import Floats

_RAGGED = 1.22  # a chain's length, per that of five straight strides along it
_COARSE = 0.45  # its longest edge, per its length
_UNLIKE = 0.14  # the farthest that one eye's lids are from the other's mirror image, per their length
_STRIDE_ENDS, _COMPARED_POINTS = 6, 5  # along a chain


def is_rough(eyes: list[list[Floats]], lips: list[Floats]) -> bool:
    """Each of `eyes`, and `lips`, holds the points of its upper and its lower chain, or nothing if it was marked."""
    if any(_is_ragged(chain) for chains in (*eyes, lips) for chain in chains):
        return True
    return len(eyes) == 2 and all(eyes) and _are_unlike(eyes[0], eyes[1])


def _is_ragged(chain: Floats) -> bool:
    edges, strides = _steps(chain), _steps(resample(chain, _STRIDE_ENDS))
    return bool(edges.sum() > _RAGGED * strides.sum() or edges.max() > _COARSE * edges.sum())


def _are_unlike(one: list[Floats], other: list[Floats]) -> bool:
    first, second = (np.array([resample(chain, _COMPARED_POINTS) for chain in eye]) for eye in (one, other))
    side = unit(first.mean((0, 1)) - second.mean((0, 1)))
    first, second = first - first.mean((0, 1)), second - second.mean((0, 1))
    second -= 2 * (second @ side)[..., None] * side
    # Chains run either way.
    apart = np.minimum(length(first - second).max(1), length(first - second[:, ::-1]).max(1))
    return bool(apart.max() > _UNLIKE * _steps(one[0]).sum())


def _steps(points: Floats) -> Floats:
    return length(np.diff(points, axis=0))
