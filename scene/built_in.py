"""The built-in source face, which the build puts in `presets/`."""

from __future__ import annotations

from functools import cache
from pathlib import Path

import bpy
import numpy as np

from ..solver.arrays import Floats, Ints
from ..solver.errors import TransferError
from ..solver.face import Face
from .faces import SceneFace
from .marks import write_mark
from .meshes import add_key, new_mesh, write_key

NAME = "Built-in Face"
PATH = Path(__file__).resolve().parent.parent / "presets" / "built_in_face.npz"
MARK_PREFIX = "mark:"


def _load(*names: str) -> dict[str, Floats | Ints]:
    """The named arrays, and the marks."""
    if not PATH.is_file():
        raise TransferError(f"The built-in face is missing from {PATH.parent}. Install the extension's zip again")
    with np.load(PATH) as data:
        return {name: data[name] for name in data.files if name in names or name.startswith(MARK_PREFIX)}


@cache
def built_in_key_names() -> tuple[str, ...]:
    return tuple(_load("key_names")["key_names"].tolist())


@cache
def built_in_face() -> SceneFace:
    data = _load("vertices", "triangles", "key_offsets")
    marks = {name.removeprefix(MARK_PREFIX): data[name] for name in data if name.startswith(MARK_PREFIX)}
    keys = dict(zip(built_in_key_names(), data["key_offsets"], strict=True))
    return SceneFace(NAME, Face(data["vertices"], data["triangles"], marks, keys))


def add_built_in_face(collection: bpy.types.Collection | None = None) -> bpy.types.Object:
    """Add the face, with its parts, keys and marks, as one object. It is a source like any other."""
    face, polygons = built_in_face().face, _load("face_sizes", "face_vertices")
    obj = bpy.data.objects.new(NAME, new_mesh(NAME, face.vertices, polygons["face_sizes"], polygons["face_vertices"]))
    (collection or bpy.context.collection).objects.link(obj)
    for mark, vertices in face.marks.items():
        write_mark(obj, mark, vertices)
    add_key(obj, "Basis")
    for name, offsets in face.keys.items():
        write_key(add_key(obj, name), face.vertices + offsets)
    return obj
