"""A weighted least-squares term, which is the form that the energies share."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..geometry.fields import times
from ..model.arrays import Floats


class Squares:
    """The sum over rows i of `weights[i] |rows[i] u - t[i]|^2`, for the motion u of the nodes."""

    def __init__(self, rows: sparse.spmatrix, weights: Floats) -> None:
        self.rows = sparse.csr_matrix(rows, dtype=np.float32)
        self._weighted = sparse.csr_matrix(self.rows.T @ sparse.diags(weights), dtype=np.float32)
        self.hessian = self._weighted @ self.rows

    def rhs(self, goal: Floats, guess: Floats) -> Floats:
        """Return the right-hand side for the correction to a (nodes, 3, keys) `guess`. `goal` is t."""
        return times(self._weighted, goal - times(self.rows, guess))
