"""The base colour and transparency of a Blender material, as a small image."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import bpy
import numpy as np

from ..solver.model.arrays import Floats, Ints
from ..solver.model.evidence import TEXTURE_SIDE, Material

_SHADERS = ("BSDF_PRINCIPLED", "EMISSION", "BSDF_DIFFUSE", "BSDF_TOON")
_KEPT_TEXTURES = 32


def _nodes_and_shader(material: Any) -> tuple[list[Any], Any]:
    nodes = list(material.node_tree.nodes) if material.node_tree else []
    return nodes, next((node for kind in _SHADERS for node in nodes if node.type == kind), None)


def base_colour_image(material: Any) -> bpy.types.Image | None:
    nodes, shader = _nodes_and_shader(material)
    if shader:
        return _image_behind(shader.inputs[0])
    images = [node.image for node in nodes if node.type == "TEX_IMAGE" and node.image]
    return next((image for image in images if not image.colorspace_settings.is_data), None)


def read_material(material: Any) -> Material:
    (nodes, shader), image = _nodes_and_shader(material), base_colour_image(material)
    if shader is None:  # a node group, such as MToon, or no nodes at all
        if image is None:
            return Material(material.name, None if nodes else _plain(material.diffuse_color[:3], 1))
        return Material(material.name, _texture(image, uses_alpha=True))
    colour, alpha = shader.inputs[0], shader.inputs.get("Alpha")
    is_cut_out = bool(alpha and alpha.links) or any(node.type == "BSDF_TRANSPARENT" for node in nodes)
    if image:
        return Material(material.name, _texture(image, is_cut_out))
    if colour.links:
        return Material(material.name)
    glass = shader.inputs.get("Transmission Weight")
    opacity = (alpha.default_value if alpha and not alpha.links else 1) * (1 - (glass.default_value if glass else 0))
    return Material(material.name, _plain(colour.default_value[:3], opacity))


def _image_behind(socket: Any) -> bpy.types.Image | None:
    for node in (link.from_node for link in socket.links):
        if (
            image := node.image
            if node.type == "TEX_IMAGE"
            else next(filter(None, map(_image_behind, node.inputs)), None)
        ):
            return image
    return None


def _as_bytes(values: Floats) -> Ints:
    return np.asarray((np.clip(values, 0, 1) * 255 + 0.5).astype(np.uint8))


def _plain(linear: Any, opacity: float) -> Ints:
    return _as_bytes(np.array([[(*np.maximum(linear, 0) ** (1 / 2.2), opacity)]]))


def _texture(image: Any, uses_alpha: bool) -> Ints | None:
    """None for a missing file. A texture that is being painted is read anew each time."""
    read = _shrunk.__wrapped__ if image.is_dirty else _shrunk
    return read(image.session_uid, image.filepath, uses_alpha)


@lru_cache(_KEPT_TEXTURES)
def _shrunk(session_uid: int, filepath: str, uses_alpha: bool) -> Ints | None:
    image: Any = next(image for image in bpy.data.images if image.session_uid == session_uid)
    width, height = image.size
    if not width or image.channels != 4:
        return None
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    step = -(-max(width, height) // TEXTURE_SIDE)
    pixels = pixels[step // 2 :: step, step // 2 :: step]
    if image.is_float:  # these are linear, and others as in their file
        pixels[..., :3] = np.maximum(pixels[..., :3], 0) ** (1 / 2.2)
    if not uses_alpha:
        pixels[..., 3] = 1
    return _as_bytes(pixels)
