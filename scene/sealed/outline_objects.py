"""Finds a head's outline curves and its sealed mesh. It is fast enough to run on every redraw."""

from __future__ import annotations

import re
from typing import Any

import bpy

from ...solver.model.names import LEAST_OUTLINE_POINTS, OUTLINE_PREFIX

# An opened mesh holds its sealed mesh in this custom property, which keeps that in the saved file.
SEALED_MESH = "expression_transfer_sealed"
CUT = "expression_transfer_cut"  # The sealed mesh holds the record of its cut in this one.


def outline_objects(head: bpy.types.Object) -> dict[str, list[Any]]:
    """Return the head's child curves by outline name, ignoring a suffix such as `.001`."""
    found: dict[str, list[Any]] = {}
    for child in head.children:
        name = re.sub(r"\.\d{3}$", "", child.name).removeprefix(OUTLINE_PREFIX)
        if child.type == "CURVE" and child.name.startswith(OUTLINE_PREFIX) and name in LEAST_OUTLINE_POINTS:
            found.setdefault(name, []).append(child)
    return found


def sealed_mesh(head: bpy.types.Object) -> bpy.types.Mesh | None:
    """Return the head's mesh from before it was opened, if any."""
    found = head.data.get(SEALED_MESH) if head.data else None
    return found if isinstance(found, bpy.types.Mesh) else None
