"""Some of the source's keys, read together."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..anatomy.head import Head
from ..anatomy.surface import Matches
from ..geometry import mesh
from ..geometry.fields import product
from ..geometry.vectors import mask_of
from ..model.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class SourceKeys:
    """`offsets` has each key's (n, 3) offsets, in the source's own space."""

    head: Head
    offsets: Sequence[Floats]

    def only(self, keys: Sequence[int]) -> SourceKeys:
        return SourceKeys(self.head, [self.offsets[key] for key in keys])

    def on_skin(self, vertices: Ints) -> Floats:
        """Return the (vertices, 3, keys) motion of some vertices of the skin, in face space."""
        rows = self.head.originals[self.head.skin.vertices[vertices]]
        taken = np.empty((len(self.offsets), len(rows), 3), np.float32)
        for offsets, out in zip(self.offsets, taken, strict=True):
            offsets.take(rows, axis=0, out=out, mode="clip")
        turned = product(taken.reshape(-1, 3), self.head.frame.inward).reshape(taken.shape)
        return np.ascontiguousarray(turned.transpose(1, 2, 0))


def sampler(matches: Matches, count: int) -> tuple[Ints, sparse.csr_matrix]:
    """Return which of `count` vertices the matches use, and the (matches, used) matrix that interpolates them."""
    used = mask_of(matches.corners.ravel(), count)
    columns = (np.cumsum(used, dtype=np.int32) - 1)[matches.corners]
    return np.flatnonzero(used), mesh.weighted_rows(columns, matches.weights.astype(np.float32), int(used.sum()))
