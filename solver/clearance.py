"""Keeps skin outside what is hard: lids outside the eyeball, lips and cheeks outside the teeth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from .arrays import Floats, Ints, dot, length, smoothstep, unit
from .proxy import Proxy
from .raster import depth_image
from .rigid import Rigid

_PIXELS = 48


class Obstacle:
    """A surface of any shape, as its distance from a centre behind it in each direction.

    `axes` are rows across, up and out. A shorter row squashes a long surface round. `blunting`
    widens sharp tips by that many pixels, so that they cannot slip between the points tested.
    """

    def __init__(self, points: Floats, triangles: Ints, centre: Floats, axes: Floats, blunting: int = 0) -> None:
        self.centre, self.axes = centre, axes
        chart = self._chart(points)
        triangles = triangles[(np.abs(chart[:, :2]).max(axis=1) < 2.0)[triangles].all(axis=1)]
        used = chart[triangles.ravel(), :2] if len(triangles) else np.zeros((1, 2))
        self._step = (np.ptp(used, axis=0) + 1e-6) / (_PIXELS - 9)
        self._low = used.min(axis=0) - 4 * self._step
        chart[:, :2] = (chart[:, :2] - self._low) / self._step
        radii = np.maximum(depth_image(chart, triangles, _PIXELS), 0)
        for axis in (0, 1) * blunting:
            radii = np.maximum(radii, np.maximum(np.roll(radii, 1, axis), np.roll(radii, -1, axis)))
        self._radii = radii.ravel()

    def _chart(self, points: Floats) -> Floats:
        """Azimuth, elevation and distance."""
        x, y, z = (self.axes @ (points - self.centre).T).astype(np.float32)
        flat = x * x + z * z
        return np.array([np.arctan2(x, z), np.arctan2(y, np.sqrt(flat)), np.sqrt(flat + y * y)]).T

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
        self._mean = proxy.neighbour_mean[nodes][:, nodes]
        edges = sparse.triu(self._mean, 1).tocoo()
        own = np.arange(len(nodes))
        self._ends = np.concatenate([own, edges.row]), np.concatenate([own, edges.col])
        self.points = proxy.points[nodes]
        self._samples = self._at_samples(self.points)
        self._at_rest = obstacle.clearance(self._samples)
        # Skin cannot reach the obstacle on a much shorter way than the one straight to it.
        self._free_travel = np.clip(0.4 * self._at_rest, 0.2 * thickness, 0.06)

    def _at_samples(self, values: Floats) -> Floats:
        return np.asarray((values.take(self._ends[0], axis=0) + values.take(self._ends[1], axis=0)) / 2)

    def needs(self, moves: Floats, bone: Rigid | None, stages: Sequence[float], digs_out: bool) -> Floats:
        """How far outward each node must go, after its `moves`, from an obstacle that rides a `bone`.

        Keys blend in straight lines, so a lid that only clears the eye at each end cuts through it
        at the `stages` between. Skin that is in the obstacle at rest stays so, unless it `digs_out`.
        """
        needs = np.zeros(len(self.nodes))
        if bone is None and np.abs(moves).max(initial=0) < 0.2 * self._thickness:
            return needs
        moves = self._at_samples(bone.undo(self.points + moves) - self.points if bone else moves)
        travel, thickness = length(moves), self._thickness
        moving = np.flatnonzero(travel > self._free_travel)
        moves, travel, at_rest, samples = (
            values.take(moving, axis=0) for values in (moves, travel, self._at_rest, self._samples)
        )
        needed = np.zeros(len(moving))
        for stage in stages if len(moving) else ():
            if digs_out:
                least = np.minimum(at_rest, thickness)
                least += (thickness - least) * smoothstep(0, 8 * thickness, stage * travel)
            else:  # a key may use half the room that there is, since a second key may be added to it
                least = np.minimum(np.minimum(at_rest, at_rest / 2), thickness)
            needed = np.maximum(needed, (least - self.obstacle.clearance(samples + stage * moves)) / stage)
        if len(short := np.flatnonzero(needed)):
            for ends in self._ends:
                np.maximum.at(needs, ends[moving[short]], np.minimum(needed, travel)[short])
        return needs

    def smoothed(self, needs: Floats) -> Floats:
        """Lifts that meet `needs` without spikes or ridges."""
        lifts = needs
        for _ in range(6):
            lifts = np.maximum(needs, self._mean @ lifts)
        for _ in range(2):
            lifts = (lifts + self._mean @ lifts) / 2
        return np.asarray(1.1 * lifts)

    def outward(self, moves: Floats, bone: Rigid | None = None) -> Floats:
        """The shortest step that raises each node's clearance by one."""
        centre, axes = self.obstacle.centre, self.obstacle.axes
        slope = unit((self.points + moves - centre - (bone.offsets(centre) if bone else 0)) @ axes.T) @ axes
        return np.asarray(slope / dot(slope, slope)[:, None])
