"""What a head has of Open Face: its outlines' objects, and its mesh from before. Light enough for every redraw."""

from __future__ import annotations

import re
from typing import Any

import bpy

from ..solver.model.names import LEAST_OUTLINE_POINTS, OUTLINE_PREFIX

# The custom property of an opened mesh that holds the mesh as it was. That keeps it in the saved file.
SEALED_MESH = "expression_transfer_sealed"


def outline_objects(head: bpy.types.Object) -> dict[str, list[Any]]:
    """By outline, the curves among the head's children. Blender numbers those of a second head."""
    found: dict[str, list[Any]] = {}
    for child in head.children:
        name = re.sub(r"\.\d{3}$", "", child.name).removeprefix(OUTLINE_PREFIX)
        if child.type == "CURVE" and child.name.startswith(OUTLINE_PREFIX) and name in LEAST_OUTLINE_POINTS:
            found.setdefault(name, []).append(child)
    return found


def sealed_mesh(head: bpy.types.Object) -> bpy.types.Mesh | None:
    """The head's mesh from before it was opened."""
    found = head.data.get(SEALED_MESH) if head.data else None
    return found if isinstance(found, bpy.types.Mesh) else None
