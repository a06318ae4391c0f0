"""Outlines as a mark file holds them, and their placement on a head. Each `head` is its (n, 3) world positions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...solver.model.arrays import Floats

_MOST_MISFIT = 0.02  # Two heads count as the same if their bounds differ by this fraction of the longest side.


@dataclass(frozen=True, eq=False)
class SavedOutlines:
    """Each outline's (k, 3) `points` in the world, with Z up, and the (2, 3) `bounds` of their head.

    The bounds carry the outlines to a copy that was moved, scaled or remeshed. Without bounds they stay in place.
    """

    points: Mapping[str, Floats]
    bounds: Floats | None = None

    @classmethod
    def on(cls, head: Floats, points: Mapping[str, Floats]) -> SavedOutlines:
        return cls(points, _bounds(head))

    def misfit(self, head: Floats) -> float:
        """Return how much a head's proportions differ from those of the saved bounds."""
        if self.bounds is None:
            return _MOST_MISFIT
        own, other = (np.ptp(points, axis=0) / (np.ptp(points, axis=0).max() or 1) for points in (self.bounds, head))
        return float(np.abs(own - other).max())

    def fits(self, head: Floats) -> bool:
        return self.misfit(head) <= _MOST_MISFIT

    def placed_on(self, head: Floats) -> dict[str, Floats]:
        if self.bounds is None:
            return dict(self.points)
        box = _bounds(head)
        scale = np.ptp(box, axis=0).max() / np.ptp(self.bounds, axis=0).max()
        return {
            name: (points - self.bounds.mean(axis=0)) * scale + box.mean(axis=0) for name, points in self.points.items()
        }


def _bounds(points: Floats) -> Floats:
    return np.array([points.min(axis=0), points.max(axis=0)], float)
