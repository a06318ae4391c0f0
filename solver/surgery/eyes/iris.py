"""Finds the iris of a painted eye, and chooses colours for the parts that the lids hid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ...geometry.fields import product
from ...geometry.vectors import evenly, length
from ...model.arrays import Bools, Floats, Ints
from ..paint import Paint
from ..picture import SurfacePicture
from .lids import Eye, blur_of

# These lengths are in eye widths.
_INSET = 0.02  # Paint this close to a lid is its shadow or its lashes.
# A patch of colour that reaches farther in from the lids than this is part of the eye, not a stain.
_DEEPEST_STAIN = 0.15
# A polygon whose corners sample paint farther apart than this is given one flat colour.
_LARGEST_TEAR = 0.15
_PUPIL_COORDINATES = np.linspace(-0.3, 0.3, 25)  # These pupil coordinates are tried on both axes.
# These iris radii are tried, and the second value is the fallback.
_RADII, _USUAL_RADIUS = np.linspace(0.1, 0.42, 22), 0.22
# An oval iris is tried only in an eye taller than this.
_TALL_EYE = 0.5
# These are colour differences, with channels from 0 to 1: the least between iris and white, and the least between the
# white and a stain on it.
_LEAST_CONTRAST, _STAIN = 0.08, 0.25
# In the search for the nearest paint, leaving a ring around the pupil costs this many times as much as following it.
_RING_WEIGHT = 8
_ASPECTS = (1, 1.3, 1.6)  # These ratios of iris height to width are tried.
# An iris's score falls by these fractions per eye width of offset and of radius.
_OFF_CENTRE_COST, _SIZE_COST = 0.1, 0.1
_SAMPLES = 500  # The iris is fitted to at most this many pixels.
_WHITE_QUANTILE = 0.65  # The colour of the white is this quantile of the colours around the iris.
_STAIN_MARGIN = 2  # Stains are grown by this many pixels.
_MOST_STRETCH = 1.5  # A polygon is also given one flat colour if it samples an area this many times its own size.


@dataclass(frozen=True, eq=False)
class Iris:
    """An upright ellipse around `pupil`, with half width `radius` and half height `tallness * radius`."""

    pupil: Floats
    radius: float
    tallness: float = 1

    @classmethod
    def among(cls, spots: Floats, colours: Floats) -> Iris:
        """Return the ellipse whose mean colour differs most from the rest, given (n, 2) pixels and (n, 3) colours."""
        chosen = evenly(np.arange(len(spots)), _SAMPLES)
        spots, colours = spots[chosen], colours[chosen] - colours[chosen].mean(axis=0)
        centres = np.stack(np.meshgrid(_PUPIL_COORDINATES, _PUPIL_COORDINATES), axis=-1).reshape(-1, 2)
        best, best_score = cls(np.zeros(2), _USUAL_RADIUS), _LEAST_CONTRAST / 2
        is_tall = np.ptp(spots[:, 1]) > _TALL_EYE
        # Only a tall eye shows enough of its iris to tell an oval from a circle.
        for tallness in _ASPECTS if is_tall else (1,):
            apart = cdist(centres / (1, tallness), spots / (1, tallness))
            for radius in _RADII:
                covers = (apart < radius).astype(np.float32)
                counts, sums = covers.sum(axis=1), product(covers, colours)
                contrast = length(sums) / np.sqrt(3 * np.maximum(counts * (len(spots) - counts), 1))
                # The lids hide so much that many ellipses fit. Prefer a small, round one near the middle.
                scores = contrast * (1 - _OFF_CENTRE_COST * length(centres) - _SIZE_COST * radius * tallness)
                if scores.max() > best_score:
                    best, best_score = cls(centres[scores.argmax()], float(radius), tallness), scores.max()
        return best

    def rings_of(self, places: Floats) -> Floats:
        """Return the radius of the concentric ellipse through each of the (..., 2) positions."""
        return length((places - self.pupil) / (1, self.tallness))


class PaintedEye:
    """The paint inside an eye's outline, read from a `picture` of the triangles of `paint`."""

    def __init__(self, eye: Eye, picture: SurfacePicture, paint: Paint) -> None:
        places, image = picture.places(), picture.colours(paint)
        depth = ndimage.distance_transform_edt(eye.holds(places)) * picture.pixel
        is_painted = depth > min(_INSET + blur_of(eye, picture, paint), depth.max() / 3)
        self.iris = Iris.among(places[is_painted], image[is_painted])
        # Lashes, shadows and the pink corner are painted on the white near the lids, and must not turn with the eye.
        on_white = is_painted & (self.iris.rings_of(places) > self.iris.radius + _INSET)
        white = np.quantile(image[on_white | (depth == depth.max())], _WHITE_QUANTILE, axis=0)
        is_odd = on_white & (length(image - white) > _STAIN)
        patches, count = ndimage.label(is_odd)
        is_stain = np.r_[False, np.array(ndimage.maximum(depth, patches, np.arange(count) + 1)) < _DEEPEST_STAIN]
        by_stain = ndimage.binary_dilation(is_stain[patches], iterations=_STAIN_MARGIN)
        self._is_painted: Bools = is_painted & ~(on_white & by_stain)
        self._spots, self._picture = places[self._is_painted & ~is_odd], picture

    def sources(self, places: Floats, polygons: Ints) -> Floats:
        """Return the (k, 4, 2) positions that the corners of (k, 4) `polygons` take their colour from.

        Each of the (n, 2) `places` that has no paint takes the nearest paint on its ring around the pupil.
        """
        tree, own = cKDTree(self._by_ring(self._spots)), places[polygons]
        is_painted = self._is_painted[self._picture.pixels_at(places)]
        found = np.where(is_painted[:, None], places, self._spots[tree.query(self._by_ring(places))[1]])[polygons]
        # If a polygon's corners moved opposite ways around the pupil, it would show the iris between them.
        is_torn = length(np.ptp(found, axis=1)) > np.minimum(_MOST_STRETCH * length(np.ptp(own, axis=1)), _LARGEST_TEAR)
        is_torn &= ~is_painted[polygons].all(axis=1)
        return np.where(
            is_torn[:, None, None], self._spots[tree.query(self._by_ring(own.mean(axis=1)))[1], None], found
        )

    def _by_ring(self, places: Floats) -> Floats:
        rings = np.minimum(self.iris.rings_of(places), self.iris.radius + 3 * _INSET)
        return np.asarray(np.c_[places, _RING_WEIGHT * rings])
