"""The further files that a model's file names, and whether a file is a model at all."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path
from urllib.parse import unquote

from ..solver.model.errors import TransferError

_LFS_POINTER = b"version https://git-lfs"
_GLB_HEADER = 20  # bytes before the JSON, of which the four from 12 on are its length


def check_content(path: Path) -> None:
    """Refuse what an importer would take for a damaged model."""
    with path.open("rb") as file:
        start = file.read(len(_LFS_POINTER))
    if not start:
        raise TransferError(f"{path} is empty")
    if start == _LFS_POINTER:
        raise TransferError(f"{path} is only a Git LFS pointer. Fetch the file itself with `git lfs pull`")


def gltf_files(path: Path, kind: str) -> list[Path]:
    """The "buffers" or "images" that a glTF file keeps outside itself. None for any other file."""
    if path.suffix.lower() not in (".gltf", ".glb", ".vrm"):
        return []
    try:
        with path.open("rb") as file:
            header = file.read(_GLB_HEADER)
            is_binary = header.startswith(b"glTF")
            text = file.read(int.from_bytes(header[12:16], "little")) if is_binary else header + file.read()
        uris = [entry["uri"] for entry in json.loads(text).get(kind, ()) if "uri" in entry]
        return [path.parent / unquote(uri) for uri in uris if not uri.startswith("data:")]
    except (OSError, ValueError, TypeError, AttributeError):
        return []  # the importer will say what is wrong with it


def side_files(path: Path) -> list[Path]:
    """A glTF file's buffers and images, or an OBJ's material libraries. Only Blender knows those of other files."""
    if path.suffix.lower() == ".obj" and path.is_file():
        names = re.findall(rb"\nmtllib +([^\r\n]+)", b"\n" + path.read_bytes())
        return [path.parent / os.fsdecode(name.strip()) for name in names]
    return [*gltf_files(path, "buffers"), *gltf_files(path, "images")]
