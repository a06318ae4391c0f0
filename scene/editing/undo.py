"""Keeps marks that were made in Edit Mode safe from that mode's undo.

An Edit Mode undo step stores weights by group index, but not the list of groups. So undoing back into Edit Mode loses
the groups that were added there, and undoing a group's removal gives its weights to the next group. The list is
therefore remembered here, and groups are never removed in Edit Mode.
"""

from __future__ import annotations

import bpy

from ..context import current

_group_names: dict[str, list[str]] = {}


def remember_groups() -> None:
    """Record the vertex group names of the objects that are in Edit Mode."""
    for obj in _edited():
        _group_names[obj.name] = [group.name for group in obj.vertex_groups]


def restore_groups() -> None:
    """Recreate the groups that an undo has dropped, so that their weights have names again."""
    for obj in _edited():
        groups, names = obj.vertex_groups, _group_names.get(obj.name, [])
        if len(groups) < len(names) and [group.name for group in groups] == names[: len(groups)]:
            active = groups.active_index
            for name in names[len(groups) :]:
                groups.new(name=name)
            groups.active_index = max(active or 0, 0)


def forget_groups() -> None:
    _group_names.clear()


def _edited() -> list[bpy.types.Object]:
    return [obj for obj in current().scene.objects if obj.type == "MESH" and obj.mode == "EDIT"]
