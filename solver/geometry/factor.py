"""Factorisation of the solver's symmetric positive definite systems."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from ..model.arrays import Floats

_BAND = 64  # rows


def factorised(matrix: sparse.spmatrix) -> Callable[[Floats], Floats]:
    """A function that solves `matrix @ x = b` for each column of `b`."""
    options = {"SymmetricMode": True}
    factor = splu(
        sparse.csc_matrix(matrix, dtype=np.float32), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options
    )
    return lambda columns: factor.solve(columns.astype(np.float32))


def inverse(matrix: sparse.spmatrix) -> Floats:
    """Dense, and in single precision."""
    dense = matrix.astype(np.float32).toarray(order="F")
    upper = lapack.spotri(lapack.spotrf(dense, overwrite_a=True)[0], overwrite_c=True)[0]
    # By bands, since a transposed copy of the whole would miss the cache at every entry.
    for start in range(0, len(upper), _BAND):
        band = slice(start, start + _BAND)
        upper[band, :start] = upper[:start, band].T
        upper[band, band] += np.triu(upper[band, band], 1).T
    return np.asarray(upper.T)
