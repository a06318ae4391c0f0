"""Errors that name what the user has to change."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class TransferError(ValueError):
    """Input that cannot be transferred. The message is written for the artist."""


class MarkError(TransferError):
    """A missing or wrong mark.

    `vertices` are the culprits, as indices into the face. `face` is "source" or "target" once
    the error has passed through a transfer, and empty before. `found` are the marks that were
    detected although others were not, which are worth keeping. `on_skin` is a vertex of the
    face's skin, if a face was seen.
    """

    def __init__(self, message: str, mark: str, vertices: Iterable[int] = (), face: str = "") -> None:
        super().__init__(message)
        self.mark = mark
        self.vertices = [int(vertex) for vertex in vertices]
        self.face = face
        self.found: dict[str, list[int]] = {}
        self.on_skin: int | None = None


class OutlineError(TransferError):
    """An outline that is missing or wrong, on a head that is to be opened. `outline` is its name."""

    def __init__(self, message: str, outline: str) -> None:
        super().__init__(message)
        self.outline = outline


class NoFaceSeen(OutlineError):
    """An outline cannot be proposed, because nothing on the head looks like a face."""


class NothingSealed(TransferError):
    """A head that was to be opened lacks nothing."""


class OutOfMemoryError(TransferError, MemoryError):
    """The machine has too little free memory for the input."""


@contextmanager
def explaining_memory_errors() -> Iterator[None]:
    """Turn a `MemoryError` into a message for the artist. This also works as a decorator."""
    try:
        yield
    except MemoryError as error:
        raise OutOfMemoryError(
            "Ran out of memory. Close other programs, or use a lighter mesh, fewer keys or fewer jobs at a time"
        ) from error
