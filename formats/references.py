"""The further files that a model's file names. Whole batches are asked, so this reads little and checks nothing."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote

from .kinds import is_gltf
from .limits import MAX_BYTES, parse_json

_GLB_HEADER = 20  # bytes before the JSON, of which the four from 12 on are its length


def linked_path(file: Path, uri: str) -> Path | None:
    """Where a link in a glTF file leads, whether or not anything is there. None for a URL and for embedded data."""
    if ":" in uri.partition("/")[0]:
        return None
    text = unquote(uri, errors="surrogateescape").replace("\\", "/")
    return None if text.startswith("//") or "\0" in text else file.parent / text


def gltf_files(path: Path, kind: str) -> list[Path]:
    """The "buffers" or "images" that a glTF file keeps outside itself. None for any other file."""
    if not is_gltf(path) or not path.is_file() or path.stat().st_size > MAX_BYTES:
        return []
    try:
        with path.open("rb") as file:
            header = file.read(_GLB_HEADER)
            size = min(int.from_bytes(header[12:16], "little"), path.stat().st_size)
            text = file.read(size).rstrip(b"\0") if header.startswith(b"glTF") else header + file.read()
        uris = [uri for entry in parse_json(path, text).get(kind, ()) if (uri := entry.get("uri"))]
        return [linked for uri in uris if (linked := linked_path(path, uri))]
    except (OSError, ValueError, TypeError, AttributeError):
        return []  # its reader will say what is wrong with it


def side_files(path: Path) -> list[Path]:
    """A glTF file's buffers and images, or an OBJ's material libraries. Only Blender knows those of other files."""
    if path.suffix.lower() == ".obj" and path.is_file():
        names = re.findall(rb"\nmtllib +([^\r\n]+)", b"\n" + path.read_bytes())
        return [path.parent / os.fsdecode(name.strip()) for name in names]
    return [*gltf_files(path, "buffers"), *gltf_files(path, "images")]
