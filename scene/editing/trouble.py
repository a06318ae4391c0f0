"""Finds which key of a mix is most responsible for a problem area."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import bpy
import numpy as np

from ...solver.geometry.vectors import length
from ..meshes import key_blocks, read_key


def strongest_key(obj: bpy.types.Object, weights: Mapping[str, float], vertices: Sequence[int]) -> str:
    """Return the key of a mix that moves these vertices most. With no vertices, the whole mesh is measured."""

    def displacement(name: str) -> float:
        block = key_blocks(obj)[name]
        offsets = read_key(block) - read_key(block.relative_key)
        return weights[name] * float(length(offsets[np.array(vertices)] if vertices else offsets).sum())

    return max((name for name in weights if name in key_blocks(obj)), key=displacement, default="")
