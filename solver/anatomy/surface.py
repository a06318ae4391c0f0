"""Matches points to nearby points on the source's skin, without crossing from one lip or lid to the other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..geometry.vectors import cross, dot, length
from ..marks.tracing import MOUTH
from ..model.arrays import Floats, Ints
from .skin import Skin

_CANDIDATES = 4
_SEARCH_SLACK = 0.5  # a candidate may be this fraction farther than the nearest
# In face sizes.
_SIDES_APART = 0.15  # extra search distance between an upper and a lower lip or lid, so that neither matches the other
_SIDES_FADE = 0.6, 0.2  # it decays over these distances from the rim, inside and outside the opening
_RIM_REACH = 0.3  # distance from a rim is a search coordinate up to this value
_FREE_MISMATCH = 0.1  # rim coordinates may differ by this much at no cost
_LID_WEIGHT = 0.7  # the weight of that coordinate outside an eye, where lids differ in length from face to face


@dataclass(frozen=True, eq=False)
class Matches:
    """Points on the source's skin, as the (k, 3) corners of their triangles and (k, 3) barycentric weights."""

    corners: Ints
    weights: Floats

    def sample(self, values: Floats) -> Floats:
        """Interpolate (n, ...) vertex `values` to the (k, ...) points."""
        return np.asarray(np.einsum("kj,kj...->k...", self.weights, values.take(self.corners, axis=0)))


def rim_coordinates(skin: Skin) -> Floats:
    """Return (n, 2) extra search coordinates that part upper from lower, inside from outside, and brow from lid."""
    near = np.exp(-skin.depth / np.where(skin.inside, *_SIDES_FADE))
    from_rim = np.minimum(skin.depth, _RIM_REACH)
    inward = from_rim * skin.inside + _LID_WEIGHT * (_RIM_REACH - from_rim * ~skin.inside) * ~skin.nearest_to(MOUTH)
    return np.stack([_SIDES_APART * skin.side * near, inward], axis=1)


class SkinSearch:
    """An approximate search of a skin in five dimensions: position and `rim_coordinates`."""

    def __init__(self, skin: Skin) -> None:
        self._triangles = skin.triangles
        places = np.hstack([skin.points, rim_coordinates(skin)])
        a, b, c = places.take(skin.triangles.T, axis=0)
        self._tree = cKDTree((a + b + c) / 3, balanced_tree=False)
        self._corners = skin.points.astype(np.float32).take(skin.triangles, axis=0)
        self._rim_coordinates = ((a + b + c)[:, 3:] / 3).astype(np.float32)
        self._slopes = slopes(self._corners)

    def nearest(self, points: Floats, their_rim_coordinates: Floats, candidates: int = _CANDIDATES) -> Matches:
        ranks = range(1, min(candidates, self._tree.n) + 1)
        near = self._tree.query(np.hstack([points, their_rim_coordinates]), list(ranks), eps=_SEARCH_SLACK)[1]
        corners = self._corners.take(near, axis=0)
        reach = points.astype(np.float32)[:, None] - corners[:, :, 0]
        weights = np.einsum("kcji,kci->kcj", self._slopes.take(near, axis=0), reach)
        weights[..., 0] += 1
        np.maximum(weights, 0, out=weights)
        weights /= (weights @ np.ones(3, np.float32))[..., None] + 1e-30
        miss = length(np.einsum("kcj,kcji->kci", weights, corners) - points[:, None])
        mismatch = length(self._rim_coordinates.take(near, axis=0) - their_rim_coordinates[:, None])
        miss += np.maximum(mismatch - _FREE_MISMATCH, 0)
        best = np.arange(len(points)), miss.argmin(axis=1)
        return Matches(self._triangles[near[best]], weights[best])


def slopes(corners: Floats) -> Floats:
    """Return the (m, 3, 3) gradients of the barycentric weights of (m, 3, 3) triangles, or zero with no area."""
    a, b, c = corners[:, 0], corners[:, 1], corners[:, 2]
    normal = cross(b - a, c - a)
    sides = [c - b, a - c, b - a]
    normal /= (dot(normal, normal) + 1e-6 * sum(dot(side, side) for side in sides) ** 2 + 1e-30)[:, None]
    return np.stack([cross(normal, side) for side in sides], axis=1)
