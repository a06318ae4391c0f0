"""Factorisation of the solver's symmetric positive definite systems."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.linalg import splu

from ..model.arrays import Floats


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
    upper[np.diag_indices(len(upper))] /= 2
    return np.ascontiguousarray(upper + upper.T)
