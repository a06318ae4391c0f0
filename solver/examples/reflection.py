"""Takes motion to the other side of a head, whose two sides need not have the same vertices."""

from __future__ import annotations

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import LEFT
from ..geometry import mesh
from ..geometry.mirror import Mirror
from ..geometry.vectors import scattered, smoothstep
from ..model.arrays import Floats
from ..rig.carrier import SIDES_APART, parted_points

# In face sizes.
_MARGIN = 0.15  # Images are searched for this far around the moving points.
_EXACT = 1e-4  # A vertex this near to a mirrored point is its exact image.
_FADE = 0.12  # A two-sided key blends from one half to the other within this distance of the middle.
_NEAREST, _ROUNDS, _SAMPLES = 4, 4, 300


class Reflection:
    def __init__(self, anatomy: Anatomy) -> None:
        head, parts, skin = anatomy.head, anatomy.parts, anatomy.head.skin
        # The frame's own midplane comes from the marks, which may be uneven on a mesh that is symmetric.
        face = skin.points[skin.depth < 1]
        tree = cKDTree(face, balanced_tree=False)
        self._mirror = Mirror(np.eye(3)[LEFT]).refined(
            face[scattered(np.arange(len(face)), face, _SAMPLES)], tree, _ROUNDS
        )[0]
        self._lateral = self._mirror.distance(head.points)
        sides = SIDES_APART * parts.mouth.jaw.astype(float)  # This keeps the two rows of teeth apart, like the lips.
        sides[skin.vertices] = parted_points(skin)[:, 3]
        self._places = np.c_[head.points, sides, parts.codes]

    def left_weight(self) -> Floats:
        return smoothstep(-_FADE, _FADE, self._lateral).astype(np.float32)

    def leaning(self, offsets: Floats) -> float:
        """Return a positive number if the (points, 3) offsets are mostly on the left."""
        return float(self._lateral @ np.square(offsets).sum(axis=1))

    def of(self, offsets: Floats) -> Floats:
        """Return the mirror image of the head's (points, 3) offsets."""
        images = self._places.copy()
        images[:, :3] = self._mirror.points(images[:, :3])
        moved, result = self._places[offsets.any(axis=1), :3], np.zeros_like(offsets)
        if len(moved):
            inside = (images[:, :3] > moved.min(axis=0) - _MARGIN) & (images[:, :3] < moved.max(axis=0) + _MARGIN)
            rows = np.flatnonzero(inside.all(axis=1))
            apart, near = cKDTree(self._places, balanced_tree=False).query(images[rows], _NEAREST)
            weights = np.where(apart[:, :1] < _EXACT, apart == apart[:, :1], (apart + _EXACT) ** -2.0)
            result[rows] = mesh.row_normalised(mesh.weighted_rows(near, weights, len(offsets))) @ offsets
        return self._mirror.vectors(result).astype(np.float32)
