"""Factorisation of the solver's symmetric positive definite systems."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, pinvh
from scipy.sparse import csgraph
from scipy.sparse.linalg import splu

from ..model.arrays import Floats
from .fields import product

_BLOCK = 48  # This many rows are eliminated at a time.


def factorised(matrix: sparse.spmatrix) -> Callable[[Floats], Floats]:
    """Return a function that solves `matrix @ x = b` for (n, k) columns `b`, in single precision."""
    options = {"SymmetricMode": True}
    factor = splu(
        sparse.csc_matrix(matrix, dtype=np.float32), permc_spec="MMD_AT_PLUS_A", diag_pivot_thresh=0, options=options
    )
    return lambda columns: factor.solve(columns.astype(np.float32))


def inverse(matrix: sparse.csr_matrix) -> Floats:
    """Return the dense inverse of a sparse (n, n) matrix, in single precision.

    A mesh's matrix can be reordered into a narrow band. Block elimination within that band is nearly three times as
    quick as LAPACK's dense inverse at a thousand rows.
    """
    order = csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True)
    banded = matrix[order][:, order].astype(np.float32)
    band_ends = np.maximum.accumulate(np.maximum.reduceat(banded.indices, banded.indptr[:-1])) + 1
    dense, steps = banded.toarray(), []
    for start in range(0, len(dense), _BLOCK):
        own = slice(start, min(start + _BLOCK, len(dense)))
        linked = slice(own.stop, band_ends[own.stop - 1])
        _, pivot, failed = lapack.sposv(dense[own, own], np.eye(own.stop - start, dtype=np.float32))
        if failed:  # Rounding to single precision has made an ill-conditioned block indefinite.
            return np.asarray(pinvh(matrix.toarray().astype(np.float64)), np.float32)
        coupling = product(pivot, dense[own, linked])
        dense[linked, linked] -= product(dense[own, linked].T, coupling)
        steps.append((own, linked, pivot, coupling))
    for own, linked, pivot, coupling in reversed(steps):
        dense[own, own.stop :] = rows = product(-coupling, dense[linked, own.stop :])
        dense[own.stop :, own] = rows.T
        dense[own, own] = pivot - product(coupling, dense[linked, own])
    place = np.argsort(order)
    return np.asarray(dense.take(place, axis=0).take(place, axis=1))
