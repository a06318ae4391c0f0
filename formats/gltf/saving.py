"""Writes a document as .glb, .vrm or .gltf, whole or not at all.

A side file never replaces an existing file. If its name is taken by a file with other content, a checksum is added to
the name. So no input is harmed, many models that each have a `scene.bin` can share a folder, and an earlier output
stays whole until the new one replaces it.
"""

from __future__ import annotations

import base64
import hashlib
import json
import mimetypes
import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from copy import deepcopy
from pathlib import Path
from urllib.parse import quote

from ...solver.model.errors import TransferError
from ..atomic import Approval, atomic_file, check_replaceable, create_file, writing
from ..limits import MAX_BYTES, read_whole
from ..references import linked_path
from .document import BINARY_CHUNK, CHUNK_HEADER, HEADER, JSON_CHUNK, MAGIC, Document, byte_ranges
from .structure import MESHOPT, Json, array, field
from .vrm import is_vrm

Bytes = bytes | bytearray | memoryview
_RELINKED = ("buffers", "bufferViews", "images")


def missing_textures(document: Document) -> list[str]:
    """Return the URIs of linked images that do not exist."""
    uris = [uri for image in array(document.json, "images") if (uri := field(image, "uri"))]
    return [uri for uri in uris if (path := linked_path(document.path, uri)) and not os.path.isfile(path)]


def save_document(document: Document, path: Path, approve: Approval | None = None) -> None:
    """Save in the container that the suffix names. A .gltf that becomes a .glb has its buffers and images embedded."""
    if path.suffix.lower() == ".vrm" and not is_vrm(document.json):
        raise TransferError(f"{document.path.name} is not a VRM, so it cannot be saved as one. Write a .glb")
    if document.added:
        document.drop_replaced_bytes()
    root = {name: deepcopy(value) if name in _RELINKED else value for name, value in document.json.items()}
    with writing(path), ExitStack() as undo:
        check_replaceable(path)
        writer = _Container(document, root, path, undo)
        pieces = writer.as_text() if path.suffix.lower() == ".gltf" else writer.as_binary()
        with atomic_file(path, approve) as scratch, scratch.open("wb") as file:
            file.writelines(pieces)
        undo.pop_all()


def _encoded(root: Json, indent: int | None) -> bytes:
    text = json.dumps(root, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))
    return text.encode(errors="backslashreplace")


def _holds_data(document: Document, index: int) -> bool:
    """Whether a buffer has bytes to write. meshopt's fallback buffer is only a placeholder."""
    entry = document.json["buffers"][index]
    is_fallback = any(field(entry, "extensions", name) is not None for name in MESHOPT)
    is_own = index == 0 and document.binary is not None
    return index == document.own_buffers or is_own or (bool(field(entry, "uri")) and not is_fallback)


