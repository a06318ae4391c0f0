"""Motion of many points under many keys or poses at once.

A *field* is a float32 array of shape (points, 3, keys). With the keys last, a sparse operator on the
points and a mix of the keys are each one matrix product.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse

from ..model.arrays import Floats


def times(matrix: sparse.spmatrix | Floats, field: Floats) -> Floats:
    """An (m, points) matrix applied to the points."""
    columns = field.reshape(len(field), math.prod(field.shape[1:]))
    return np.asarray(matrix @ columns, np.float32).reshape(matrix.shape[0], *field.shape[1:])


def mixed(field: Floats, weights: Floats) -> Floats:
    """The sums of the keys under (keys, poses) `weights`."""
    return np.asarray(field.reshape(-1, len(weights)) @ weights).reshape(len(field), 3, -1)


def along(direction: Floats, field: Floats) -> Floats:
    """(points, keys): the component along one (3,) direction, or along one for each point."""
    x, y, z = np.asarray(direction, np.float32).T[..., None]
    return np.asarray(x * field[:, 0] + y * field[:, 1] + z * field[:, 2])


def travel(field: Floats) -> Floats:
    """(points, keys) lengths."""
    return np.asarray(np.sqrt(np.einsum("nak,nak->nk", field, field)))


def homogeneous(points: Floats) -> Floats:
    """(points, 4). Times a (4, 3, keys) *bone*, an affine motion for each key, it gives their field."""
    return np.asarray(np.c_[points, np.ones(len(points))], np.float32)
