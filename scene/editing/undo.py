"""Keeps marks that were made in Edit Mode safe from its undo.

Edit Mode's undo steps hold the weights by group number, but not the list of groups. Undoing back
into Edit Mode therefore loses the groups that were added there, and undoing the removal of a
group gives its weights to the next. So the list is remembered here, and is only ever added to.
"""

from __future__ import annotations

import bpy

from .context import current

_group_names: dict[str, list[str]] = {}


def remember_groups() -> None:
    """Note the groups of the objects that are in Edit Mode."""
    for obj in _edited():
        _group_names[obj.name] = [group.name for group in obj.vertex_groups]


def restore_groups() -> None:
    """After an undo, give weights that have lost their groups those groups back."""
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
