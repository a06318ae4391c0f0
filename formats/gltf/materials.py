"""Reads a glTF material's base colour and transparency as a small image, and the UVs that go with it."""

from __future__ import annotations

import io
import warnings

import numpy as np

from ...pipeline.stores.materials import plain_material, sampled, textured_material
from ...solver.model.arrays import Floats, Ints
from ...solver.model.errors import TransferError
from ...solver.model.evidence import Material
from .document import Document
from .primitives import Primitive
from .structure import Json, field

# Pillow would try many more formats, some of them through other programs.
_IMAGE_FORMATS = ("PNG", "JPEG", "WEBP")


def _colour(material: Json) -> tuple[Json | None, list[float]]:
    """Return the texture and the factor of a material's base colour."""
    older = field(material, "extensions", "KHR_materials_pbrSpecularGlossiness")
    entry, stem = (older, "diffuse") if older else (field(material, "pbrMetallicRoughness", default={}), "baseColor")
    return field(entry, f"{stem}Texture"), field(entry, f"{stem}Factor", default=[1, 1, 1, 1])


class Materials:
    """Reads a document's materials and their images, each only once."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._materials: dict[int | None, Material] = {None: Material("")}
        self._images: dict[int | None, Ints | None] = {None: None}

    def of(self, primitive: Primitive) -> Material:
        index = field(primitive.entry, "material")
        if index not in self._materials:
            entry = self._document.json["materials"][index]
            self._materials[index] = self._read(str(entry.get("name") or f"Material_{index}"), entry)
        return self._materials[index]

    def _read(self, name: str, material: Json) -> Material:
        texture, factor = _colour(material)
        uses_alpha = material.get("alphaMode") in ("MASK", "BLEND")
        if texture is None:
            glass = field(material, "extensions", "KHR_materials_transmission", "transmissionFactor", default=0)
            return plain_material(name, np.array(factor[:3], float), factor[3] if uses_alpha else 1, glass)
        entry = self._document.json["textures"][texture["index"]]
        source = field(entry, "source", default=field(entry, "extensions", "EXT_texture_webp", "source"))
        if source not in self._images:
            self._images[source] = self._decoded(self._document.json["images"][source])
        return textured_material(name, self._images[source], uses_alpha)

    def _decoded(self, image: Json) -> Ints | None:
        """Return (rows, columns, 4) bytes, or None for a missing, damaged or huge image, as colour is only a hint."""
        from PIL import Image

        view, uri = field(image, "bufferView"), field(image, "uri", default="")
        try:
            file = io.BytesIO(self._document.linked(uri, "") if view is None else self._document.view(view))
            with warnings.catch_warnings(action="error"), Image.open(file, formats=_IMAGE_FORMATS) as opened:
                return sampled(np.asarray(opened.convert("RGBA"))[::-1]).copy()
        except (TransferError, OSError, ValueError, SyntaxError, Warning, Image.DecompressionBombError):
            return None


def read_uvs(primitive: Primitive) -> Floats | None:
    """Return the (n, 2) UVs of the base colour's texture, with v pointing up."""
    index = field(primitive.entry, "material")
    texture = (_colour(primitive.document.json["materials"][index])[0] if index is not None else None) or {}
    change = field(texture, "extensions", "KHR_texture_transform", default={})
    attribute = f"TEXCOORD_{field(change, 'texCoord', default=field(texture, 'texCoord', default=0))}"
    if not primitive.has(attribute):
        return None
    angle = float(field(change, "rotation", default=0))
    turn = np.array([(np.cos(angle), -np.sin(angle)), (np.sin(angle), np.cos(angle))])
    scale = np.array(field(change, "scale", default=1), float)
    offset = np.array(field(change, "offset", default=0), float)
    uvs = (primitive.floats(attribute, 2) * scale) @ turn + offset
    return np.asarray(np.clip(uvs * (1, -1) + (0, 1), -1e9, 1e9), np.float32)
