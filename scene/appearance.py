"""Reads the UVs and vertex colours at the corners of an object's m triangles."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from ..solver.model.arrays import Floats
from .meshes import mesh_of, read_array


def corner_uvs(obj: bpy.types.Object) -> Floats | None:
    """Return the (m, 3, 2) UVs that are rendered."""
    layer = next((layer for layer in mesh_of(obj).uv_layers if layer.active_render), None)
    return None if layer is None else _at_corners(obj, layer.uv, "vector", 2, "loops")


def corner_colours(obj: bpy.types.Object) -> Floats | None:
    """Return the (m, 3, 3) sRGB vertex colours that are rendered."""
    layers: Any = mesh_of(obj).color_attributes
    if (layer := layers.get(layers.default_color_name)) is None:
        return None
    return _at_corners(obj, layer.data, "color_srgb", 4, "loops" if layer.domain == "CORNER" else "vertices")[..., :3]


def _at_corners(obj: bpy.types.Object, items: Any, attribute: str, width: int, owners: str) -> Floats:
    """Read an attribute of the mesh's "loops" or "vertices" at each triangle's corners."""
    corners = read_array(mesh_of(obj).loop_triangles, owners, 3, np.uint32)
    return read_array(items, attribute, width).take(corners, axis=0)
