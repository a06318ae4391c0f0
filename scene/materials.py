"""The base colour and transparency of a Blender material, as a small image."""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ..pipeline.stores.materials import as_bytes, plain_material, sampled, srgb, textured_material
from ..solver.model.arrays import Ints
from ..solver.model.evidence import Material
from . import LOADED_AT

_SHADERS = ("BSDF_PRINCIPLED", "EMISSION", "BSDF_DIFFUSE", "BSDF_TOON")
_KEPT_TEXTURES = 32


def _nodes_and_shader(material: Any) -> tuple[list[Any], Any]:
    nodes = list(material.node_tree.nodes) if material.node_tree else []
    return nodes, next((node for kind in _SHADERS for node in nodes if node.type == kind), None)


def base_colour_image(material: Any) -> bpy.types.Image | None:
    nodes, shader = _nodes_and_shader(material)
    if shader:
        return next(_images_behind(shader.inputs[0]), None)
    images = [node.image for node in nodes if node.type == "TEX_IMAGE" and node.image]
    return next((image for image in images if not image.colorspace_settings.is_data), None)


def read_material(material: Any) -> Material:
    if material is None:
        return Material("")
    (nodes, shader), image, name = _nodes_and_shader(material), base_colour_image(material), material.name
    if shader is None:  # It is a node group, such as MToon, or has no nodes at all.
        if image is None:
            return Material(name) if nodes else plain_material(name, material.diffuse_color[:3])
        return textured_material(name, _texture(image), uses_alpha=True)
    colour, alpha, glass = shader.inputs[0], shader.inputs.get("Alpha"), shader.inputs.get("Transmission Weight")
    if image:
        is_cut_out = bool(alpha and alpha.links) or any(node.type == "BSDF_TRANSPARENT" for node in nodes)
        return textured_material(name, _texture(image), is_cut_out)
    if colour.links:
        return Material(name)
    opacity = alpha.default_value if alpha and not alpha.links else 1
    return plain_material(name, colour.default_value[:3], opacity, glass.default_value if glass else 0)


def _images_behind(socket: Any) -> Iterator[bpy.types.Image]:
    """Yield the images that feed a socket, depth first."""
    for node in (link.from_node for link in socket.links):
        if node.type != "TEX_IMAGE":
            yield from (image for upstream in node.inputs for image in _images_behind(upstream))
        elif node.image:
            yield node.image


def _texture(image: Any) -> Ints | None:
    """Return the image's pixels. They are slow to read, so they are cached if the image cannot have changed."""
    if image.source == "FILE" and not image.is_dirty:
        if image.packed_file:
            return _cached(image.session_uid, zlib.crc32(image.packed_file.data))
        # Blender may show either version of a file that has changed while it runs.
        file = Path(bpy.path.abspath(image.filepath, library=image.library))
        if file.is_file() and max((status := file.stat()).st_mtime, status.st_ctime) < LOADED_AT:
            return _cached(image.session_uid, file)
    return _shrunk(image)


@lru_cache(_KEPT_TEXTURES)
def _cached(session_uid: int, revision: object) -> Ints | None:
    return _shrunk(next(image for image in bpy.data.images if image.session_uid == session_uid))


def _shrunk(image: Any) -> Ints | None:
    """Return the image as (rows, columns, 4) subsampled sRGB bytes, or None for a missing file."""
    width, height = image.size
    if not width or image.channels != 4:
        return None
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    pixels = sampled(pixels)
    if image.is_float:  # These are linear, while others are as in their file.
        pixels[..., :3] = srgb(pixels[..., :3])
    return as_bytes(pixels)