class _Container:
    def __init__(self, document: Document, root: Json, path: Path, undo: ExitStack) -> None:
        self._document, self._root, self._path, self._undo = document, root, path, undo

    def as_text(self) -> list[Bytes]:
        document, buffers = self._document, array(self._root, "buffers")
        is_one_file = document.binary is None and not document.side_files()
        for index, entry in enumerate(buffers):
            if field(entry, "uri"):
                self._relink(entry)
            elif _holds_data(document, index) and is_one_file:
                content = base64.b64encode(document.buffer(index)).decode()
                entry["uri"] = f"data:application/octet-stream;base64,{content}"
            elif _holds_data(document, index):
                suffix = ".keys.bin" if index == document.own_buffers else ".bin"
                name = os.fsencode(self._path.stem).decode(errors="ignore") + suffix
                entry["uri"] = quote(os.fsencode(self._put_beside(Path(name), document.buffer(index))))
        for image in array(self._root, "images"):
            self._relink(image)
        return [_encoded(self._root, indent=2), b"\n"]

    def as_binary(self) -> list[Bytes]:
        binary = list(self._merge_buffers())
        if self._document.binary is None:
            self._embed_images(binary)
        for entry in (*array(self._root, "buffers"), *array(self._root, "images")):
            self._relink(entry)
        if binary:
            self._root["buffers"][0]["byteLength"] = sum(map(len, binary))
        text = _encoded(self._root, indent=None)
        chunks: list[tuple[bytes, list[Bytes]]] = [(JSON_CHUNK, [text, b" " * (-len(text) % 4)])]
        chunks += [(BINARY_CHUNK, binary)] if binary else []
        chunks += [(kind, [content]) for kind, content in self._document.other_chunks]
        size = HEADER.size + sum(CHUNK_HEADER.size + sum(map(len, pieces)) for _, pieces in chunks)
        if size > MAX_BYTES:
            raise TransferError(f"{self._path.name} would be larger than a .glb can be. Write a .gltf")
        written: list[Bytes] = [HEADER.pack(MAGIC, 2, size)]
        for kind, pieces in chunks:
            written += [CHUNK_HEADER.pack(sum(map(len, pieces)), kind), *pieces]
        return written

    def _merge_buffers(self) -> Iterator[Bytes]:
        """Merge all buffers that hold data into buffer 0, in order, and yield its pieces."""
        document, buffers = self._document, array(self._root, "buffers")
        joined = [index for index in range(len(buffers)) if _holds_data(document, index)]
        if not joined:
            return
        others = sorted({entry["buffer"] for entry in byte_ranges(self._root)} - set(joined))
        places, size = {index: (number, 0) for number, index in enumerate(others, 1)}, 0
        for index in joined:
            content = document.buffer(index)
            places[index] = 0, size
            size += len(content) + -len(content) % 4
            yield from (content, bytes(-len(content) % 4))
        for entry in byte_ranges(self._root):
            entry["buffer"], start = places[entry["buffer"]]
            if start:
                entry["byteOffset"] = start + field(entry, "byteOffset", default=0)
        buffers[joined[0]].pop("uri", None)
        self._root["buffers"] = [buffers[index] for index in (joined[0], *others)]

    def _embed_images(self, binary: list[Bytes]) -> None:
        for image in array(self._root, "images") if binary else ():
            uri = field(image, "uri", default="")
            content = self._image_content(uri) if uri else None
            kind = image.get("mimeType") or mimetypes.guess_type(uri)[0] or f"image/{Path(uri).suffix[1:].lower()}"
            if content:
                view = {"buffer": 0, "byteOffset": sum(map(len, binary)), "byteLength": len(content)}
                image |= {"bufferView": len(self._root["bufferViews"]), "mimeType": kind}
                del image["uri"]
                self._root["bufferViews"].append(view)
                binary += [content, bytes(-len(content) % 4)]

    def _image_content(self, uri: str) -> bytes | None:
        """Return the bytes to embed. None leaves the image as it is: a URL, a missing file or damaged inline data."""
        document = self._document
        linked = linked_path(document.path, uri)
        if linked is None:
            with suppress(TransferError):
                return document.linked(uri, "an image")
        if linked is None or not os.path.isfile(linked):
            return None
        if not document.image_file(uri):
            raise TransferError(
                f"{self._path.name} cannot hold the texture {uri}, which is outside the folder of {document.path.name} "
                "and is not an image under the next folder up. Put the textures beside the file, or write a .gltf"
            )
        return read_whole(linked)

    def _relink(self, entry: Json) -> None:
        """Make a URI work from the output's folder. Files in the input's folder are copied, and others stay linked."""
        document, uri = self._document, field(entry, "uri")
        linked = linked_path(document.path, uri) if uri else None
        if linked is None or not os.path.isfile(linked):
            return
        own = Path(os.path.relpath(linked, document.path.parent))
        if document.side_file(uri) and ".." not in own.parts:
            placed = self._put_beside(own, linked.read_bytes())
        elif linked.anchor == self._path.anchor:
            placed = Path(os.path.relpath(linked, self._path.parent)).as_posix()
        else:
            placed = linked.as_posix()
        if placed != own.as_posix():
            entry["uri"] = quote(os.fsencode(placed))

    def _put_beside(self, name: Path, content: Bytes) -> str:
        for digits in (0, 8, 64):
            checksum = f".{hashlib.sha256(content).hexdigest()[:digits]}" if digits else ""
            placed = name.with_name(name.stem + checksum + name.suffix)
            file = self._path.parent / placed
            if file != self._path and not file.exists() and create_file(file, content, like=self._path):
                self._undo.callback(file.unlink, missing_ok=True)
                return placed.as_posix()
            if file != self._path and file.is_file() and file.read_bytes() == content:
                return placed.as_posix()
        raise TransferError(f"Cannot write {self._path}: {file} is in the way")
