"""Makes left and right keys exact mirror images on symmetric faces, whose triangles and proxy are not symmetric."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import LEFT, UP
from ..anatomy.skin import Skin
from ..anatomy.surface import rim_coordinates
from ..geometry.fields import product
from ..geometry.mirror import Mirror
from ..geometry.vectors import evenly, length
from ..model.arrays import Floats, Ints
from .correspondence import Correspondence

_TOLERANCE = 4e-3  # In face sizes, about 0.25 mm.
_MOST_UNPAIRED = 0.03  # This fraction of the vertices may lack a mirror image, as where a modeller edited one side.
_SKEW = np.array([1.0, 0.73, 0.41, 0, 0])  # Points are sorted along this direction, on which few of them tie.
# Two keys are mirror images if they differ by less than this fraction of their size, which allows for rounding.
_SAME_KEY = 3e-3
_MIDPLANE = Mirror(np.eye(3, dtype=np.float32)[LEFT])
REFLECTION = _MIDPLANE.vectors(np.ones(3, np.float32))


class Symmetry:
    """`target` has the mirror image of each vertex of the target's skin. It is -1 for the `unpaired` vertices."""

    def __init__(self, source: Anatomy, images: Ints, target: Ints) -> None:
        """`images` is the same as `target`, for the source's skin."""
        self.target, self.unpaired, head = target, np.flatnonzero(target < 0), source.head
        # Random projections preserve distances. They use every vertex, so a small key cannot fall between samples.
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
        """Return (2, k) short hashes of a key's (n, 3) offsets and of their reflection, which preserve distances."""
        own, across = (product(self._projections, offsets) @ self._inward).reshape(2, -1, 3)
        return np.array([own.ravel(), (across * REFLECTION).ravel()])


def mirror_images(signatures: Mapping[str, Floats]) -> dict[str, str]:
    """Map each key whose reflection is also a key to that key. A symmetric key maps to itself."""
    names, (own, reflected) = list(signatures), np.array(list(signatures.values())).transpose(1, 0, 2)
    tolerance = _SAME_KEY * length(own)
    apart, image = cKDTree(own).query(reflected)
    image = np.where(length(own - reflected) < tolerance, np.arange(len(names)), image)
    return {names[key]: names[image[key]] for key in np.flatnonzero(apart < tolerance)}


def mirror_mean(motion: Floats, across: Floats, unpaired: Ints) -> Floats:
    """Average the (k, 3, ...) `motion` with the reflection of the motion `across` the face from each point."""
    mean = motion + across
    mean[:, LEFT] = motion[:, LEFT] - across[:, LEFT]
    mean /= 2
    mean[unpaired] = motion[unpaired]
    return np.asarray(mean)


def _images(skin: Skin) -> Ints | None:
    """Return each vertex's mirror image or -1. Return None if many vertices lack one, or any on a rim does."""
    # Testing a few vertices first saves the search on a mesh that is only symmetric in shape or at its marks.
    some = np.r_[evenly(skin.rims, 3), evenly(np.flatnonzero(skin.depth < 1), 5)]
    for point, area in zip(_MIDPLANE.points(skin.points[some]), skin.areas[some], strict=True):
        near = skin.points[np.abs(skin.points[:, UP] - point[UP]) < _TOLERANCE]
        if length(near - point).min() > min(_TOLERANCE, np.sqrt(area) / 5):
            return None
    places = np.hstack([skin.points, 0.005 * rim_coordinates(skin)])  # The extra columns tell touching lips apart.
    across = np.hstack([_MIDPLANE.points(skin.points), places[:, 3:]])
    # Exact images lie next to each other along any line, so a sort finds nearly all without a search.
    along, wanted = places @ _SKEW, across @ _SKEW
    order = np.argsort(along)
    images = order[np.searchsorted(along[order], wanted - 2e-6).clip(max=len(order) - 1)]
    apart = length(places[images] - across)
    if len(rest := np.flatnonzero(apart > 1e-4)):
        tree = cKDTree(places, balanced_tree=False, compact_nodes=False)
        apart[rest], images[rest] = tree.query(across[rest], eps=1, distance_upper_bound=2 * _TOLERANCE)
    lacking = apart > _TOLERANCE
    return np.where(lacking, -1, images) if lacking.mean() < _MOST_UNPAIRED and not lacking[skin.rims].any() else None
