"""Carries shape keys from one face to another: arrays in, arrays out, with no Blender."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .anatomy.inspection import check_marks, find_parts
    from .model.errors import MarkError, TransferError
    from .model.evidence import Bone, Evidence, Material
    from .model.face import Face
    from .model.names import Role
    from .model.result import KeyQuality, Motion, Part, Progress, Result
    from .model.settings import Settings
    from .solving import Solver, transfer

__all__ = [
    "Bone",
    "Evidence",
    "Face",
    "KeyQuality",
    "MarkError",
    "Material",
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
# The modules that are quickest to import come first.
_MODELS = [f"model.{name}" for name in ("errors", "names", "settings", "evidence", "face", "result")]
_MODULES = *_MODELS, "anatomy.inspection", "solving"


def __getattr__(name: str) -> object:
    """Import on first use, so that Blender can draw the settings without loading scipy."""
    if name in __all__:
        for module in _MODULES:
            if name in (found := vars(import_module(f".{module}", __name__))):
                return found[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
