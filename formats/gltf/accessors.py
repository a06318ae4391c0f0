"""Reads glTF accessors as numpy arrays."""

from __future__ import annotations

import numpy as np

from ...solver.model.arrays import AnyArray, Floats, Ints
from ..limits import MAX_NUMBERS, check_limit
from .document import Document
from .structure import COMPONENT_TYPES, WIDTHS, Json, array, field


def _rows(document: Document, place: Json, component_type: int, count: int, width: int, index: int) -> AnyArray:
    """Return a (count, width) view of the buffer view that `place` refers to. `index` names the accessor in errors."""
    content, dtype = document.view(place["bufferView"]), np.dtype(COMPONENT_TYPES[component_type])
    start, size = field(place, "byteOffset", default=0), width * dtype.itemsize
    stride = field(document.json["bufferViews"][place["bufferView"]], "byteStride") or size
    if stride < size:
        raise document.error(f"the elements of accessors[{index}] overlap: its byteStride is {stride}")
    if not count:
        return np.zeros((0, width), dtype)
    if start + stride * (count - 1) + size > len(content):
        raise document.error(f"accessors[{index}] reaches past the end of bufferViews[{place['bufferView']}]")
    return np.ndarray((count, width), dtype, content, start, (stride if count > 1 else size, dtype.itemsize))


def read_stored(document: Document, index: int) -> AnyArray:
    """Return an accessor as (count, width) in its stored type. The result may be a view of the file's bytes."""
    accessor = document.json["accessors"][index]
    component_type, count, width = accessor["componentType"], accessor["count"], WIDTHS[accessor["type"]]
    check_limit(document.path, count * width, MAX_NUMBERS, f"numbers in accessors[{index}]")
    if field(accessor, "bufferView") is None:
        values = np.zeros((count, width), COMPONENT_TYPES[component_type])
    else:
        values = _rows(document, accessor, component_type, count, width, index)
    if sparse := field(accessor, "sparse"):
        indices = _rows(document, sparse["indices"], sparse["indices"]["componentType"], sparse["count"], 1, index)
        if len(indices) and indices.max() >= count:
            raise document.error(f"a sparse index of accessors[{index}] is past its {count:,} elements")
        values = values.copy()
        values[indices[:, 0]] = _rows(document, sparse["values"], component_type, sparse["count"], width, index)
    return values


def as_floats(document: Document, index: int, stored: AnyArray, widths: tuple[int, ...]) -> Floats:
    """Convert (count, width) `stored` values to float32, scaling normalized integers. The width must be in `widths`."""
    if stored.shape[1] not in widths:
        raise document.error(f"accessors[{index}] has elements of {stored.shape[1]} numbers, not of {widths[0]}")
    if document.json["accessors"][index].get("normalized") is True and stored.dtype.kind != "f":
        return np.asarray(np.maximum(stored / np.float32(np.iinfo(stored.dtype).max), -1), np.float32)
    return np.array(stored, np.float32)


def read_floats(document: Document, index: int, *widths: int) -> Floats:
    values = as_floats(document, index, read_stored(document, index), widths)
    if not np.isfinite(values).all():
        raise document.error(f"accessors[{index}] holds a number that is not finite")
    return values


def as_indices(document: Document, index: int, stored: AnyArray, below: int, what: str) -> Ints:
    """Convert `stored` values to int32 indices, which must be less than `below`, the number of `what`."""
    if stored.dtype.kind != "u":
        raise document.error(f"accessors[{index}] must hold unsigned whole numbers")
    if stored.size and stored.max() >= below:
        raise document.error(f"accessors[{index}] holds the index {stored.max():,}, and there are {below:,} {what}")
    return stored.astype(np.int32)


def check_extents(document: Document) -> None:
    """Refuse a file with truncated data anywhere, even outside the face, since its copy would be broken too."""
    for index, accessor in enumerate(array(document.json, "accessors")):
        if field(accessor, "bufferView") is not None and not accessor["type"].startswith("MAT"):
            _rows(document, accessor, accessor["componentType"], accessor["count"], WIDTHS[accessor["type"]], index)
    for index in range(len(array(document.json, "bufferViews"))):
        document.view(index)
