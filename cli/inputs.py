"""The files that a batch reads, none of which it may write over."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from ..formats.references import gltf_files
from ..solver.model.errors import TransferError
from .receipts import digest


def identity(path: Path) -> object:
    """Return a key that is equal for two paths to one file, also through hard and symbolic links."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def revision(file: Path) -> object:
    """Return a value that changes whenever the file, or one of its buffers, is saved or removed."""
    files = [path for path in (file, *gltf_files(file, "buffers")) if path.is_file()]
    # The digest covers file systems with coarse clocks. The status is read last, to catch a save during the digest.
    return digest(files), [(status.st_ino, status.st_size, status.st_mtime_ns) for status in map(os.stat, files)]


class Inputs:
    """The inputs of a batch.

    `scene_revision` is the `revision` of the open scene's file when the command started, if it may be replaced.
    """

    def __init__(self, scene_revision: object = None) -> None:
        self.scene_revision = scene_revision
        self._readers: dict[object, set[Path | None]] = {}

    def add(self, file: Path | None, reads: Iterable[Path] = ()) -> None:
        """Register an input and the files that it links to. `file` is None for a scene that was never saved."""
        for path in (file, *reads):
            if path:
                self._readers.setdefault(identity(path), set()).add(file)

    def check_writable(self, path: Path, in_place_of: Path | None = None) -> None:
        """Refuse to write a file that an input needs, unless that input is `in_place_of` and so is being replaced."""
        for reader in self._readers.get(identity(path), ()):
            if reader is None or in_place_of is None or identity(reader) != identity(in_place_of):
                whose = "" if reader and identity(reader) == identity(path) else f", read by {reader or 'the scene'}"
                raise TransferError(f"{path} is an input{whose}. Write elsewhere, or under another name")
