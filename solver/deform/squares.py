"""The form that the energies share."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..geometry.fields import times
from ..model.arrays import Floats


class Squares:
    """The sum over rows i of `weights[i] |rows[i] u - t[i]|^2`, for the motion u of the nodes."""

    def __init__(self, rows: sparse.spmatrix, weights: Floats) -> None:
        self.rows = sparse.csr_matrix(rows, dtype=np.float32)
        self._pull = sparse.csr_matrix(self.rows.T @ sparse.diags(weights), dtype=np.float32)
        self.hessian = self._pull @ self.rows

    def rhs(self, goal: Floats, guess: Floats) -> Floats:
        """Its share of the right-hand side for the correction to a `guess`, where t is `goal`."""
        return times(self._pull, goal - times(self.rows, guess))
