"""The sums of keys in which the constraints must hold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry import mesh
from ..model.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Poses:
    weights: Floats  # (keys, poses)
    gives_way: Bools | bool = True  # (keys, poses) whether a key is corrected for that pose's sake.

    @classmethod
    def of(cls, mixes: Floats, *alone: Floats | Bools) -> Poses:
        """Collect the (keys, mixes) `mixes`, and each key alone at each of the (keys,) weights, without repeats."""
        weights = np.hstack([*map(np.diag, alone), mixes]).astype(np.float32)
        distinct = {pose.tobytes(): pose for pose in weights.T[weights.any(axis=0)]}
        return cls(np.ascontiguousarray(np.reshape(list(distinct.values()), (-1, len(weights))).T, np.float32))

    def __len__(self) -> int:
        return int(self.weights.shape[1])

    @cached_property
    def is_mix(self) -> Bools:
        return np.asarray(np.count_nonzero(self.weights, axis=0) > 1)

    @cached_property
    def is_whole_key(self) -> Bools:
        return np.asarray(~self.is_mix & (self.weights.max(axis=0) == 1))

    @cached_property
    def groups(self) -> Ints:
        """(poses,) labels of the groups of poses that are connected through shared keys."""
        keys, poses = np.nonzero(self.weights)
        return mesh.components(keys + len(self), poses, len(self) + len(self.weights))[: len(self)]
