"""A quick test of whether the mouth's contents come near the outer skin. It saves rendering most poses."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.frame import FORWARD
from ..geometry.vectors import length, mask_of
from ..model.arrays import Bools, Floats, Ints
from .stage import Stage

# In face sizes.
_THROAT_DEPTH = 0.7  # The throat is this far behind the lips' corners.
_SKIN_SPACING, _CONTENTS_SPACING = 0.06, 0.07
_SKIN_REACH = 0.5  # Skin is sampled up to this far beyond the farthest of the contents.
_LEAST_REACH = 1  # The contents count as reaching at least this far from the throat.
_BEHIND_THROAT = 0.3  # Skin that is farther behind the throat than this is not sampled.
_INNER_LIP = 0.1  # Lining this near the lips' edge is meant to be seen.
_CLOSE, _CLOSER = 0.015, 0.015


class PokeThroughFilter:
    """Seen from the throat, samples of the mouth's contents must be nearer than the skin in their direction."""

    def __init__(self, stage: Stage, contents: Bools) -> None:
        skin = stage.head.skin
        self._points = stage.points - (np.eye(3)[FORWARD] * -_THROAT_DEPTH).astype(np.float32)
        inner = stage.points_of(contents)
        inner = inner[~mask_of(skin.vertices[skin.depth < _INNER_LIP], len(stage.points))[inner]]
        # The outermost point of each cell is the first to come through.
        inner = inner[np.argsort(-length(self._points[inner]))]
        self._inner = inner[_spaced(self._points[inner], _CONTENTS_SPACING)]
        reach = max(length(self._points[self._inner]).max(initial=0), _LEAST_REACH) + _SKIN_REACH
        outer = stage.triangles[stage.is_outer & (length(self._points[stage.triangles[:, 0]]) < reach)]
        # The skin is sampled inside its triangles and on their edges, since a game head has few vertices.
        mixes = np.vstack([outer, *(outer[:, side] for side in ([0, 0, 1], [1, 1, 2], [2, 2, 0]))])
        places = self._points[mixes].mean(axis=1)
        ahead = places[:, FORWARD] > -_BEHIND_THROAT
        self._outer = mixes[ahead][_spaced(places[ahead], _SKIN_SPACING)].T
        self._at_rest = self._heights(np.zeros_like(self._points))

    def _heights(self, motion: Floats) -> Floats:
        """Return how far each sample is outside the skin under the (points, 3) `motion`."""
        inner = self._points[self._inner] + motion[self._inner]
        outer = (self._points.take(self._outer, axis=0) + motion.take(self._outer, axis=0)).sum(axis=0) / 3
        radii, reach = length(outer) + 1e-9, length(inner) + 1e-9
        tree = cKDTree(outer / radii[:, None], balanced_tree=False, compact_nodes=False)
        nearest = tree.query(inner / reach[:, None], 2)[1]
        return np.asarray(reach - np.r_[radii, 0][nearest].min(axis=1))

    def suspects(self, motion: Floats) -> Floats:
        """Return the (k, 3) places, relative to the throat, where the contents may be coming through."""
        heights = self._heights(motion)
        close = self._inner[(heights > -_CLOSE) & (heights > self._at_rest + _CLOSER)]
        return np.asarray(self._points[close] + motion[close])


def _spaced(points: Floats, spacing: float) -> Ints:
    """Return the index of the first of the (k, 3) points in each cell of a grid."""
    cells = np.floor(points / spacing).astype(np.int64) @ (1, 1 << 20, 1 << 40)
    return np.unique(cells, return_index=True)[1]
