"""Linear limits, such as those on the gap between lids or lips that meet and do not cross."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ...geometry import mesh
from ...geometry.fields import along, times
from ...model.arrays import Floats
from ..active_set import TOLERANCE, Violations

_PATCH = 3  # neighbouring rows


class Limits:
    """`low <= direction . (rows u) <= high`, for each of the `rows` over the nodes, in each pose.

    `directions` is (d, 3), and the limits are (d, rows, poses). An infinite one does not apply.
    """

    def __init__(self, rows: sparse.csr_matrix, directions: Floats, low: Floats, high: Floats, give: float) -> None:
        self.give, self._rows, self._directions, self._low, self._high = give, rows, directions, low, high
        self._nodes, self._weights = mesh.padded_rows(rows)
        self.patches = np.arange(len(directions) * rows.shape[0]) // _PATCH

    def _values(self, posed: Floats) -> Floats:
        change = times(self._rows, posed)
        return np.stack([along(direction, change) for direction in self._directions])

    def excuse(self, free: Floats, shares: Floats) -> None:
        """Let a share of each row's violation in the `free` poses be."""
        values = self._values(free)
        self._low = self._low - shares[:, None] * np.maximum(self._low - values, 0)
        self._high = self._high + shares[:, None] * np.maximum(values - self._high, 0)

    def violations(self, posed: Floats) -> Violations:
        values = self._values(posed)
        shortfall = np.clip(values, self._low, self._high) - values
        direction, row, pose = found = np.nonzero(np.abs(shortfall) > TOLERANCE)
        gradients = (
            self._weights[row, :, None] * (np.sign(shortfall[found])[:, None] * self._directions[direction])[:, None]
        )
        return Violations(
            direction * len(self._nodes) + row, pose, np.abs(shortfall[found]), self._nodes[row], gradients
        )
