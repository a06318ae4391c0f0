"""Keeps skin outside what is hard: lids outside the eyeball, lips and cheeks outside the teeth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .. import mesh
from ..arrays import Floats, Ints, length, smoothstep, unit
from ..proxy import Proxy
from ..raster import depth_image

_PIXELS = 48


class Obstacle:
    """A surface of any shape, as its distance from a centre behind it in each direction."""

    def __init__(self, points: Floats, triangles: Ints, centre: Floats, axes: Floats) -> None:
        self.centre, self._axes = centre, axes
        chart = self._chart(points)
        triangles = triangles[(np.abs(chart[:, :2]).max(axis=1) < 2.0)[triangles].all(axis=1)]
        used = chart[triangles.ravel(), :2] if len(triangles) else np.zeros((1, 2))
        self._step = (np.ptp(used, axis=0) + 1e-6) / (_PIXELS - 5)
        self._low = used.min(axis=0) - 2 * self._step
        chart[:, :2] = (chart[:, :2] - self._low) / self._step
        self._radii = np.maximum(depth_image(chart, triangles, _PIXELS), 0).ravel()

    def _chart(self, points: Floats) -> Floats:
        """Azimuth, elevation and distance."""
        x, y, z = self._axes @ (points - self.centre).T
        flat = np.hypot(x, z)
        return np.stack([np.arctan2(x, z), np.arctan2(y, flat), np.hypot(flat, y)], axis=1)

    def clearance(self, points: Floats) -> Floats:
        """How far outside the surface each point is."""
        chart = self._chart(points)
        place = np.clip((chart[:, :2] - self._low) / self._step, 0, _PIXELS - 1.001)
        whole = place.astype(int)
        (s, t), pixel, radii = (place - whole).T, whole[:, 0] * _PIXELS + whole[:, 1], self._radii
        near = radii[pixel] * (1 - t) + radii[pixel + 1] * t
        far = radii[pixel + _PIXELS] * (1 - t) + radii[pixel + _PIXELS + 1] * t
        return np.asarray(chart[:, 2] - near * (1 - s) - far * s)


class Guard:
    """Lifts some nodes off an obstacle, testing the middles of their edges too."""

    def __init__(self, proxy: Proxy, nodes: Ints, obstacle: Obstacle, thickness: float) -> None:
        self.nodes, self.obstacle, self._thickness = nodes, obstacle, thickness
        weights = proxy.weights[nodes][:, nodes]
        self._mean = mesh.row_normalised(proxy.weights)[nodes][:, nodes]
        edges = sparse.triu(weights, 1).tocoo()
        own = np.arange(len(nodes))
        self._ends = np.r_[own, edges.row], np.r_[own, edges.col]
        self._points = proxy.points[nodes]
        self._samples = self._at_samples(self._points)
        self._at_rest = np.minimum(obstacle.clearance(self._samples), thickness)

    def _at_samples(self, values: Floats) -> Floats:
        return np.asarray((values.take(self._ends[0], axis=0) + values.take(self._ends[1], axis=0)) / 2)

    def lift(self, motion: Floats, stages: Sequence[float] = (1.0,)) -> Floats:
        """How far outward each node must go, smoothly, given its (nodes, 3) motion against the obstacle.

        Keys blend in straight lines, so a lid that only clears the eye at each end cuts through it
        at the `stages` between.
        """
        moves = self._at_samples(motion)
        travel = length(moves)
        moving = np.flatnonzero(travel > 0.1 * self._thickness)
        lifts = np.zeros(len(self.nodes))
        moves, travel, at_rest, samples = moves[moving], travel[moving], self._at_rest[moving], self._samples[moving]
        needed = np.zeros(len(moving))
        for stage in stages:
            # Skin that lies in the obstacle at rest may stay so, until it moves far.
            wanted = at_rest + (self._thickness - at_rest) * smoothstep(0, 8 * self._thickness, stage * travel)
            needed = np.maximum(needed, (wanted - self.obstacle.clearance(samples + stage * moves)) / stage)
        needed = np.minimum(needed, travel)
        if needed.any():
            for ends in self._ends:
                np.maximum.at(lifts, ends[moving[needed > 0]], needed[needed > 0])
            least = lifts
            for _ in range(8):
                lifts = np.maximum(least, self._mean @ lifts)
            lifts = np.maximum(least, (lifts + self._mean @ lifts) / 2)
        return lifts

    def outward(self, motion: Floats) -> Floats:
        return unit(self._points + motion - self.obstacle.centre)
