"""The outlines that controls are drawn with. Each is one closed line, about 1 in radius, seen from the front."""

from __future__ import annotations

import numpy as np

from ....solver.model.arrays import Floats


def _arc(start: float, stop: float, height: float = 1.0, steps: int = 24) -> Floats:
    angles = np.radians(np.linspace(start, stop, steps + 1))
    return np.column_stack([np.cos(angles), height * np.sin(angles)])


def _band(height: float, thickness: float) -> Floats:
    """Return a crescent that arches up, or down for a negative `height`."""
    return np.concatenate([_arc(0, 180, height + thickness), _arc(180, 0, height)[1:]]) - (0, height / 2)


def _rounded(width: float) -> Floats:
    """Return a stadium of height 2 whose ends are `width` apart."""
    right, left = _arc(-90, 90, steps=12) + (width / 2, 0), _arc(90, 270, steps=12) - (width / 2, 0)
    return np.concatenate([right, left, right[:1]])


def outline(shape: str, size: Floats) -> Floats:
    """Return the (k, 2) points of a closed line, for a shape of this (3,) half size."""
    return np.asarray(_OUTLINES[shape] * size[:2])


_OUTLINES = {
    "dot": _arc(0, 360, steps=12) * 0.8,
    "ring": _arc(0, 360) * 1.4,
    "target": _arc(0, 360, steps=8) * np.resize((1.2, 0.4), 9)[:, None],
    "eye": _arc(0, 360),
    "square": _arc(45, 405, steps=4) * (1.5, 1),
    "diamond": _arc(0, 360, steps=4) * 1.4,
    "up": _arc(90, 450, steps=3) * 1.3,
    "tongue": np.concatenate([_arc(180, 360, 1.8, 12), [(-1, 0)]]) + (0, 0.9),
    "mouth": _rounded(3) * 0.7,
    "jaw": _band(-0.3, -0.3),
    "brow": _band(0.15, 0.3),
    "upper lid": _band(0.3, 0.2),
    "lower lid": _band(-0.2, -0.15),
    "slider": _arc(0, 360, steps=4),
}
