"""Tests of a texture's colours. They take (k, 3 or 4) sRGB from 0 to 1, and an unknown colour (NaN) passes none."""

from __future__ import annotations

import numpy as np

from .arrays import Bools, Floats

# Textures have shadows painted in, so a hue is judged by the ratios between the channels.
_DARKEST_WHITE, _DARKEST_RED = 0.45, 0.12  # the brightest channel must exceed these
_WHITE_BALANCE = 0.68  # white has at least this ratio of its darkest channel to its brightest
_WHITE_GREEN = 0.85  # white has at least this ratio of green to red; pink gums and pale skin have less
_RED_GREEN = 0.62  # red has at most this ratio of green to red
_RED_YELLOWNESS = 0.1  # red has at most this much more green than blue, over its red; skin has more


def is_white(colours: Floats) -> Bools:
    """Return which colours could be teeth or the white of an eye."""
    brightest, darkest = colours[:, :3].max(axis=1), colours[:, :3].min(axis=1)
    is_pale = (brightest > _DARKEST_WHITE) & (darkest > _WHITE_BALANCE * brightest)
    return np.asarray(is_pale & (colours[:, 1] > _WHITE_GREEN * colours[:, 0]))


def is_red(colours: Floats) -> Bools:
    """Return which colours could be a tongue or gums."""
    red, green, blue = colours[:, :3].T
    return np.asarray(
        (red > _DARKEST_RED) & (green < _RED_GREEN * red) & (blue < red) & (green < blue + _RED_YELLOWNESS * red)
    )
