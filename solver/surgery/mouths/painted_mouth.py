"""Recognises painted teeth at lips that are only slit, such as a grin, so that they get no second set.

A mouth whose whole opening is drawn is cut out by `drawn_open` instead.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...geometry.vectors import length
from ...model.arrays import Bools, Floats
from ...model.colours import is_red, is_white
from ..paint import Paint, Spot
from ..picture import SurfacePicture

# With channels from 0 to 1, these are the least difference from the skin's colour, and the brightest that is dark.
_UNLIKE_SKIN, _DARK = 0.25, 0.18
# These lengths are in mouth widths.
VIEW = 0.8  # This is the half width of the mouth's picture.
_LEAST_HEIGHT = 0.1  # A thinner patch is only the line between shut lips.
_FARTHEST = 0.7, 0.45  # A patch that extends farther than this sideways or vertically is a beard or fur.
_ALONG_LINE = 0.7  # More than this fraction of the lips' line must lie in the patch.
# Teeth, tongue or darkness count if they fill this fraction of the patch. Black lipstick has only darkness.
_LEAST_FRACTION = 0.06
_BORDER = 2  # Gaps of this many pixels between two colours are closed.


@dataclass(frozen=True, eq=False)
class PaintedMouth:
    has_teeth: bool
    darkness: Spot | None


def painted_mouth(picture: SurfacePicture, paint: Paint, line: Floats) -> PaintedMouth | None:
    """Return what is painted around the lips' `line` in a front view, or None if the lips are painted shut."""
    image = picture.colours(paint)
    is_unlike = picture.is_covered & (length(image - np.median(image[picture.is_covered], axis=0)) > _UNLIKE_SKIN)
    dark = is_unlike & (image.max(axis=2) < _DARK)
    white, red = (is_unlike & ~dark & test(image.reshape(-1, 3)).reshape(dark.shape) for test in (is_white, is_red))
    inside = _patch_on(picture, dark | white, line)
    if not inside.any() or inside.sum() / inside.any(axis=1).sum() * picture.pixel < _LEAST_HEIGHT:
        return None
    if (white | red)[inside].mean() < _LEAST_FRACTION:
        return None
    deepest = np.unravel_index(ndimage.distance_transform_edt(dark & inside).argmax(), dark.shape)
    darkness = picture.spot(paint, deepest) if dark[inside].mean() > _LEAST_FRACTION else None
    return PaintedMouth(bool(white[inside].mean() > _LEAST_FRACTION), darkness)


def _patch_on(picture: SurfacePicture, pixels: Bools, line: Floats) -> Bools:
    """Return the connected patch of `pixels` that the line runs through. It is empty if it is too large for a mouth."""
    # Close the blended border between two colours, and fill the hole that a tongue leaves between teeth and darkness.
    patches = ndimage.label(ndimage.binary_fill_holes(ndimage.binary_closing(pixels, iterations=_BORDER)))[0]
    on_line = patches[picture.pixels_at(line)]
    number = np.bincount(on_line).argmax()
    is_far = (np.abs(picture.places()) > _FARTHEST).any(axis=2)
    is_mouth = number > 0 and np.mean(on_line == number) > _ALONG_LINE and number not in patches[is_far]
    return np.asarray((patches == number) & is_mouth)
