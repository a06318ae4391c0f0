"""Tells quickly whether arrays have changed."""

from __future__ import annotations

import zlib

import numpy as np

from .arrays import AnyArray


def checksum(*arrays: AnyArray) -> int:
    total = 0
    for array in arrays:
        total = zlib.crc32(np.ascontiguousarray(array).data, total)
    return total
