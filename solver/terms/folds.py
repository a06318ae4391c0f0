"""Finds skin that a key folds over, which shades as a dark spot, and opens it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .. import mesh
from ..arrays import Bools, Floats, Ints, dot, mask_of, unit
from ..marks import MOUTH
from ..pairing import Pairing

_ROUNDS, _GENTLE_ROUNDS, _SWEEPS = 7, 2, 4


class Hinges:
    """The edges between two triangles, and how far each may bend beyond its rest angle."""

    def __init__(self, points: Floats, triangles: Ints, degrees: float) -> None:
        self._points, self.triangles = points.astype(np.float32), triangles
        start, end = mesh.half_edges(triangles)
        code = np.minimum(start, end).astype(np.int64) * len(points) + np.maximum(start, end)
        order = np.argsort(code)
        shared = np.flatnonzero(code[order[1:]] == code[order[:-1]])
        first, second = order[shared], order[shared + 1]
        self.ends = np.stack([start[first], end[first]], axis=1)
        self.faces = np.stack([first // 3, second // 3])
        self._agree = np.where(start[first] == end[second], 1, -1).astype(np.float32)  # a face may be flipped
        self._limit = np.cos(np.minimum(np.arccos(self._flatness(0).clip(-1, 1)) + np.radians(degrees), np.pi)) - 1e-4

    def _flatness(self, motion: Floats | float) -> Floats:
        normals = unit(mesh.area_normals(np.asarray(self._points + motion, np.float32), self.triangles))
        return np.asarray(dot(*normals.take(self.faces, axis=0)) * self._agree)

    def folded(self, motion: Floats) -> Bools:
        return np.asarray(self._flatness(motion) < self._limit)


class Unfolder:
    """Evens out the motion around folds until they open."""

    def __init__(self, pairing: Pairing) -> None:
        proxy = pairing.proxy
        in_view = (
            (~proxy.inside | (proxy.depth < np.where(proxy.skin.insides[MOUTH][proxy.nodes], 0.35, 0.06)))
            & (proxy.depth < 1.5)
            & (pairing.likeness < 0.9)
        )
        self._hinges = Hinges(proxy.points, proxy.faithful[in_view[proxy.faithful].all(axis=1)], 70)
        self._mean, self._points, self._off_rims = proxy.neighbour_mean, proxy.points, proxy.depth > 0

    def open(self, motion: Floats, settle: Callable[[Floats], None]) -> None:
        """`settle` puts lids and lips back where they belong after each round."""
        mean, hinges = self._mean, self._hinges
        loose = np.zeros(len(motion), bool)
        for attempt in range(_ROUNDS):
            folded = hinges.folded(motion)
            if not folded.any():
                return
            corners = mask_of(hinges.triangles[hinges.faces[:, folded]], len(motion))
            loose = corners | (mean @ (corners & loose) > 0)
            if attempt < _GENTLE_ROUNDS:
                nodes = np.flatnonzero(loose)
                rows = mean[nodes]
                for _ in range(_SWEEPS):
                    motion[nodes] += 0.7 * (rows @ motion - motion[nodes])
                settle(motion)
            else:  # even motion has not helped, so the posed skin itself is smoothed
                nodes = np.flatnonzero(loose & self._off_rims)
                rows = mean[nodes]
                motion[nodes] += 0.5 * (rows @ (self._points + motion) - self._points[nodes] - motion[nodes])
