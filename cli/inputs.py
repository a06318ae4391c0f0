"""The files that a batch reads, none of which it may write over."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from ..solver.model.errors import TransferError


def identity(path: Path) -> object:
    """Equal for two paths to one file, through links too."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


class Inputs:
    def __init__(self) -> None:
        self._readers: dict[object, set[Path | None]] = {}

    def add(self, file: Path | None, reads: Iterable[Path] = ()) -> None:
        """Enter an input, or with None the unsaved open scene, and the further files that it reads."""
        for path in (file, *reads):
            if path:
                self._readers.setdefault(identity(path), set()).add(file)

    def check_writable(self, path: Path, in_place_of: Path | None = None) -> None:
        """Refuse a path that is read, unless only by the input that is being replaced."""
        for reader in self._readers.get(identity(path), ()):
            if reader is None or in_place_of is None or identity(reader) != identity(in_place_of):
                whose = "" if reader and identity(reader) == identity(path) else f", read by {reader or 'the scene'}"
                raise TransferError(f"{path} is an input{whose}. Write elsewhere, or under another name")
