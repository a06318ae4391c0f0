"""Checks on arrays as they come in, so that the rest of the solver can trust them."""

from __future__ import annotations

import numpy as np

from .arrays import Floats, Ints
from .errors import TransferError
from .evidence import Evidence
from .face import Face
from .limits import check_size


def checked(face: Face, what: str) -> Face:
    """Validate `face`, and return it with contiguous float32 and int32 arrays. `checked_key` validates its keys."""
    vertices = np.ascontiguousarray(face.vertices, np.float32)
    if vertices.ndim != 2 or vertices.shape[1] != 3:
        raise TransferError(f"The {what}'s vertices must have shape (n, 3), not {vertices.shape}")
    count = len(vertices)
    check_size(count, 0, f"The {what}")
    if not np.isfinite(vertices).all():
        raise TransferError(f"Vertex {_first_not_finite(vertices)} of the {what} has a coordinate that is not finite")
    triangles = _indices(face.triangles, count, f"The {what}'s triangles")
    if not triangles.size:
        raise TransferError(f"The {what} has no faces")
    if triangles.ndim != 2 or triangles.shape[1] != 3:
        raise TransferError(f"The {what}'s triangles must have shape (m, 3), not {triangles.shape}")
    marks = {name: np.unique(_indices(mark, count, f"The {what}'s mark {name}")) for name, mark in face.marks.items()}
    protect = face.protect
    if protect is not None:
        protect = np.array(protect, np.float32)
        if protect.shape != (count,) or not ((protect >= 0) & (protect <= 1)).all():
            raise TransferError(f"The {what}'s protect must hold one weight from 0 to 1 for each vertex")
    _check_evidence(face.evidence, count, len(triangles), what)
    marks = {name: mark for name, mark in marks.items() if len(mark)}
    if not all(0 <= line <= 1 for line in face.lid_lines.values()):
        raise TransferError(f"The {what}'s lid_lines must be from 0 to 1")
    return Face(vertices, triangles, marks, face.keys, protect, face.evidence, face.lid_lines)


def _check_evidence(evidence: Evidence, vertices: int, triangles: int, what: str) -> None:
    shapes = [
        ("up", evidence.up, (3,)),
        ("object_of", evidence.object_of, (vertices,)),
        ("material_of", evidence.material_of, (triangles,)),
        ("uvs", evidence.uvs, (triangles, 3, 2)),
        ("tints", evidence.tints, (triangles, 3, 3)),
        *((f"own key {name!r}", offsets, (vertices, 3)) for name, offsets in evidence.own_keys.items()),
    ]
    for name, values, shape in shapes:
        if values is not None and np.shape(values) != shape:
            raise TransferError(f"The {what}'s evidence {name} must have shape {shape}, not {np.shape(values)}")
    for name, indices, among in (
        ("object_of", evidence.object_of, evidence.objects),
        ("material_of", evidence.material_of, evidence.materials),
    ):
        if indices is not None and not 0 <= indices.min() <= indices.max() < len(among):
            raise TransferError(f"The {what}'s evidence {name} must hold numbers from 0 to {len(among) - 1}")
    for bone in evidence.bones:
        _indices(bone.vertices, vertices, f"The {what}'s bone {bone.name!r}")


def check_key_shape(name: str, offsets: Floats, count: int) -> None:
    if np.shape(offsets) != (count, 3):
        raise TransferError(f"Key {name!r} must have shape ({count}, 3), not {np.shape(offsets)}")


def checked_key(name: str, offsets: Floats) -> Floats:
    """The offsets of a source key as a contiguous float32 array."""
    offsets = np.ascontiguousarray(offsets, np.float32)
    if not np.isfinite(offsets).all():
        raise TransferError(f"Key {name!r} has a coordinate that is not finite, at vertex {_first_not_finite(offsets)}")
    return offsets


def _first_not_finite(vectors: Floats) -> int:
    return int(np.isfinite(vectors).all(axis=1).argmin())


def _indices(values: Ints, count: int, what: str) -> Ints:
    values = np.asarray(values)
    if values.size and (values.dtype.kind not in "iu" or values.min() < 0 or values.max() >= count):
        raise TransferError(f"{what} must hold vertex indices from 0 to {count - 1}")
    return np.ascontiguousarray(values, np.int32)
