"""A face's keys as motion of its head, alone and in mixes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import cache

import numpy as np

from ..anatomy.head import Head
from ..geometry.vectors import put_rows
from ..model.arrays import Floats, Ints
from ..model.result import Motion
from .faults import Fault
from .mixes import BLINKS, Mix
from .poses import Metric, Pose

_SHUT = 0.99  # From this weight of a blink, the eye should be hidden.
_IN_THE_MIX = 0.2  # From this weight, a key's own fault explains the same fault in a mix.


class Rig:
    """`arkit` maps ARKit's names to the rig's own, and `meanings` maps them back. `faults` are those found so far."""

    def __init__(self, head: Head, read: Callable[[str], Motion], arkit: Mapping[str, str]) -> None:
        self.key, self._arkit, self._head = cache(read), arkit, head
        self.meanings = {own: meaning for meaning, own in arkit.items()}
        self.faults: dict[str, set[Fault]] = {}
        self._point_of = np.full(head.originals.max() + 2, -1)  # The last entry is for all later vertices.
        self._point_of[head.originals] = np.arange(len(head.points))
        self._on_head: dict[str, tuple[Ints, Floats]] = {}

    def own(self, weights: Mapping[str, float]) -> dict[str, float]:
        """Rename weights of ARKit keys to the rig's own names, and drop the keys that it lacks."""
        return {self._arkit[name]: float(weight) for name, weight in weights.items() if name in self._arkit}

    def motion(self, weights: Mapping[str, float]) -> Floats:
        """Return the (points, 3) weighted sum of the keys, as a game engine computes it."""
        total = np.zeros((len(self._head.points), 3), np.float32)
        for name, weight in weights.items():
            if name not in self._on_head:
                key, inward = self.key(name), self._head.frame.inward.astype(np.float32)
                points = self._point_of.take(key.vertices, mode="clip")
                self._on_head[name] = points[points >= 0], key.offsets.compress(points >= 0, axis=0) @ inward
            points, offsets = self._on_head[name]
            put_rows(total, points, total.take(points, axis=0) + weight * offsets)
        return total

    def pose(self, mix: Mix) -> Pose | None:
        """Return the mix as a pose, or None if the rig lacks the keys for what is expected of it."""
        weights = self.own(mix.weights)
        if len(weights) < (len(mix.weights) if mix.seals or mix.looks_aside else 1):
            return None
        shuts = tuple(side for side, blink in BLINKS.items() if weights.get(self._arkit.get(blink, ""), 0) >= _SHUT)
        brows = max(mix.weights.get(name, 0) for name in ("browInnerUp", "browOuterUpLeft", "browOuterUpRight"))
        return Pose(self.motion(weights), shuts, brows, seals=mix.seals, looks_aside=mix.looks_aside)

    def unexplained(self, findings: Iterable[Metric], weights: Mapping[str, float]) -> list[Metric]:
        """Return the faults of a mix that none of its keys has alone."""
        strong = [name for name, weight in weights.items() if weight >= _IN_THE_MIX]
        known = {fault for name in strong for fault in self.faults.get(name, ())}
        return [found for found in findings if found.severity > 1 and found.fault not in known]
