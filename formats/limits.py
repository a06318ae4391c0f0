"""Size limits that refuse a huge file before memory is allocated for it. The solver has its own limits on faces."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from ..solver.model.errors import TransferError
from ..solver.model.limits import MAX_VERTICES
from .kinds import check_content

# This limits a file, and also its data once decompressed. It is the largest size that a .glb can have.
MAX_BYTES = 2**32 - 1
# glTF's JSON is limited by values and not by bytes, since most of its bytes may be one embedded buffer.
MAX_JSON_VALUES = 10_000_000
MAX_NODES, MAX_MESHES = 200_000, 10_000
MAX_TRIANGLES = 2 * MAX_VERTICES
# This limits the vertices of all primitives together. A shared vertex counts once for each primitive.
MAX_ROWS = 20 * MAX_VERTICES
# This limits one glTF accessor or FBX array. It is enough for the indices of MAX_TRIANGLES.
MAX_NUMBERS = 3 * MAX_TRIANGLES


class UnreadableError(TransferError):
    """A file that is damaged, too large, or not what its name says."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"Cannot read {path}: {cause}")


def check_limit(path: Path, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise UnreadableError(path, f"it has {count:,} {what}; the limit is {limit:,}")


def read_whole(path: Path) -> bytes:
    """Read a model or a file that it links to, unless it is too large or not what its name says."""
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
