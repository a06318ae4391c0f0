"""Where on an object a problem is, and which key puts it there."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import bpy
import numpy as np

from ...solver.geometry.vectors import length
from ..meshes import key_blocks, read_key


def strongest_key(obj: bpy.types.Object, weights: Mapping[str, float], vertices: Sequence[int]) -> str:
    """The key of a mix that moves these vertices most, or all of them if there are none."""

    def travel(name: str) -> float:
        block = key_blocks(obj)[name]
        offsets = read_key(block) - read_key(block.relative_key)
        return weights[name] * float(length(offsets[np.array(vertices)] if vertices else offsets).sum())

    return max((name for name in weights if name in key_blocks(obj)), key=travel, default="")
