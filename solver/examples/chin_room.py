"""Keeps the lower teeth and the tongue above the chin in keys that examples have reshaped.

An anime vowel drops the teeth behind a chin that stays still. It shows the jaw only part open, so the whole key drops
them farther than the artist ever did. A still chin has no motion to give up to a contact, so the teeth give way.
The tongue must also stay level with the lower lip, or a key that puts it out would push it through the skin.
"""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import UP
from ..anatomy.jaw import CHIN_REACH
from ..geometry import mesh
from ..geometry.heights import lowest_hits
from ..geometry.vectors import scattered, smoothstep
from ..marks.tracing import MOUTH
from ..model.arrays import Floats

_SAMPLES = 300
_ON_JAW = 0.9  # A point with more than this weight on the jaw is sampled.
# In face sizes.
_COVER = 0.02  # The teeth are lifted to this far above the chin.
_BEHIND_LIP = 0.1, 0.3  # The lining goes from the lip to the jaw over this distance from the lip's edge.
_LEAST_DROP = 0.03  # A point that drops less does not count.


class ChinRoom:
    """`weights` (points,) say how much each point of the head is a hidden part of the jaw."""

    def __init__(self, target: Anatomy) -> None:
        self._head, skin, parts = target.head, target.head.skin, target.parts
        self.weights = np.maximum(parts.mouth.jaw, parts.mouth.of_parts) * ~parts.protruding
        self.weights[skin.vertices] *= smoothstep(*_BEHIND_LIP, skin.depth)
        is_chin = skin.nearest_to(MOUTH) & (skin.side <= 0) & (skin.depth < 2 * CHIN_REACH) & ~skin.inside
        self._chin = skin.vertices[skin.triangles[mesh.within(is_chin, skin.triangles)]]
        self._tongue = parts.mouth.tongue
        self._lip = skin.vertices[skin.mouth.lower[len(skin.mouth.lower) // 2]]
        self._samples = scattered(np.flatnonzero(self.weights > _ON_JAW), self._head.points, _SAMPLES)
        if len(self._samples) and len(self._chin):
            self._samples = self._samples[self._below(self._head.points) < 0]

    def fraction(self, offsets: Floats) -> float:
        """Return how much of the jaw's (points, 3) `offsets` in a pose keeps it inside that pose's skin."""
        drop = -offsets[self._samples, UP]
        if not (drop > _LEAST_DROP).any() or not len(self._chin):
            return 1
        below = self._below(self._head.points + offsets)
        is_out = (below > 0) & (drop > _LEAST_DROP)
        return max(1 - float(((below + _COVER)[is_out] / drop[is_out]).max(initial=0)), 0)

    def tongue_lift(self, change: Floats) -> Floats:
        """Return the (points, 3) offsets that stop a key's (points, 3) `change` sinking the tongue behind the lip."""
        sunk = change[self._lip, UP] - change[:, UP] @ self._tongue / (self._tongue.sum() + 1e-12)
        return np.outer(max(sunk, 0) * self._tongue, np.eye(3)[UP])

    def _below(self, points: Floats) -> Floats:
        """Return how far each sample is under the underside of the chin, or minus infinity where there is none."""
        underside = self._chin[self._head.skin.winding * mesh.area_normals(points, self._chin)[:, UP] < 0]
        lowest = lowest_hits(points[self._samples], points, underside, UP)
        return np.where(np.isfinite(lowest), lowest, -np.inf)
