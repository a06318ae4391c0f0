"""What the colours of a texture hint at. An unknown colour, NaN, hints at nothing."""

from __future__ import annotations

import numpy as np

from .arrays import Bools, Floats

# Shares of the brightest channel, since textures have shadows painted in.
_GREYEST_WHITE, _PALEST_RED = 0.68, 0.62
_DARKEST_WHITE, _DARKEST_RED = 0.45, 0.12  # sRGB, from 0 to 1


def is_white(colours: Floats) -> Bools:
    """As teeth and the whites of eyes are."""
    brightest = colours[:, :3].max(axis=1)
    return np.asarray((brightest > _DARKEST_WHITE) & (colours[:, :3].min(axis=1) > _GREYEST_WHITE * brightest))


def is_red(colours: Floats) -> Bools:
    """As tongues and gums are. Skin has more green in it than blue."""
    red, green, blue = colours[:, :3].T
    return np.asarray((red > _DARKEST_RED) & (green < _PALEST_RED * red) & (blue < red) & (green < blue + 0.1 * red))
