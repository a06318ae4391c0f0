"""Linear limits, such as those on the gap between two lids or lips."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry.fields import along, times
from ...model.arrays import Floats, Ints
from ..active_set import TOLERANCE, Violations


class Limits:
    """`low <= direction . (rows u) <= high`, for each of the `rows` over the nodes, in each pose.

    `directions` is (d, 3), and the limits are (d, rows, poses). An infinite limit does not apply.
    """

    def __init__(self, rows: sparse.csr_matrix, directions: Floats, low: Floats, high: Floats, softness: float) -> None:
        self.softness, self.rows, self._directions, self._low, self._high = softness, rows, directions, low, high
        self.patches: Ints = np.arange(rows.shape[0])

    def _values(self, posed: Floats) -> Floats:
        change = times(self.rows, posed)
        return np.stack([along(direction, change) for direction in self._directions])

    def tolerate(self, free: Floats, fractions: Floats) -> None:
        """Widen the limits to allow the (rows,) fractions of the violations in the (nodes, 3, poses) `free`."""
        values = self._values(free)
        self._low = self._low - fractions[:, None] * np.maximum(self._low - values, 0)
        self._high = self._high + fractions[:, None] * np.maximum(values - self._high, 0)

    def violations(self, posed: Floats) -> Violations:
        values = self._values(posed)
        shortfall = np.clip(values, self._low, self._high) - values
        kinds, rows, poses = found = np.nonzero(np.abs(shortfall) > TOLERANCE)
        directions = np.sign(shortfall[found])[:, None] * self._directions[kinds]
        return Violations(rows, poses, np.abs(shortfall[found]), directions, kinds)
