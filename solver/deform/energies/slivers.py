"""The sliver term makes a thin triangle move with its neighbours.

A sliver flips as soon as its tip moves by its small height against its base, which the other terms hardly notice. With
K the jump in slope across each edge of a sliver, the term asks for the same as `smoothness` does of the Laplacian:

    K u = certainty K g - flattening K x.
"""

from __future__ import annotations

import numpy as np

from ...geometry import mesh
from ...geometry.fields import times
from ...geometry.vectors import cross, dot, length, smoothstep
from ...matching.correspondence import Correspondence
from ...model.arrays import Floats
from ..squares import Squares

_WEIGHT = 300.0  # This weighs the offset of a sliver's tip. An edge of the skin weighs about 1.
_THIN = 0.15, 0.05  # The term fades in as a triangle's height over its longest side falls through this range.


class Slivers:
    def __init__(self, fit: Correspondence, lids: Floats, weight: float) -> None:
        """`lids` is as for `Smoothness`."""
        proxy = fit.proxy
        # The bands behind a lip are thin and must fold as it parts. Held stiff, they would stand across the opening.
        triangles = proxy.well_shaped[mesh.within(~proxy.inside, proxy.well_shaped)]
        sides = proxy.points[triangles.T] - proxy.points[triangles.T[[1, 2, 0]]]
        thin = smoothstep(*_THIN, length(cross(sides[0], sides[1])) / (dot(sides, sides).max(axis=0) + 1e-30))
        first, second = mesh.hinges(triangles)
        thin = np.maximum(thin[first // 3], thin[second // 3])
        corners = mesh.hinge_corners(triangles, first[thin > 0], second[thin > 0])
        self.squares = Squares(mesh.kinks(proxy.points, corners, 1), weight * _WEIGHT * thin[thin > 0])
        self._kept = fit.certainty[corners].min(axis=1).astype(np.float32)[:, None, None]
        self._lids = lids[corners].mean(axis=1)
        self._at_rest = (self.squares.rows @ proxy.points).astype(np.float32)[..., None]

    def rhs(self, guess: Floats, flattening: Floats) -> Floats:
        """`flattening` is (eyes, keys), from 0 to 1."""
        goal = self._kept * times(self.squares.rows, guess) - (self._lids @ flattening)[:, None] * self._at_rest
        return self.squares.rhs(goal, guess)
