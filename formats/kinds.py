"""Tells the supported file formats apart by suffix. This module does not import numpy."""

from __future__ import annotations

from pathlib import Path

from ..solver.model.errors import TransferError

GLTF = (".glb", ".gltf", ".vrm")
WRITABLE = (".blend", *GLTF, ".fbx")
READABLE = (*WRITABLE, ".obj")
SOUNDS = (".wav", ".ogg", ".opus", ".flac", ".mp3", ".aif", ".aiff")
_LFS_POINTER = b"version https://git-lfs"


def is_gltf(path: Path) -> bool:
    return path.suffix.lower() in GLTF


def can_patch(original: Path, copy: Path) -> bool:
    """Return whether `copy` can be made by adding keys to `original`. .glb, .gltf and .vrm count as one format."""
    return (is_gltf(original) and is_gltf(copy)) or original.suffix.lower() == copy.suffix.lower() == ".fbx"


def files_in(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """Return the folder's files with these suffixes, sorted, without hidden ones such as macOS's `._*`."""
    return sorted(path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != ".")


def check_content(path: Path) -> None:
    """Refuse a missing file, an empty one or a Git LFS pointer, which a reader would report as a damaged model."""
    if not path.is_file():
        raise TransferError(f"There is no file {path}")
    with path.open("rb") as file:
        start = file.read(len(_LFS_POINTER))
    if not start:
        raise TransferError(f"{path} is empty")
    if start == _LFS_POINTER:
        raise TransferError(f"{path} is only a Git LFS pointer. Fetch the file itself with `git lfs pull`")


def check_readable(path: Path) -> None:
    if path.is_file() and path.suffix.lower() not in READABLE:
        raise TransferError(f"{path} is not of a kind that can be read: {', '.join(READABLE)}")
    check_content(path)
