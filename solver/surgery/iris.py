"""Reads a painted eye: where its iris is, and what colour it would have where the lids hid it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist

from ..geometry.fields import product
from ..geometry.vectors import evenly, length
from ..model.arrays import Bools, Floats, Ints
from .lids import Eye, blur_of
from .paint import Paint
from .picture import Picture

# In widths of the eye.
_INSET = 0.02  # paint this near to a lid is the lid's shadow or its lashes
_DEEPEST_STAIN = 0.15  # what reaches further in from the lids is part of the eye
_LARGEST_TEAR = 0.15
_PUPIL_PLACES = np.linspace(-0.3, 0.3, 25)  # those that are tried, across and up
_RADII, _USUAL_RADIUS = np.linspace(0.1, 0.42, 22), 0.22  # of an iris: those that are tried, and if none fits
_TALL_EYE = 0.5
# In colour, from 0 to 1: between an iris and its white, and between the white and what does not belong to it.
_LEAST_CONTRAST, _STAIN = 0.08, 0.25
_RING_WEIGHT = 8  # how much further a colour is fetched round the pupil than across its rings
_TALLNESSES = (1, 1.3, 1.6)  # of an iris, in its own widths
_OFF_CENTRE_COST, _SIZE_COST = 0.1, 0.1  # shares of an iris's contrast, for each width of the eye
_SAMPLES = 500  # of the paint
_WHITE_QUANTILE = 0.65  # of the colours round the iris
_STAIN_MARGIN = 2  # in pixels
_MOST_STRETCH = 1.5  # of a polygon's paint, over its own size


@dataclass(frozen=True, eq=False)
class Iris:
    """An upright ellipse in an eye's space, `radius` to each side of the `pupil` and `tallness` times that above."""

    pupil: Floats
    radius: float
    tallness: float = 1

    @classmethod
    def among(cls, spots: Floats, colours: Floats) -> Iris:
        """The one whose colour differs most from that of the rest of the eye."""
        chosen = evenly(np.arange(len(spots)), _SAMPLES)
        spots, colours = spots[chosen], colours[chosen] - colours[chosen].mean(axis=0)
        centres = np.stack(np.meshgrid(_PUPIL_PLACES, _PUPIL_PLACES), axis=-1).reshape(-1, 2)
        best, best_score = cls(np.zeros(2), _USUAL_RADIUS), _LEAST_CONTRAST / 2
        is_tall = np.ptp(spots[:, 1]) > _TALL_EYE
        for tallness in _TALLNESSES if is_tall else (1,):  # only a tall eye shows enough to tell
            apart = cdist(centres / (1, tallness), spots / (1, tallness))
            for radius in _RADII:
                covers = (apart < radius).astype(np.float32)
                counts, sums = covers.sum(axis=1), product(covers, colours)
                contrast = length(sums) / np.sqrt(3 * np.maximum(counts * (len(spots) - counts), 1))
                # Lids hide so much that many fit, and the smallest and roundest near the middle is the likeliest.
                scores = contrast * (1 - _OFF_CENTRE_COST * length(centres) - _SIZE_COST * radius * tallness)
                if scores.max() > best_score:
                    best, best_score = cls(centres[scores.argmax()], float(radius), tallness), scores.max()
        return best

    def rings_of(self, places: Floats) -> Floats:
        """The radius of the ellipse of its shape that each place lies on."""
        return length((places - self.pupil) / (1, self.tallness))


class PaintedEye:
    """The paint within an eye's line, from a `picture` of the triangles of `paint`."""

    def __init__(self, eye: Eye, picture: Picture, paint: Paint) -> None:
        places, image = picture.places(), picture.colours(paint)
        depth = ndimage.distance_transform_edt(eye.holds(places)) * picture.pixel
        is_painted = depth > min(_INSET + blur_of(eye, picture, paint), depth.max() / 3)
        self.iris = Iris.among(places[is_painted], image[is_painted])
        # Lashes, shadows and the pink of a corner lie on the white by the lids, and must not turn with it.
        on_white = is_painted & (self.iris.rings_of(places) > self.iris.radius + _INSET)
        white = np.quantile(image[on_white | (depth == depth.max())], _WHITE_QUANTILE, axis=0)
        is_odd = on_white & (length(image - white) > _STAIN)
        patches, count = ndimage.label(is_odd)
        is_stain = np.r_[False, np.array(ndimage.maximum(depth, patches, np.arange(count) + 1)) < _DEEPEST_STAIN]
        by_stain = ndimage.binary_dilation(is_stain[patches], iterations=_STAIN_MARGIN)
        self._is_painted: Bools = is_painted & ~(on_white & by_stain)
        self._spots, self._picture = places[self._is_painted & ~is_odd], picture

    def sources(self, places: Floats, polygons: Ints) -> Floats:
        """(k, 4, 2): where the corners of polygons take their colour from.

        A place that has no paint goes round the pupil to the nearest that has.
        """
        tree, own = cKDTree(self._by_ring(self._spots)), places[polygons]
        is_painted = self._is_painted[self._picture.pixels_at(places)]
        found = np.where(is_painted[:, None], places, self._spots[tree.query(self._by_ring(places))[1]])[polygons]
        # Corners that went opposite ways would have the iris between them.
        is_torn = length(np.ptp(found, axis=1)) > np.minimum(_MOST_STRETCH * length(np.ptp(own, axis=1)), _LARGEST_TEAR)
        is_torn &= ~is_painted[polygons].all(axis=1)
        return np.where(
            is_torn[:, None, None], self._spots[tree.query(self._by_ring(own.mean(axis=1)))[1], None], found
        )

    def _by_ring(self, places: Floats) -> Floats:
        rings = np.minimum(self.iris.rings_of(places), self.iris.radius + 3 * _INSET)
        return np.asarray(np.c_[places, _RING_WEIGHT * rings])
