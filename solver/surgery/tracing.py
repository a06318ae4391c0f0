"""Snaps a line to the colour edge or crease between an outline's points, by dynamic programming."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from .paint import Paint
from .picture import SurfacePicture

_BAND_OFFSETS = np.linspace(
    -1, 1, 33
)  # These offsets are tried across the search band, as fractions of its half width.
_REACH = 0.22  # The band's half width is this fraction of the distance between two outline points.
# These are the costs, as colour differences from 0 to 1, of running along the band's edge and of crossing it at 45°.
_OFFSET_COST, _SLOPE_COST = 0.1, 0.12
_CREASE = 0.35  # A right-angled crease counts as much as this colour difference.
_CLEARLY_LIGHTER = 0.05  # One side of an edge counts as lighter from about this colour difference.
# An edge has the first weight, plus the second if its inside is lighter, or minus it if darker.
_ANY_EDGE, _LIGHTER_WITHIN = 0.65, 0.35
_SMOOTHING = 1.2  # This is the Gaussian's sigma, in samples along the line.

# A fit scores a line from the (..., 3) colours below it, on it and above it. Higher is better.
Fit = Callable[[Floats, Floats, Floats], Floats]


def eye_edge(within: Floats, _: Floats, beyond: Floats) -> Floats:
    """Score a colour edge. One that is darker inside scores less, since it is the outer side of a lash line."""
    lighter = np.tanh((within - beyond).mean(axis=-1) / _CLEARLY_LIGHTER)
    return np.asarray(length(beyond - within) / np.sqrt(3) * (_ANY_EDGE + _LIGHTER_WITHIN * lighter))


def dark_line(below: Floats, on: Floats, above: Floats) -> Floats:
    return np.asarray(2 * np.maximum(np.minimum(below.mean(axis=-1), above.mean(axis=-1)) - on.mean(axis=-1), 0))


class OutlineTracer:
    """Traces lines that lie in a crease or score well by `fit`, which gets colours from `blur` to each side."""

    def __init__(self, picture: SurfacePicture, paint: Paint, fit: Fit, blur: float) -> None:
        image = np.dstack([picture.colours(paint), picture.nearness[picture.nearest_covered]])
        self._image = ndimage.gaussian_filter(image, (blur / picture.pixel / 2,) * 2 + (0,))
        self._picture, self._fit, self._blur = picture, fit, blur

    def follow(self, line: Floats, stops: Floats, slack: float = 0) -> Floats:
        """Return the best line near the (k, 2) `line`.

        At the fractional indices `stops`, where the outline's points are, it moves by no more than `slack`.
        """
        steps = np.gradient(line, axis=0)
        normals = unit(steps[:, ::-1] * (-1, 1))
        arc_length = np.r_[0, np.cumsum(length(np.diff(line, axis=0)))]
        knots = np.unique(np.r_[0, np.interp(stops, np.arange(len(line)), arc_length), arc_length[-1]])
        stretch, fraction = np.divmod(np.interp(arc_length, knots, np.arange(len(knots))) * (1 - 1e-9), 1)
        reach = _REACH * np.diff(knots)[stretch.astype(int)] * np.sin(np.pi * fraction)
        offsets = (reach + slack * np.sin(np.pi * arc_length / arc_length[-1]).clip(0) ** 0.5)[:, None] * _BAND_OFFSETS

        below, on, above = (
            self._picture.read(self._image, line[:, None] + (offsets + side)[..., None] * normals[:, None])
            for side in (-self._blur, 0, self._blur)
        )
        slopes = [np.arctan((side[..., 3] - on[..., 3]) / self._blur) for side in (below, above)]
        crease = np.maximum(slopes[0] + slopes[1], 0) / (np.pi / 2)
        costs = (
            _OFFSET_COST * _BAND_OFFSETS**2 - self._fit(below[..., :3], on[..., :3], above[..., :3]) - _CREASE * crease
        )

        spans = np.maximum(np.diff(arc_length), 1e-9)
        total, choices = costs[0] * spans[0], []
        for step, span in enumerate(spans):
            ways = total + _SLOPE_COST * (offsets[step + 1, :, None] - offsets[step]) ** 2 / span
            choices.append(ways.argmin(axis=1))
            total = ways.min(axis=1) + costs[step + 1] * span
        chosen = [int(total.argmin())]
        for choice in choices[::-1]:
            chosen.append(choice[chosen[-1]])
        found = ndimage.gaussian_filter1d(offsets[np.arange(len(line)), chosen[::-1]], _SMOOTHING, mode="constant")
        found[[0, -1]] = 0
        return np.asarray(line + found[:, None] * normals)
