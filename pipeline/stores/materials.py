"""A material's base colour as the small image that the solver takes. Both stores make theirs here."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...solver.model.arrays import Floats, Ints
from ...solver.model.evidence import TEXTURE_SIDE, Material


def srgb(linear: Floats | Sequence[float]) -> Floats:
    return np.asarray(np.maximum(linear, 0) ** (1 / 2.2))


def as_bytes(values: Floats) -> Ints:
    return np.asarray((np.clip(values, 0, 1) * 255 + 0.5).astype(np.uint8))


def sampling_step(width: int, height: int) -> int:
    """Return the step, in pixels, at which a texture of this size is read."""
    return -(-max(width, height) // TEXTURE_SIDE)


def plain_material(name: str, linear: Floats | Sequence[float], alpha: float = 1, transmission: float = 0) -> Material:
    return Material(name, as_bytes(np.array([[(*srgb(linear), alpha * (1.0 - transmission))]], float)))


def textured_material(name: str, pixels: Ints | None, uses_alpha: bool) -> Material:
    """`pixels` are (rows, columns, 4) sRGB bytes, or None for an image that cannot be read."""
    return Material(name, pixels if pixels is None or uses_alpha else pixels | np.array((0, 0, 0, 255), np.uint8))
