"""Mirror-image keys for symmetric faces, though their triangles and the proxy are not symmetric."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.frame import LEFT
from ..anatomy.skin import Skin
from ..anatomy.surface import bearings
from ..geometry.vectors import evenly, length
from ..model.arrays import Floats, Ints
from .pairing import Pairing

_TOLERANCE = 2e-3  # in face sizes
_SKEW = np.array([1.0, 0.73, 0.41, 0, 0])


@dataclass(frozen=True, eq=False)
class Symmetry:
    """For each skin vertex of the two faces, its mirror image."""

    source: Ints
    target: Ints
    witnesses: Ints  # some of the source's skin on its left

    @classmethod
    def of(cls, pairing: Pairing) -> Symmetry | None:
        theirs, ours = pairing.source.head.skin, pairing.target.head.skin
        if len(pairing.sides) < 2 or (target := _images(ours)) is None or (source := _images(theirs)) is None:
            return None
        return cls(source, target, evenly(np.flatnonzero(theirs.points[:, LEFT] > _TOLERANCE), 600))

    def handedness(self, motion: Floats) -> int:
        """0 for a symmetric key of the source's skin; else 1 or -1, and the opposite for its mirror image."""
        left, right = motion.take(self.witnesses, axis=0), mirrored(motion, self.source[self.witnesses])
        if np.linalg.norm(left - right) <= 0.01 * np.linalg.norm(left):
            return 0
        # Keys such as a jaw's shift sideways move both halves about as far.
        return 1 if (length(left) - length(right) + 0.3 * (left - right)[:, LEFT]).sum() > 0 else -1


def mirrored(vectors: Floats, rows: Ints) -> Floats:
    """Those rows of `vectors`, with left and right exchanged."""
    chosen = vectors.take(rows, axis=0)
    chosen[:, LEFT] *= -1
    return chosen


def _images(skin: Skin) -> Ints | None:
    """None unless every vertex has one, but for a few far from the face, which take the nearest."""
    some = mirrored(skin.points, evenly(skin.rims, 4))
    if any(length(skin.points - point).min() > _TOLERANCE for point in some):
        return None
    places = np.hstack([skin.points, 0.005 * bearings(skin)])  # lips that touch are told apart
    across = mirrored(places, np.arange(len(places)))
    # Exact images lie next to each other along any line, so a sort finds nearly all without a search.
    along, wanted = places @ _SKEW, across @ _SKEW
    order = np.argsort(along)
    images = order[np.searchsorted(along[order], wanted - 2e-6).clip(max=len(order) - 1)]
    apart = length(places[images] - across)
    if len(rest := np.flatnonzero(apart > 1e-4)):
        tree = cKDTree(places, balanced_tree=False, compact_nodes=False)
        apart[rest], images[rest] = tree.query(across[rest], eps=1)
    lacking = apart > _TOLERANCE
    return np.asarray(images) if lacking.mean() < 0.01 and (skin.depth[lacking] > 1.5).all() else None
