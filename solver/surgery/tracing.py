"""Between an outline's points, the cut follows the colour edge or the crease that it finds there."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from .paint import Paint
from .picture import Picture

_LANES = np.linspace(-1, 1, 33)  # across the band that is searched
_REACH = 0.22  # how far the cut may stray, in lengths of the stretch between two points
# In units of colour, from 0 to 1: the cost of running along the band's very edge, and of crossing it at 45 degrees.
_STRAYING, _SWERVING = 0.1, 0.12
_CREASE = 0.35  # the change in colour that a right-angled crease counts as
_CLEARLY_LIGHTER = 0.05  # the change in colour over which one side of an edge comes to count as the lighter
_ANY_EDGE, _LIGHTER_WITHIN = 0.65, 0.35  # the share of an edge that counts, and what it gains or loses by that side
_SMOOTHING = 1.2  # in steps along the line

# (colours below, on and above a line, each (..., 3)) to how well the line fits there
Fit = Callable[[Floats, Floats, Floats], Floats]


def eye_edge(within: Floats, _: Floats, beyond: Floats) -> Floats:
    """Any edge, but less one that is darker within: that is the far side of a lash line, which belongs on the lid."""
    lighter = np.tanh((within - beyond).mean(axis=-1) / _CLEARLY_LIGHTER)
    return np.asarray(length(beyond - within) / np.sqrt(3) * (_ANY_EDGE + _LIGHTER_WITHIN * lighter))


def dark_line(below: Floats, on: Floats, above: Floats) -> Floats:
    return np.asarray(2 * np.maximum(np.minimum(below.mean(axis=-1), above.mean(axis=-1)) - on.mean(axis=-1), 0))


class Tracer:
    """Finds lines in a picture that `fit` its colours, read `blur` to either side, or that lie in a crease."""

    def __init__(self, picture: Picture, paint: Paint, fit: Fit, blur: float) -> None:
        image = np.dstack([picture.colours(paint), picture.nearness[picture.nearest_covered]])
        self._image = ndimage.gaussian_filter(image, (blur / picture.pixel / 2,) * 2 + (0,))
        self._picture, self._fit, self._blur = picture, fit, blur

    def follow(self, line: Floats, stops: Floats, slack: float = 0) -> Floats:
        """The best line near the (k, 2) `line`. It passes within `slack` of that at the `stops`, indices into it."""
        steps = np.gradient(line, axis=0)
        normals = unit(steps[:, ::-1] * (-1, 1))
        walked = np.r_[0, np.cumsum(length(np.diff(line, axis=0)))]
        knots = np.unique(np.r_[0, np.interp(stops, np.arange(len(line)), walked), walked[-1]])
        stretch, share = np.divmod(np.interp(walked, knots, np.arange(len(knots))) * (1 - 1e-9), 1)
        reach = _REACH * np.diff(knots)[stretch.astype(int)] * np.sin(np.pi * share)
        offsets = (reach + slack * np.sin(np.pi * walked / walked[-1]).clip(0) ** 0.5)[:, None] * _LANES

        below, on, above = (
            self._picture.read(self._image, line[:, None] + (offsets + side)[..., None] * normals[:, None])
            for side in (-self._blur, 0, self._blur)
        )
        slopes = [np.arctan((side[..., 3] - on[..., 3]) / self._blur) for side in (below, above)]
        crease = np.maximum(slopes[0] + slopes[1], 0) / (np.pi / 2)
        costs = _STRAYING * _LANES**2 - self._fit(below[..., :3], on[..., :3], above[..., :3]) - _CREASE * crease

        spans = np.maximum(np.diff(walked), 1e-9)
        total, choices = costs[0] * spans[0], []
        for step, span in enumerate(spans):
            ways = total + _SWERVING * (offsets[step + 1, :, None] - offsets[step]) ** 2 / span
            choices.append(ways.argmin(axis=1))
            total = ways.min(axis=1) + costs[step + 1] * span
        lanes = [int(total.argmin())]
        for choice in choices[::-1]:
            lanes.append(choice[lanes[-1]])
        found = ndimage.gaussian_filter1d(offsets[np.arange(len(line)), lanes[::-1]], _SMOOTHING, mode="constant")
        found[[0, -1]] = 0
        return np.asarray(line + found[:, None] * normals)
