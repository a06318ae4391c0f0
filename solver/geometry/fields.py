"""Motion of many points under many keys or poses at once.

A *field* is a float32 array of shape (points, 3, keys). With the keys last, a sparse operator on the
points and a mix of the keys are each one matrix product.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from ..model.arrays import Floats


def product(a: Floats, b: Floats) -> Floats:
    """Return the dense `a @ b` in single precision. It uses scipy's BLAS, as some builds of numpy have a slow one."""
    if not a.size or not b.size:
        return np.zeros((len(a), b.shape[1]), np.float32)
    # BLAS is column-major, so we ask for (b' a')' and flag transposed inputs, which avoids copying them.
    flip_a, flip_b = a.flags.f_contiguous, b.flags.f_contiguous
    return np.asarray(blas.sgemm(1, b if flip_b else b.T, a if flip_a else a.T, trans_a=flip_b, trans_b=flip_a).T)


def times(matrix: sparse.spmatrix | Floats, field: Floats) -> Floats:
    """Apply an (m, points) matrix to a (points, ...) field, and return (m, ...)."""
    columns = field.reshape(len(field), math.prod(field.shape[1:]))
    found = product(matrix, columns) if isinstance(matrix, np.ndarray) else matrix @ columns
    return np.asarray(found, np.float32).reshape(matrix.shape[0], *field.shape[1:])


def mixed(field: Floats, weights: Floats) -> Floats:
    """Return the (points, 3, poses) sums of a field's keys under (keys, poses) `weights`."""
    return product(field.reshape(-1, len(weights)), weights).reshape(len(field), 3, -1)


def along(direction: Floats, field: Floats) -> Floats:
    """Return a field's (points, keys) component along one (3,) direction, or along (points, 3) directions."""
    x, y, z = np.asarray(direction, np.float32).T[..., None]
    return np.asarray(x * field[:, 0] + y * field[:, 1] + z * field[:, 2])


def travel(field: Floats) -> Floats:
    """Return the (points, keys) lengths of a field's offsets."""
    return np.asarray(np.sqrt(np.einsum("nak,nak->nk", field, field)))


def homogeneous(points: Floats) -> Floats:
    """Return (points, 4) homogeneous coordinates. Times a (4, 3, keys) affine motion, they give a field."""
    return np.asarray(np.c_[points, np.ones(len(points))], np.float32)
