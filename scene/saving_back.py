"""Saves an imported character's current keys into a copy of its original file."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import bpy

from ..formats.atomic import Approval
from ..formats.matching import EditedMesh
from ..formats.patching import save_back
from ..pipeline.clips import WeightsClip
from . import checks
from .faces import read_own_keys
from .meshes import ensure_object_mode, read_triangles, rest_positions


def save_keys_back(
    objects: Sequence[bpy.types.Object],
    original: Path,
    copy: Path,
    clips: Sequence[WeightsClip] = (),
    approve: Approval | None = None,
) -> list[str]:
    """Write the copy, and return the names of the keys that were added or replaced. The scene is not changed."""
    for obj in objects:
        checks.check_mesh(obj)
        checks.check_relative(obj)
    ensure_object_mode(objects)
    meshes = [EditedMesh(obj.name, rest_positions(obj), read_triangles(obj), read_own_keys(obj)) for obj in objects]
    return save_back(meshes, original, copy, clips, approve)
