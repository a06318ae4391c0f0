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


def inverse(matrix: Floats) -> Floats:
    """Of a dense symmetric positive definite matrix, in single precision."""
    upper = lapack.dpotri(lapack.dpotrf(matrix)[0])[0].astype(np.float32)
    return np.asarray(upper + np.triu(upper, 1).T)
