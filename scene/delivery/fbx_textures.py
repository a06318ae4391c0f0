"""Prepares materials for the FBX exporter, which finds only image files wired straight into a Principled BSDF."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy_extras import node_shader_utils

from ..materials import base_colour_image
from ..temporary import set_for_now

_Principled: Any = node_shader_utils.PrincipledBSDFWrapper  # Its stub takes no arguments.
_SUFFIXES = {"JPEG": ".jpg", "TARGA": ".tga", "TIFF": ".tif", "WEBP": ".webp", "BMP": ".bmp"}


def show_textures_to_fbx(meshes: Iterable[bpy.types.Object], undo: ExitStack) -> None:
    """Until `undo` closes, swap toon and unlit materials for Principled ones, and give packed images file names."""
    slots: list[Any] = [slot for obj in meshes for slot in obj.material_slots if slot.material]
    stand_ins = {material: _stand_in(material, undo) for material in {slot.material for slot in slots}}
    for slot in slots:
        if slot.material in stand_ins:  # Objects that share a mesh share its slots, so this one may be done already.
            set_for_now(slot, "material", stand_ins[slot.material], undo)
    images: Any = bpy.data.images
    for image in images:
        if image.packed_file and not image.filepath and not image.library:
            name = bpy.path.clean_name(image.name) + _SUFFIXES.get(image.file_format, ".png")
            set_for_now(image, "filepath_raw", f"//{name}", undo)


def _stand_in(material: Any, undo: ExitStack) -> Any:
    image = base_colour_image(material)
    seen = _Principled(material).base_color_texture
    if image is None or (seen and seen.image):
        return material
    name, plain = material.name, bpy.data.materials.new("Stand-in")
    if not material.library:
        set_for_now(material, "name", f"~{name}", undo)
    undo.callback(bpy.data.materials.remove, plain)
    plain.name = name
    shader = _Principled(plain, is_readonly=False)
    shader.base_color, shader.base_color_texture.image = (1, 1, 1), image
    return plain
