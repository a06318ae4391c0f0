"""A mouth that is painted open. It has its teeth already, and what opens behind them goes on in its own darkness."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..geometry.vectors import length
from ..model.arrays import Bools, Floats
from ..model.colours import is_red, is_white
from .paint import Paint, Spot
from .picture import Picture

# In colour, from 0 to 1.
_UNLIKE_SKIN, _DARK = 0.25, 0.18
# In widths of the mouth.
VIEW = 0.8  # half of its picture
_LEAST_HEIGHT = 0.1  # less is the line between shut lips
_FARTHEST = 0.7, 0.45  # from its middle, to the side and up or down. What goes on is a beard or a patch of fur
_ALONG_LINE = 0.7  # the share of the lips' line that lies in the paint
_SOME = 0.06  # the share of the paint from which it has teeth, a tongue or darkness. Black lipstick has only the last
_BORDER = 2  # in pixels: how far a patch is closed over the border between two colours


@dataclass(frozen=True, eq=False)
class PaintedMouth:
    has_teeth: bool
    darkness: Spot | None


def painted_mouth(picture: Picture, paint: Paint, line: Floats) -> PaintedMouth | None:
    """What is painted round the lips' `line` in a picture from the front. None for lips that are shut."""
    image = picture.colours(paint)
    is_unlike = picture.is_covered & (length(image - np.median(image[picture.is_covered], axis=0)) > _UNLIKE_SKIN)
    dark = is_unlike & (image.max(axis=2) < _DARK)
    white, red = (is_unlike & ~dark & test(image.reshape(-1, 3)).reshape(dark.shape) for test in (is_white, is_red))
    inside = _patch_on(picture, dark | white, line)
    if not inside.any() or inside.sum() / inside.any(axis=1).sum() * picture.pixel < _LEAST_HEIGHT:
        return None
    if (white | red)[inside].mean() < _SOME:
        return None
    deepest = np.unravel_index(ndimage.distance_transform_edt(dark & inside).argmax(), dark.shape)
    darkness = picture.spot(paint, deepest) if dark[inside].mean() > _SOME else None
    return PaintedMouth(bool(white[inside].mean() > _SOME), darkness)


def _patch_on(picture: Picture, pixels: Bools, line: Floats) -> Bools:
    """The patch of those pixels that the line runs through, if it is no larger than a mouth."""
    # Two colours blend into a third along their border, and a tongue lies between teeth and darkness.
    patches = ndimage.label(ndimage.binary_fill_holes(ndimage.binary_closing(pixels, iterations=_BORDER)))[0]
    on_line = patches[picture.pixels_at(line)]
    number = np.bincount(on_line).argmax()
    is_far = (np.abs(picture.places()) > _FARTHEST).any(axis=2)
    is_mouth = number > 0 and np.mean(on_line == number) > _ALONG_LINE and number not in patches[is_far]
    return np.asarray((patches == number) & is_mouth)
