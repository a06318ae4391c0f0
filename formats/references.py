"""The further files that a model's file names. Whole batches are asked, so this reads little and checks nothing."""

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
