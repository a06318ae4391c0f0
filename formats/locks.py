"""Named locks between processes. Each name locks one byte of a shared file, which the system frees on exit."""

from __future__ import annotations

import errno
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

_RETRY_SECONDS = 0.1

if sys.platform == "win32":
    import msvcrt

    def _lock_byte(file: BinaryIO, place: int) -> None:
        file.seek(place)
        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
else:
    import fcntl

    def _lock_byte(file: BinaryIO, place: int) -> None:
        fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)


@contextmanager
def holding(lock_file: Path, name: str) -> Iterator[bool]:
    """Wait until no other process holds `name`. Yields False on a file system that has no locks."""
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    with lock_file.open("ab") as file:
        yield _acquire(file, _byte_of(name))


def is_released(lock_file: Path, name: str) -> bool:
    """Whether no other process holds `name`. This is False on a file system that has no locks."""
    try:
        with lock_file.open("ab") as file:
            _lock_byte(file, _byte_of(name))
    except OSError:
        return False
    return True


def _byte_of(name: str) -> int:
    return zlib.crc32(name.casefold().encode(errors="backslashreplace")) >> 1


def _acquire(file: BinaryIO, place: int) -> bool:
    while True:
        try:
            _lock_byte(file, place)
        except OSError as error:
            if error.errno not in (errno.EACCES, errno.EAGAIN):
                return False
            time.sleep(_RETRY_SECONDS)
        else:
            return True
