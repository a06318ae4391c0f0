"""Reads and writes a binary FBX file as a tree of nodes. Properties that are not edited keep their exact bytes.

Blender's own writer cannot be used for this: it replaces the file's id and date, and compresses every array again.
"""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...solver.model.errors import TransferError
from ..atomic import Approval, atomic_file, writing
from ..limits import MAX_NUMBERS, UnreadableError, check_limit, read_whole

MAGIC = b"Kaydara FBX Binary  \0\x1a\0"
_START = len(MAGIC) + 4
_64_BIT_VERSION = 7500  # Offsets have 64 bits from this version on.
_SCALARS = {b"Y": "<h", b"Z": "<b", b"B": "<?", b"C": "<B", b"I": "<i", b"F": "<f", b"D": "<d", b"L": "<q"}
_ARRAYS = {b"f": "<f4", b"d": "<f8", b"l": "<i8", b"i": "<i4", b"b": "u1", b"c": "u1"}
_MAX_DEPTH = 100
# The footer is an id, zeros up to a multiple of 16 bytes, and then this many bytes that start with the version.
_FOOTER_ID, _FOOTER_END = 16, 140


class Long(int):
    """An integer that is stored in 64 bits, such as an object's id or a time."""


def encoded(value: Any) -> bytes:
    """Return the bytes of one property: its type code, then its value."""
    if isinstance(value, np.ndarray):
        code = next(code for code, kind in _ARRAYS.items() if value.dtype == kind)
        content = zlib.compress(value.tobytes(), 1)
        return code + struct.pack("<III", value.size, 1, len(content)) + content
    if isinstance(value, bytes):
        return b"S" + struct.pack("<I", len(value)) + value
    code = b"L" if isinstance(value, Long) else b"I" if isinstance(value, int) else b"D"
    return code + struct.pack(_SCALARS[code], value)


@dataclass(eq=False)
class Node:
    """One record of the file. `properties` are encoded, and `is_closed` says whether a null record ends `children`."""

    name: bytes
    properties: list[bytes | memoryview] = field(default_factory=list)
    children: list[Node] = field(default_factory=list)
    is_closed: bool = False

    def all(self, name: bytes) -> list[Node]:
        return [child for child in self.children if child.name == name]

    def add(self, name: bytes, *values: Any) -> Node:
        self.children.append(child := Node(name, list(map(encoded, values))))
        self.is_closed = True
        return child

    def value(self, number: int) -> Any:
        """Return the property at this index if it is a number or a string, and otherwise None."""
        stored = self.properties[number] if number < len(self.properties) else b""
        code = bytes(stored[:1])
        if code in _SCALARS:
            return struct.unpack_from(_SCALARS[code], stored, 1)[0]
        return bytes(stored[5:]) if code == b"S" else None


class Tree:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._content = memoryview(read_whole(path))
        if self._content[: len(MAGIC)] != MAGIC or len(self._content) < _START:
            raise self.error("it is not a binary FBX file. Export it as one, if it is ASCII FBX")
        self.version: int = struct.unpack_from("<I", self._content, len(MAGIC))[0]
        if self.version < 7100:
            raise self.error(f"it is FBX version {self.version}, and the oldest that can be read is 7100")
        self._record = struct.Struct("<QQQB" if self.version >= _64_BIT_VERSION else "<IIIB")
        self.root = Node(b"")
        try:
            self._footer_start = self._read_children(self.root, _START, len(self._content), 0)
        except struct.error as error:
            raise self.error("it is cut short") from error
        if not self.root.is_closed:
            raise self.error("it is cut short")

    def error(self, cause: str) -> UnreadableError:
        return UnreadableError(self.path, cause)

    def _read_children(self, parent: Node, at: int, stop: int, depth: int) -> int:
        while at < stop and not parent.is_closed:
            end, count, _, name_length = self._record.unpack_from(self._content, at)
            start, at = at, at + self._record.size + name_length
            parent.is_closed = not end
            if parent.is_closed:
                break
            if not at <= end <= stop or depth > _MAX_DEPTH:
                raise self.error(f"it is cut short or damaged at byte {start:,}")
            node = Node(bytes(self._content[at - name_length : at]))
            for _ in range(count):
                after = at + self._property_size(at)
                if after > end:
                    raise self.error(f"it is damaged at byte {at:,}")
                node.properties.append(self._content[at:after])
                at = after
            if self._read_children(node, at, end, depth + 1) != end:
                raise self.error(f"it is damaged at byte {start:,}")
            parent.children.append(node)
            at = end
        return at

    def _property_size(self, at: int) -> int:
        code = bytes(self._content[at : at + 1])
        if code in _SCALARS:
            return 1 + struct.calcsize(_SCALARS[code])
        if code in (b"S", b"R"):
            return 5 + int(struct.unpack_from("<I", self._content, at + 1)[0])
        if code not in _ARRAYS:
            raise self.error(f"it is damaged at byte {at:,}")
        count, _, size = struct.unpack_from("<III", self._content, at + 1)
        check_limit(self.path, count, 3 * MAX_NUMBERS, "numbers in one array")
        return 13 + int(size)

    def array(self, parent: Node, name: bytes) -> Any:
        """Return the (n,) array that the child of this name holds, or an empty one if there is no such child."""
        stored = next((child.properties[0] for child in parent.all(name) if child.properties), b"")
        if bytes(stored[:1]) not in _ARRAYS:
            return np.zeros(0, int)
        dtype = np.dtype(_ARRAYS[bytes(stored[:1])])
        count, is_compressed, _ = struct.unpack_from("<III", stored, 1)
        try:
            content = stored[13:]
            if is_compressed:
                content = zlib.decompressobj().decompress(content, count * dtype.itemsize + 1)
            return np.frombuffer(content, dtype, count)
        except (zlib.error, ValueError) as error:
            raise self.error(f"an array of {name.decode()} is damaged") from error

    def _serialise(self, parent: Node, at: int, written: list[bytes | memoryview]) -> int:
        """Append the bytes of the children, which start at offset `at`, to `written`. Return the offset of the end."""
        for node in parent.children:
            place, size = len(written), sum(map(len, node.properties))
            written += [b"", node.name, *node.properties]
            at = self._serialise(node, at + self._record.size + len(node.name) + size, written)
            written[place] = self._record.pack(at, len(node.properties), size, len(node.name))
        written.append(bytes(self._record.size * parent.is_closed))
        return at + len(written[-1])

    def _footer(self, at: int) -> Iterator[bytes | memoryview]:
        footer = self._content[self._footer_start :]
        if len(footer) < _FOOTER_ID + _FOOTER_END or (at - self._footer_start) % 16 == 0:
            yield footer
        else:
            yield from (footer[:_FOOTER_ID], bytes(4 + 16 - (at + _FOOTER_ID + 4) % 16), footer[-_FOOTER_END:])

    def save(self, path: Path, approve: Approval | None = None) -> None:
        """Write the file atomically."""
        written: list[bytes | memoryview] = [self._content[:_START]]
        try:
            end = self._serialise(self.root, _START, written)
        except struct.error as error:
            raise TransferError(f"{path.name} would be larger than FBX {self.version} can be") from error
        with writing(path), atomic_file(path, approve) as scratch, scratch.open("wb") as file:
            file.writelines([*written, *self._footer(end)])
