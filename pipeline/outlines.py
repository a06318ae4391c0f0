"""Outlines apart from their head, as a mark file holds them, and how they fit one again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..solver.model.arrays import Floats

_MOST_MISFIT = 0.02  # between the proportions of two heads that count as the same


@dataclass(frozen=True, eq=False)
class SavedOutlines:
    """`points` are in the world, with Z up. `bounds` are the (2, 3) corners of the box round their head there.

    The box carries them to a copy that was moved, scaled or remeshed. Without one they are taken as they are.
    """

    points: Mapping[str, Floats]
    bounds: Floats | None = None

    @classmethod
    def on(cls, head: Floats, points: Mapping[str, Floats]) -> SavedOutlines:
        return cls(points, _bounds(head))

    def misfit(self, head: Floats) -> float:
        """How unlike their own the proportions of a head with these vertices are."""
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
