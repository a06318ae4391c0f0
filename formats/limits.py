"""The largest file that is read, so that more is refused before memory is taken. Faces have limits of their own."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..solver.model.errors import TransferError
from ..solver.model.limits import MAX_VERTICES
from .kinds import check_content

# Of one file, and of all that its compressed data unpacks to. A .glb cannot be larger.
MAX_BYTES = 2**32 - 1
# In a glTF file. Its bytes say little, since most of them may be an embedded buffer.
MAX_JSON_VALUES = 10_000_000
MAX_NODES, MAX_MESHES = 200_000, 10_000
MAX_TRIANGLES = 2 * MAX_VERTICES
# Of all primitives together, which counts vertices that they share once for each.
MAX_ROWS = 20 * MAX_VERTICES
# Of one glTF accessor or FBX array: the corners of all those triangles.
MAX_NUMBERS = 3 * MAX_TRIANGLES


class UnreadableError(TransferError):
    """A file that is damaged, too large, or not what its name says."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"Cannot read {path}: {cause}")


def check_limit(path: Path, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UnreadableError(path, f"it has {count:,} {what}; the limit is {limit:,}")


def read_whole(path: Path) -> bytes:
    """The content of a model's file, or of one that it links to."""
    try:
        check_content(path)
        check_limit(path, path.stat().st_size, MAX_BYTES, "bytes")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(path, error.strerror or str(error)) from error


def parse_json(path: Path, text: bytes) -> Any:
    check_limit(path, text.count(b","), MAX_JSON_VALUES, "values in its JSON")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(path, f"it is not glTF, or its JSON is damaged: {error}") from error
