"""Records the cut that Open Face made in Blender, so that the same cut can later be made in the head's own file."""

from __future__ import annotations

import zlib
from io import BytesIO

import numpy as np
from scipy import sparse

from ..solver.model.arrays import Floats
from ..solver.model.face import Face
from ..solver.surgery.opened import OpenedFace

_MAPS = ("vertex_map", "corner_map")
_MAP_ARRAYS = ("data", "indices", "indptr", "shape")


def cut_record(opened: OpenedFace, seen: Floats) -> bytes:
    """Return the record of `opened`, which was cut from a head with its vertices at the (N, 3) positions `seen`."""
    arrays = {name: value for name, value in vars(opened).items() if isinstance(value, np.ndarray)}
    for name in _MAPS:
        arrays |= {f"{name}.{part}": np.asarray(getattr(getattr(opened, name), part)) for part in _MAP_ARRAYS}
    arrays |= {"offsets": opened.face.vertices - opened.vertex_map @ seen, "triangles": opened.face.triangles}
    # Most of the mesh is uncut, so its indices count up. Their differences compress ten times as fast.
    arrays |= {name: np.diff(one, axis=0, prepend=one[:1] * 0) for name, one in arrays.items() if one.dtype.kind == "i"}
    np.savez(file := BytesIO(), **arrays)  # type: ignore[arg-type]  # None of the names is its option.
    return zlib.compress(file.getbuffer(), level=1)


def recorded_cut(record: bytes) -> OpenedFace:
    """Return the opened face. Its vertices are offsets from the positions that `vertex_map` interpolates."""
    arrays = dict(np.load(BytesIO(zlib.decompress(record))))
    arrays |= {name: one.cumsum(axis=0, dtype=one.dtype) for name, one in arrays.items() if one.dtype.kind == "i"}
    for name in _MAPS:
        *entries, shape = (arrays.pop(f"{name}.{part}") for part in _MAP_ARRAYS)
        arrays[name] = sparse.csr_matrix(tuple(entries), tuple(shape))
    return OpenedFace(Face(arrays.pop("offsets"), arrays.pop("triangles")), **arrays)
