"""A glTF file as it is stored: its JSON, its buffers, and the files beside it that it links to."""

from __future__ import annotations

import base64
import os
import re
import struct
from collections import Counter
from pathlib import Path
from urllib.parse import unquote_to_bytes

from ..limits import MAX_BYTES, MAX_NODES, UnreadableError, check_limit, parse_json, read_whole
from ..references import linked_path
from .structure import MESHOPT, Json, StructureError, array, check_structure, field

MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"
HEADER, CHUNK_HEADER = struct.Struct("<4sII"), struct.Struct("<I4s")
# The first bytes of PNG, JPEG, WebP, KTX2, AVIF and DDS files.
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|RIFF....WEBP|\xabKTX 20|....ftypavif|DDS ", re.DOTALL)


class Document:
    """One validated file.

    json:         the parsed JSON, which writers edit in place.
    binary:       a .glb's binary chunk.
    other_chunks: the type and content of each .glb chunk that glTF does not define.
    added:        the bytes of the buffer that `Additions` fills, which is then the last in `json`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.binary: memoryview | None = None
        self.other_chunks: list[tuple[bytes, memoryview]] = []
        self.added = bytearray()
        self._buffers: dict[int, memoryview] = {}
        self._unpacked: dict[int, memoryview] = {}
        content = read_whole(path)
        self.json = self._parse(self._split_chunks(memoryview(content)) if content.startswith(MAGIC) else content)
        self.own_buffers = len(array(self.json, "buffers"))
        packed = [found for view in array(self.json, "bufferViews") if (found := meshopt_of(view))]
        check_limit(path, sum(one["count"] * one["byteStride"] for one in packed), MAX_BYTES, "bytes once unpacked")

    def error(self, cause: str) -> UnreadableError:
        return UnreadableError(self.path, cause)

    def _split_chunks(self, content: memoryview) -> bytes:
        if len(content) < HEADER.size:
            raise self.error("it is cut short within its header")
        _, version, end = HEADER.unpack_from(content)
        if version != 2:
            raise self.error(f"it is glTF {version}, and only version 2 can be read")
        if end > len(content):
            raise self.error(f"it is cut short: it has {len(content):,} of its {end:,} bytes")
        chunks: list[tuple[bytes, memoryview]] = []
        start = HEADER.size
        while start + CHUNK_HEADER.size <= end:
            size, kind = CHUNK_HEADER.unpack_from(content, start)
            start += CHUNK_HEADER.size + size
            if start > end:
                raise self.error(f"chunk {len(chunks) + 1} is cut short: it ends at byte {start:,} of {end:,}")
            if not size and not any(kind):
                break  # padding
            chunks.append((kind, content[start - size : start]))
        if not chunks or chunks[0][0] != JSON_CHUNK:
            raise self.error("its first chunk is not JSON")
        if len(chunks) > 1 and chunks[1][0] == BINARY_CHUNK:
            self.binary = chunks.pop(1)[1]
        self.other_chunks = chunks[1:]
        return bytes(chunks[0][1]).rstrip(b"\0")

    def _parse(self, text: bytes) -> Json:
        root: Json = parse_json(self.path, text)
        try:
            check_structure(root)
        except StructureError as error:
            raise self.error(str(error)) from error
        check_limit(self.path, len(array(root, "nodes")), MAX_NODES, "nodes")
        return root

    def side_file(self, uri: str) -> Path | None:
        """Return a link's file if it is in the model's folder. An untrusted model must not pull in other files."""
        return self._file_within(uri, self.path.parent.resolve())

    def image_file(self, uri: str) -> Path | None:
        """Like `side_file`, but a real image may also be under the next folder up, as in `../textures/skin.png`."""
        if path := self.side_file(uri):
            return path
        path = self._file_within(uri, self.path.parent.resolve().parent)
        return path if path and _is_image(path) else None

    def _file_within(self, uri: str, folder: Path) -> Path | None:
        path = linked_path(self.path, uri)
        try:
            return path if path and path.resolve().is_relative_to(folder) else None
        except (OSError, ValueError, RuntimeError):  # The URI is not a valid path.
            return None

    def side_files(self) -> list[Path]:
        """Return the buffers and images that may be read besides the file itself."""
        buffers = [self.side_file(uri) for entry in array(self.json, "buffers") if (uri := field(entry, "uri"))]
        images = [self.image_file(uri) for entry in array(self.json, "images") if (uri := field(entry, "uri"))]
        return [path for path in (*buffers, *images) if path]

    def linked(self, uri: str, what: str) -> bytes:
        """Return the bytes of a data URI or a side file. Nothing is ever downloaded. Errors call it `what`."""
        if uri.startswith("data:"):
            kind, _, data = uri.partition(",")
            try:
                return base64.b64decode(data) if kind.endswith(";base64") else unquote_to_bytes(data)
            except ValueError as error:
                raise self.error(f"the embedded data of {what} is damaged: {error}") from error
        path = self.side_file(uri)
        if path is None:
            is_file = linked_path(self.path, uri)
            where = "outside the file's folder" if is_file else "at a URL, and nothing is downloaded"
            raise self.error(f"{what} is {where}: {ascii(uri)[:200]}. Put it beside the file, or export a .glb")
        if not os.path.isfile(path):
            raise self.error(f"{what} is missing: there is no file {path}")
        return read_whole(path)

    def drop_replaced_bytes(self) -> None:
        """Drop what an earlier run appended, once no view uses it, so that the file does not keep growing."""
        views = byte_ranges(self.json)
        ends: Counter[int] = Counter()
        for view in views:
            ends[view["buffer"]] = max(ends[view["buffer"]], field(view, "byteOffset", default=0) + view["byteLength"])
        buffers, last = self.json["buffers"], self.own_buffers - 1
        if self.binary is not None and 0 < ends[0] < buffers[0]["byteLength"]:
            buffers[0]["byteLength"] = ends[0]
        if last > 0 and not ends[last]:
            del buffers[last]
            self.own_buffers = last
            for view in views:
                view["buffer"] = min(view["buffer"], last)
        self._buffers.pop(0, None)

    def buffer(self, index: int) -> memoryview:
        if index == self.own_buffers:
            return memoryview(bytes(self.added))
        if index not in self._buffers:
            entry = self.json["buffers"][index]
            uri = field(entry, "uri")
            content = memoryview(self.linked(uri, f"buffers[{index}]")) if uri else None if index else self.binary
            if content is None:
                raise self.error(f"buffers[{index}] has no data")
            if len(content) < entry["byteLength"]:
                raise self.error(
                    f"buffers[{index}] is cut short: it has {len(content):,} of its {entry['byteLength']:,} bytes"
                )
            self._buffers[index] = content[: entry["byteLength"]]
        return self._buffers[index]

    def view(self, index: int) -> memoryview:
        """Return the bytes of a buffer view, decompressed."""
        entry = self.json["bufferViews"][index]
        packed = meshopt_of(entry)
        stored = packed or entry
        buffer, start = self.buffer(stored["buffer"]), field(stored, "byteOffset", default=0)
        if start + stored["byteLength"] > len(buffer):
            raise self.error(f"bufferViews[{index}] reaches past the end of buffers[{stored['buffer']}]")
        content = buffer[start : start + stored["byteLength"]]
        if not packed:
            return content
        if index not in self._unpacked:
            self._unpacked[index] = self._unpack(content, packed, index)
        return self._unpacked[index]

    def _unpack(self, content: memoryview, packed: Json, index: int) -> memoryview:
        import meshopt

        try:
            rows = meshopt.decode_gltf_buffer(
                bytes(content), packed["count"], packed["byteStride"], packed["mode"], field(packed, "filter")
            )
        except (ValueError, RuntimeError) as error:
            raise self.error(f"the meshopt data of bufferViews[{index}] is damaged: {error}") from error
        return memoryview(rows.reshape(-1).view("u1"))


def _is_image(path: Path) -> bool:
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return bool(_IMAGE_START.match(file.read(16)))


def meshopt_of(view: Json) -> Json | None:
    """Return a buffer view's meshopt extension, which locates its compressed bytes, or None."""
    return next(filter(None, (field(view, "extensions", name) for name in MESHOPT)), None)


def byte_ranges(root: Json) -> list[Json]:
    """Return every entry that points into a buffer: the buffer views, and their meshopt extensions."""
    return [entry for view in array(root, "bufferViews") for entry in (view, meshopt_of(view)) if entry]
