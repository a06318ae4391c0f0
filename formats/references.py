"""Finds the files that a model links to. It runs on every file of a batch, so it reads little and validates nothing."""

from __future__ import annotations

import filecmp
import os
import re
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import unquote

from ..solver.model.errors import TransferError
from .kinds import is_gltf
from .limits import MAX_BYTES, parse_json

_GLB_HEADER = 20  # The JSON starts at this byte. Bytes 12 to 15 hold its length.


def linked_path(file: Path, uri: str) -> Path | None:
    """Return the path that a glTF URI names, which need not exist. Return None for a URL or embedded data."""
    if ":" in uri.partition("/")[0]:
        return None
    text = unquote(uri, errors="surrogateescape").replace("\\", "/")
    return None if text.startswith("//") or "\0" in text else file.parent / text


def gltf_files(path: Path, kind: str) -> list[Path]:
    """Return a glTF file's external "buffers" or "images". The list is empty for any other format."""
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
        return []  # The reader reports the damage later.


def side_files(path: Path) -> list[Path]:
    """Return a glTF's buffers and images, or an OBJ's material libraries. Other formats need Blender to tell."""
    if path.suffix.lower() == ".obj" and path.is_file():
        names = re.findall(rb"\nmtllib +([^\r\n]+)", b"\n" + path.read_bytes())
        return [path.parent / os.fsdecode(name.strip()) for name in names]
    return [*gltf_files(path, "buffers"), *gltf_files(path, "images")]


def changed_files(files: Mapping[Path, Path]) -> list[Path]:
    """Return the destinations that exist, and whose content differs from that of their scratch file."""
    return [path for path, new in files.items() if path.is_file() and not filecmp.cmp(path, new, shallow=False)]


def check_side_files(output: Path, files: Mapping[Path, Path]) -> None:
    """Refuse to change any file but `output` and those it links to. `files` maps destinations to scratch files."""
    own = {path.resolve() for path in side_files(output)}
    for path in changed_files({path: new for path, new in files.items() if path != output}):
        if path.resolve() not in own:
            raise TransferError(
                f"{path} is there already, and is no part of {output.name}. Move it away, or write elsewhere"
            )
