"""Keeps skin outside what is hard: lids outside the eyeball, lips and cheeks outside the teeth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..geometry.obstacle import Obstacle
from ..geometry.rigid import Rigid
from ..geometry.vectors import dot, length, smoothstep, unit
from ..matching.proxy import Proxy
from ..model.arrays import Floats, Ints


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
