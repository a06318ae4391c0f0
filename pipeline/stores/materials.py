"""A material's base colour as the small image that the solver takes. Both stores make theirs here."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...solver.model.arrays import Floats, Ints, Scalar
from ...solver.model.evidence import TEXTURE_SIDE, Material


def srgb(linear: Floats | Sequence[float]) -> Floats:
    return np.asarray(np.maximum(linear, 0) ** (1 / 2.2))


def as_bytes(values: Floats) -> Ints:
    return np.asarray((np.clip(values, 0, 1) * 255 + 0.5).astype(np.uint8))


def sampled(pixels: NDArray[Scalar]) -> NDArray[Scalar]:
    """Return a view of evenly spaced pixels of a (rows, columns, 4) image, at most `TEXTURE_SIDE` along a side."""
    step = -(-max(pixels.shape[:2]) // TEXTURE_SIDE)
    row, column = (min(step, side) // 2 for side in pixels.shape[:2])
    return pixels[row::step, column::step]


def plain_material(name: str, linear: Floats | Sequence[float], alpha: float = 1, transmission: float = 0) -> Material:
    return Material(name, as_bytes(np.array([[(*srgb(linear), alpha * (1.0 - transmission))]], float)))


def textured_material(name: str, pixels: Ints | None, uses_alpha: bool) -> Material:
    """`pixels` are (rows, columns, 4) sRGB bytes, or None for an image that cannot be read."""
    return Material(name, pixels if pixels is None or uses_alpha else pixels | np.array((0, 0, 0, 255), np.uint8))
