"""Carries shape keys from one face to another: arrays in, arrays out, with no Blender."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .errors import MarkError, TransferError
    from .face import Face
    from .inspection import check_marks, find_parts
    from .names import Role
    from .result import KeyQuality, Motion, Part, Progress, Result
    from .settings import Settings
    from .solving import Solver, transfer

__all__ = [
    "Face",
    "KeyQuality",
    "MarkError",
    "Motion",
    "Part",
    "Progress",
    "Result",
    "Role",
    "Settings",
    "Solver",
    "TransferError",
    "check_marks",
    "find_parts",
    "transfer",
]


def __getattr__(name: str) -> object:
    """Import on first use, so that Blender can draw the settings without loading scipy."""
    if name in __all__:
        for module in ("errors", "names", "settings", "face", "result", "inspection", "solving"):
            if name in (found := vars(import_module(f".{module}", __name__))):
                return found[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
