"""The largest input that is accepted, so that more is refused before memory runs out."""

from __future__ import annotations

from .errors import TransferError

MAX_VERTICES = 10_000_000
MAX_KEYS = 5_000
# Keys take 12 bytes a vertex in Blender, so this many is 12 GB for each face.
MAX_KEY_VERTICES = 1_000_000_000


def check_size(vertex_count: int, key_count: int, what: str) -> None:
    """Refuse `what`, a face with its parts, if it or its keys would be too large."""
    if vertex_count > MAX_VERTICES:
        raise TransferError(f"{what} has {vertex_count:,} vertices; the limit is {MAX_VERTICES:,}")
    if key_count > MAX_KEYS:
        raise TransferError(f"{what} would have {key_count:,} keys; the limit is {MAX_KEYS:,}")
    if vertex_count * key_count > MAX_KEY_VERTICES:
        raise TransferError(
            f"{what} would have {key_count:,} keys of {vertex_count:,} vertices; the limit at that size is "
            f"{MAX_KEY_VERTICES // vertex_count:,} keys. Transfer fewer keys, or separate the head from the body"
        )
