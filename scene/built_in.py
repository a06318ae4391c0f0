"""The built-in source face and the sample head as objects."""

from __future__ import annotations

import bpy
import numpy as np

from ..pipeline.built_in import NAME, SAMPLE_NAME, built_in_face, open_arrays, stored_face
from ..solver.model.face import Face
from .marks import write_mark
from .meshes import active_scene, add_key, mesh_of, new_mesh, paint, write_key


def _add(name: str, collection: bpy.types.Collection | None) -> bpy.types.Object:
    with open_arrays(name) as data:
        face, colours = stored_face(data), data["colours"]
        obj = bpy.data.objects.new(name, new_mesh(name, face.vertices, data["face_sizes"], data["face_vertices"]))
    (collection or bpy.context.collection or active_scene().collection).objects.link(obj)
    paint(mesh_of(obj), colours)
    write_marks_and_keys(obj, face)
    return obj


def write_marks_and_keys(obj: bpy.types.Object, face: Face) -> None:
    """Give a new object, made of the face's vertices, the face's marks and keys."""
    for mark, vertices in face.marks.items():
        write_mark(obj, mark, vertices)
    if face.keys:
        add_key(obj, "Basis")
    for key_name, offsets in face.keys.items():
        write_key(add_key(obj, key_name), face.vertices + offsets)


def add_built_in_face(collection: bpy.types.Collection | None = None) -> bpy.types.Object:
    """Add the face, with its parts, keys and marks, as one object. It is a source like any other."""
    return _add(NAME, collection)


def add_sample_scene() -> tuple[bpy.types.Object, bpy.types.Object]:
    """Add the built-in face and, beside it, a marked head of another shape and topology that has no keys."""
    target = _add(SAMPLE_NAME, None)
    source = add_built_in_face()
    source.location.x = -1.3 * float(np.ptp(built_in_face().face.vertices[:, 0]))
    return source, target
