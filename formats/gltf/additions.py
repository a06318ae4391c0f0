"""Appends arrays to a document. What it already holds keeps its indices and its bytes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...solver.model.arrays import Floats, Ints
from .document import Document
from .structure import COMPONENT_TYPES, DRACO, Json, array, field

FLOAT, VERTEX_DATA, INDEX_DATA = 5126, 34962, 34963
_KINDS = {np.dtype(name): kind for kind, name in COMPONENT_TYPES.items()}


def _accessor_uses(root: Json) -> Iterator[int]:
    for mesh in array(root, "meshes"):
        for primitive in mesh["primitives"]:
            yield field(primitive, "indices")
            for attributes in (primitive["attributes"], *array(primitive, "targets")):
                yield from attributes.values()
    for animation in array(root, "animations"):
        for sampler in animation["samplers"]:
            yield from (sampler["input"], sampler["output"])
    yield from (field(skin, "inverseBindMatrices") for skin in array(root, "skins"))


def _views_of(accessor: Json) -> set[int]:
    places = (accessor, field(accessor, "sparse", "indices"), field(accessor, "sparse", "values"))
    return {view for place in places if place and (view := field(place, "bufferView")) is not None}


def _view_uses(root: Json) -> Iterator[int]:
    for entry in (*array(root, "accessors"), *array(root, "images")):
        yield from _views_of(entry) if "componentType" in entry else [field(entry, "bufferView")]
    for mesh in array(root, "meshes"):
        yield from (field(primitive, "extensions", DRACO, "bufferView") for primitive in mesh["primitives"])


class Additions:
    """Adds accessors and views. The index of one that is no longer used is reused for the next new one."""

    def __init__(self, document: Document) -> None:
        self._document, self._root = document, document.json
        self._uses = {"accessors": Counter(_accessor_uses(self._root)), "bufferViews": Counter(_view_uses(self._root))}
        self._free: dict[str, list[int]] = {"accessors": [], "bufferViews": []}

    def _give_up(self, kind: str, index: int) -> bool:
        self._uses[kind][index] -= 1
        if is_free := self._uses[kind][index] == 0:
            self._free[kind].append(index)
        return is_free

    def release(self, accessor: int) -> None:
        if self._give_up("accessors", accessor):
            for view in _views_of(self._root["accessors"][accessor]):
                self._give_up("bufferViews", view)

    def _place(self, kind: str, entry: Json) -> int:
        entries = self._root[kind] = array(self._root, kind)
        index = self._free[kind].pop() if self._free[kind] else len(entries)
        entries[index : index + 1] = [entry]
        return index

    def append(self, content: bytes) -> Json:
        """Store the bytes, and return their buffer, offset and length."""
        document = self._document
        buffers = self._root["buffers"] = array(self._root, "buffers")
        place = {"buffer": document.own_buffers, "byteOffset": len(document.added), "byteLength": len(content)}
        document.added += content + bytes(-len(content) % 4)
        buffers[document.own_buffers :] = [{"byteLength": len(document.added)}]
        return place

    def view(self, content: bytes, **more: int) -> int:
        return self._place("bufferViews", self.append(content) | more)

    def scalars(self, values: Floats, like: Json | None = None) -> int:
        """Add an accessor of (n,) values, and return its index. It keeps the name and other fields of `like`."""
        entry = {name: value for name, value in (like or {}).items() if name not in ("byteOffset", "sparse")}
        entry |= {"componentType": _KINDS[values.dtype], "type": "SCALAR", "count": values.size}
        if like is None or "min" in like or "max" in like:
            entry |= {"min": [values.min().item()], "max": [values.max().item()]}
        return self._place("accessors", entry | {"bufferView": self.view(values.tobytes())})

    def vectors(self, values: Floats, *, bounded: bool = False, target: int = VERTEX_DATA) -> int:
        """Add a primitive's accessor of (n, k) values, with k from 1 to 4, and return its index."""
        kind = "SCALAR" if values.shape[1] == 1 else f"VEC{values.shape[1]}"
        entry: Json = {"componentType": _KINDS[values.dtype], "type": kind, "count": len(values)}
        if bounded:
            entry |= {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
        layout = {"target": target}
        # glTF wants each vertex to start at a multiple of 4 bytes.
        if target == VERTEX_DATA and (spare := -values.shape[1] * values.itemsize % 4):
            values = np.pad(values, ((0, 0), (0, spare // values.itemsize)))
            layout["byteStride"] = values.shape[1] * values.itemsize
        return self._place("accessors", entry | {"bufferView": self.view(values.tobytes(), **layout)})

    def sparse_vectors(self, count: int, rows: Ints, values: Floats, *, bounded: bool) -> int:
        """Add an accessor of `count` vectors, which are zero except for the (n, k) `values` in the ascending `rows`."""
        if not len(rows):  # An accessor with no data is valid, but some importers fail on it.
            rows, values = np.zeros(1, int), np.zeros((1, values.shape[1]))
        rows, values = rows.astype("<u2" if count <= 0xFFFF else "<u4"), values.astype("<f4")
        sparse = {
            "count": len(rows),
            "indices": {"bufferView": self.view(rows.tobytes()), "componentType": _KINDS[rows.dtype]},
            "values": {"bufferView": self.view(values.tobytes())},
        }
        entry: Json = {"componentType": FLOAT, "type": f"VEC{values.shape[1]}", "count": count, "sparse": sparse}
        if bounded:
            every = values if len(rows) == count else np.vstack([values, np.zeros_like(values[0])])
            entry |= {"min": every.min(axis=0).tolist(), "max": every.max(axis=0).tolist()}
        return self._place("accessors", entry)
