"""Mirror-image keys for symmetric faces, though their triangles and the proxy are not symmetric."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import LEFT, UP
from ..anatomy.skin import Skin
from ..anatomy.surface import rim_coordinates
from ..geometry.fields import product
from ..geometry.vectors import evenly, length
from ..model.arrays import Floats, Ints
from .correspondence import Correspondence

_TOLERANCE = 4e-3  # in face sizes, a quarter of a millimetre
_STRAYS = 0.03  # the share of the vertices that a modeller may have moved or added on one side
_SKEW = np.array([1.0, 0.73, 0.41, 0, 0])
# Two keys are mirror images if they differ by less than this share of their size, as rounding makes them.
_SAME_KEY = 3e-3
REFLECTION = np.array([-1, 1, 1], np.float32)


class Symmetry:
    """`target` is the mirror image of each vertex of the target's skin, or -1 for one that keeps its own motion."""

    def __init__(self, source: Anatomy, images: Ints, target: Ints) -> None:
        """`images` are those of the source's skin."""
        self.target, self.strays, head = target, np.flatnonzero(target < 0), source.head
        # Random projections keep distances, and heed every vertex, so that no small key slips between samples.
        own = np.random.default_rng(0).standard_normal((2, len(images)), np.float32)
        self._projections = np.zeros((4, source.count), np.float32)
        self._projections[:, head.originals[head.skin.vertices]] = np.vstack([own, own[:, images]])
        self._projections[:, head.originals[head.skin.vertices[images < 0]]] = 0
        self._inward = head.frame.inward

    @classmethod
    def of(cls, source: Anatomy, fit: Correspondence) -> Symmetry | None:
        if len(fit.sides) < 2 or (target := _images(fit.proxy.skin)) is None or (images := _images(fit.source)) is None:
            return None
        return cls(source, images, target)

    def signature(self, offsets: Floats) -> Floats:
        """(2, k): a few figures that stand for a key of the source, and those of its reflection."""
        own, across = (product(self._projections, offsets) @ self._inward).reshape(2, -1, 3)
        return np.array([own.ravel(), (across * REFLECTION).ravel()])


def mirror_images(signatures: Mapping[str, Floats]) -> dict[str, str]:
    """Each key whose reflection is a key too, and that key. A symmetric key is its own."""
    names, (own, reflected) = list(signatures), np.array(list(signatures.values())).transpose(1, 0, 2)
    tolerance = _SAME_KEY * length(own)
    apart, image = cKDTree(own).query(reflected)
    image = np.where(length(own - reflected) < tolerance, np.arange(len(names)), image)
    return {names[key]: names[image[key]] for key in np.flatnonzero(apart < tolerance)}


def mirror_mean(motion: Floats, across: Floats, strays: Ints) -> Floats:
    """The mean of a key or a field, and the reflection of the motion `across` from it. The proxy is not symmetric."""
    mean = motion + across
    mean[:, LEFT] = motion[:, LEFT] - across[:, LEFT]
    mean /= 2
    mean[strays] = motion[strays]
    return np.asarray(mean)


def _mirrored(vectors: Floats, rows: Ints) -> Floats:
    """Those rows of `vectors`, with left and right exchanged."""
    chosen = vectors.take(rows, axis=0)
    chosen[:, LEFT] *= -1
    return chosen


def _images(skin: Skin) -> Ints | None:
    """None unless every vertex has one, but for a few that are on no rim, which get -1."""
    # A few vertices spare the search on a mesh that is only symmetric in shape, or at its marks.
    some = np.r_[evenly(skin.rims, 3), evenly(np.flatnonzero(skin.depth < 1), 5)]
    for point, area in zip(_mirrored(skin.points, some), skin.areas[some], strict=True):
        near = skin.points[np.abs(skin.points[:, UP] - point[UP]) < _TOLERANCE]
        if length(near - point).min() > min(_TOLERANCE, np.sqrt(area) / 5):
            return None
    places = np.hstack([skin.points, 0.005 * rim_coordinates(skin)])  # lips that touch are told apart
    across = _mirrored(places, np.arange(len(places)))
    # Exact images lie next to each other along any line, so a sort finds nearly all without a search.
    along, wanted = places @ _SKEW, across @ _SKEW
    order = np.argsort(along)
    images = order[np.searchsorted(along[order], wanted - 2e-6).clip(max=len(order) - 1)]
    apart = length(places[images] - across)
    if len(rest := np.flatnonzero(apart > 1e-4)):
        tree = cKDTree(places, balanced_tree=False, compact_nodes=False)
        apart[rest], images[rest] = tree.query(across[rest], eps=1, distance_upper_bound=2 * _TOLERANCE)
    lacking = apart > _TOLERANCE
    return np.where(lacking, -1, images) if lacking.mean() < _STRAYS and not lacking[skin.rims].any() else None
