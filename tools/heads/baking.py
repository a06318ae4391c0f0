"""Charts laid side by side in one image for each material."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from expression_transfer.solver.model.arrays import Floats, Ints
from expression_transfer.solver.model.evidence import Material

from .texturing import Paint, Texturing

CHART_SIDE = 256  # pixels
MARGIN = 0.03  # of a chart's size, so that no two touch


@dataclass(frozen=True, eq=False)
class Baked:
    """Per polygon corner: `material_of` its place among `materials`, and `uvs` its place in that one's image."""

    materials: tuple[Material, ...]
    material_of: Ints
    uvs: Floats


def _image(paint: Paint, low: Floats, size: Floats) -> Ints:
    centres = low + size * (np.arange(CHART_SIDE)[:, None] + 0.5) / CHART_SIDE
    colours = paint(*np.meshgrid(*centres.T)).astype(np.float32)
    linear = colours[..., :3]
    colours[..., :3] = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * colours), np.uint8)


def bake(texturing: Texturing, corner_vertices: Ints, corner_charts: Ints) -> Baked:
    by_material: dict[str, list[int]] = {}
    for index in np.unique(corner_charts):
        by_material.setdefault(texturing.charts[index].material, []).append(index)
    materials, material_of, uvs = [], np.zeros(len(corner_charts), np.int32), texturing.uvs[corner_vertices]
    for number, (name, charts) in enumerate(by_material.items()):
        images = []
        for cell, index in enumerate(charts):
            chosen = corner_charts == index
            size = np.ptp(uvs[chosen], axis=0) + 1e-9
            low, size = uvs[chosen].min(axis=0) - MARGIN * size, (1 + 2 * MARGIN) * size
            uvs[chosen] = ((uvs[chosen] - low) / size + (cell, 0)) / (len(charts), 1)
            material_of[chosen] = number
            if paint := texturing.charts[index].paint:
                images.append(_image(paint, low, size))
        materials.append(Material(name, np.hstack(images) if images else None))
    return Baked(tuple(materials), material_of, uvs.astype(np.float32))
