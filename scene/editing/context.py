"""Blender's context, for code that only runs where there is a scene."""

from typing import Any

import bpy


def current() -> Any:
    """Return `bpy.context` untyped. Its stubs make every member optional, which would need a check at each use."""
    return bpy.context
