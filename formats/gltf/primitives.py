"""One primitive's vertices and triangles, whether plain or packed by Draco."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...solver.model.arrays import AnyArray, Floats, Ints
from .accessors import as_floats, as_indices, read_floats, read_stored
from .document import Document
from .structure import COMPONENT_TYPES, DRACO, Json, array, field

TRIANGLES, STRIP, FAN = 4, 5, 6


class Primitive:
    """A primitive that has positions.

    count:     the number of rows in its attributes, which other primitives may share.
    used:      the (n,) rows that it draws. They are its vertices, as in Blender.
    triangles: (m, 3) indices into `used`.
    """

    def __init__(self, document: Document, entry: Json) -> None:
        self.document, self.entry = document, entry
        self.count: int = document.json["accessors"][entry["attributes"]["POSITION"]]["count"]
        self._draco: Json | None = field(entry, "extensions", DRACO)
        self._decoded: Any = self._decode(self._draco["bufferView"]) if self._draco else None
        corners, mode = self._corners(), field(entry, "mode", default=TRIANGLES)
        is_used = np.bincount(corners, minlength=self.count) > 0
        self.used: Ints = np.flatnonzero(is_used)
        places = np.cumsum(is_used, dtype=np.int32) - 1
        self.triangles = _triangles(places[corners], TRIANGLES if self._draco else mode)

    def _decode(self, view: int) -> Any:
        try:
            import DracoPy
        except ImportError as error:
            raise self.document.error(
                "it is compressed with Draco, which needs DracoPy, and the extension for Windows does not have that. "
                "Export the file without Draco, or use the command `expression-transfer`, which pip installs with it"
            ) from error
        try:
            decoded = DracoPy.decode(bytes(self.document.view(view)))
        except (DracoPy.FileTypeException, ValueError, TypeError, MemoryError) as error:
            raise self.document.error(f"the Draco data of bufferViews[{view}] is damaged: {error}") from error
        if not isinstance(decoded, DracoPy.DracoMesh):
            raise self.document.error(f"the Draco data of bufferViews[{view}] is not a mesh")
        return decoded

    def _corners(self) -> Ints:
        index = field(self.entry, "indices")
        if self._decoded is not None:
            stored: AnyArray = np.asarray(self._decoded.faces, np.uint32)
        elif index is None:
            return np.arange(self.count)
        else:
            stored = read_stored(self.document, index)
        return as_indices(self.document, index, stored, self.count, "vertices").ravel()

    def has(self, attribute: str) -> bool:
        return field(self.entry["attributes"], attribute) is not None

    def of_vertices(self, index: int, rows: Floats) -> Floats:
        if len(rows) != self.count:
            raise self.document.error(f"accessors[{index}] has {len(rows):,} elements for {self.count:,} vertices")
        return rows if len(self.used) == self.count else rows[self.used]

    def all_rows(self, attribute: str) -> AnyArray:
        """Return an attribute's (count, k) values as stored, including the rows that are not drawn."""
        index, packed = self.entry["attributes"][attribute], field(self._draco or {}, "attributes", attribute)
        if packed is None:
            return read_stored(self.document, index)
        found = self._decoded.get_attribute_by_unique_id(packed)
        if found is None or found["data"] is None:
            raise self.document.error(f"the Draco data lacks the {attribute} of accessors[{index}]")
        kind = self.document.json["accessors"][index]["componentType"]
        with np.errstate(invalid="ignore"):  # The decoder returns some integers as floats.
            return np.asarray(found["data"]).astype(COMPONENT_TYPES[kind], copy=False)

    def _stored(self, attribute: str) -> tuple[int, AnyArray]:
        index = self.entry["attributes"][attribute]
        return index, self.of_vertices(index, self.all_rows(attribute))

    def floats(self, attribute: str, *widths: int) -> Floats:
        """Return an attribute's (n, k) values. NaN is refused in positions, and elsewhere read as 0, as viewers do."""
        index, stored = self._stored(attribute)
        values = as_floats(self.document, index, stored, widths)
        if np.isfinite(values).all():
            return values
        if attribute == "POSITION":
            raise self.document.error(f"accessors[{index}] holds a position that is not a finite number")
        return np.nan_to_num(values, posinf=0, neginf=0)

    def influences(self, joint_count: int) -> tuple[Ints, Floats]:
        """Return the (n, k) joints and their weights, from all sets of four."""
        joints: list[Ints] = [np.zeros((len(self.used), 0), np.int32)]
        weights = [np.zeros((len(self.used), 0), np.float32)]
        while self.has(f"JOINTS_{len(joints) - 1}") and self.has(f"WEIGHTS_{len(joints) - 1}"):
            index, stored = self._stored(f"JOINTS_{len(joints) - 1}")
            weights.append(np.maximum(self.floats(f"WEIGHTS_{len(joints) - 1}", 4), 0))
            if stored.shape[1] != 4:
                raise self.document.error(f"accessors[{index}] does not have four joints for each vertex")
            joints.append(as_indices(self.document, index, stored * (weights[-1] > 0), joint_count, "joints"))
        return np.hstack(joints), np.hstack(weights)

    def morph(self, number: int) -> Floats:
        """Return the (n, 3) stored offsets of one morph target."""
        targets = array(self.entry, "targets")
        index = field(targets[number], "POSITION") if number < len(targets) else None
        if index is None:
            return np.zeros((len(self.used), 3), np.float32)
        return self.of_vertices(index, read_floats(self.document, index, 3))


def _triangles(corners: Ints, mode: int) -> Ints:
    if mode == TRIANGLES:
        return corners[: len(corners) // 3 * 3].reshape(-1, 3)
    if mode not in (STRIP, FAN) or len(corners) < 3:
        return np.zeros((0, 3), np.int32)
    triangles = np.c_[corners[:-2], corners[1:-1], corners[2:]]
    if mode == FAN:
        triangles[:, 0] = corners[0]
    else:
        triangles[1::2, 1:] = triangles[1::2, :0:-1].copy()
    return np.asarray(triangles)
