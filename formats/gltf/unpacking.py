"""Decompresses meshopt and Draco files for Blender's importer, which in many builds reads neither."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from .accessors import check_extents
from .additions import Additions
from .document import Document, meshopt_of
from .instances import drawn_primitives
from .primitives import Primitive
from .saving import save_document
from .structure import COMPONENT_TYPES, DRACO, MESHOPT, Json, array, drop_extension, field


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """Yield a temporary decompressed copy, or `path` itself if it is not compressed. A damaged file raises."""
    document = Document(path)
    check_extents(document)
    root, additions = document.json, Additions(document)
    for index, view in list(enumerate(array(root, "bufferViews"))):
        if meshopt_of(view):
            view |= additions.append(bytes(document.view(index)))
            del view["extensions"]
    for entry in (entry for mesh in array(root, "meshes") for entry in drawn_primitives(mesh)):
        if field(entry, "extensions", DRACO):
            _unpack_draco(document, additions, entry)
    if not document.added:
        yield path
        return
    for extension in (DRACO, *MESHOPT):
        drop_extension(root, extension)
    with tempfile.TemporaryDirectory(prefix="expression_transfer_") as folder:
        # The container stays the same, so that a .gltf can go on linking to textures wherever they are.
        copy = Path(folder, "unpacked.gltf" if document.binary is None else "unpacked.glb")
        save_document(document, copy)
        yield copy


def _unpack_draco(document: Document, additions: Additions, entry: Json) -> None:
    primitive, accessors = Primitive(document, entry), document.json["accessors"]
    arrays = {
        entry["attributes"][name]: primitive.all_rows(name) for name in entry["attributes"] if primitive.has(name)
    }
    if (indices := field(entry, "indices")) is not None:
        arrays[indices] = primitive.used[primitive.triangles].reshape(-1, 1)
    for index, rows in arrays.items():
        content = np.ascontiguousarray(rows, COMPONENT_TYPES[accessors[index]["componentType"]]).tobytes()
        accessors[index] |= {"bufferView": additions.view(content), "byteOffset": 0, "count": len(rows)}
    del entry["extensions"][DRACO]
