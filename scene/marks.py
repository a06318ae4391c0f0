"""Marks as `expr_*` vertex groups. A mark's name is its group's name without the prefix.

Everything here needs Object Mode: in Edit Mode a mesh's own data is stale.
"""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter

import bpy
import numpy as np

from ..pipeline.names.mark_names import group_name
from ..solver.model.arrays import Floats, Ints
from ..solver.model.names import GROUP_PREFIX
from .meshes import mesh_of

# A group is its (k,) ascending vertices of non-zero weight, and their (k,) weights.
Group = tuple[Ints, Floats]


def mark_names(obj: bpy.types.Object) -> list[str]:
    """Return the marks that have a group on the object, empty ones included. No vertices are read."""
    names = (group.name for group in obj.vertex_groups)
    return [name.removeprefix(GROUP_PREFIX) for name in names if name.startswith(GROUP_PREFIX)]


def read_groups(obj: bpy.types.Object, names: Iterable[str]) -> dict[str, Group]:
    """Read those of the named vertex groups that exist, in one pass over the mesh."""
    wanted = {obj.vertex_groups[name].index: name for name in names if name in obj.vertex_groups}
    if not wanted:
        return {}
    entries = [
        (entry.group, vertex.index, entry.weight)
        for vertex in filter(attrgetter("groups"), mesh_of(obj).vertices)
        for entry in vertex.groups
        if entry.group in wanted
    ]
    table = np.array(entries, float).reshape(-1, 3)
    table = table[table[:, 2] > 0]
    rows = {name: table[table[:, 0] == group] for group, name in wanted.items()}
    return {name: (row[:, 1].astype(np.intp), row[:, 2].astype(np.float32)) for name, row in rows.items()}


def read_mark_groups(obj: bpy.types.Object) -> dict[str, Group]:
    """Every mark that holds vertices, with its weights."""
    groups = read_groups(obj, (GROUP_PREFIX + mark for mark in mark_names(obj)))
    return {name.removeprefix(GROUP_PREFIX): group for name, group in groups.items() if len(group[0])}


def read_marks(obj: bpy.types.Object) -> dict[str, Ints]:
    """The vertices of every mark that holds any."""
    return {mark: vertices for mark, (vertices, _) in read_mark_groups(obj).items()}


def write_mark(obj: bpy.types.Object, mark: str, vertices: Iterable[int], weights: Floats | None = None) -> None:
    """Make the mark hold exactly these vertices, at full weight unless `weights` are given."""
    groups, name = obj.vertex_groups, group_name(mark)
    indices = np.fromiter(vertices, np.intp)
    group = groups.get(name)
    if group is None:
        active = groups.active_index or 0
        group = groups.new(name=name)
        groups.active_index = max(active, 0)  # Otherwise the next stroke of weight paint would land in the mark.
    # Even a new group is cleared, since it would inherit the weights that old files keep for deleted groups.
    group.remove(np.arange(len(mesh_of(obj).vertices), dtype=np.int32).data)  # Blender is slower on a range.
    if weights is None:
        group.add(indices.tolist(), 1.0, "REPLACE")
    else:
        for index, weight in zip(indices.tolist(), weights.tolist(), strict=True):
            group.add([index], weight, "REPLACE")


def clear_mark(obj: bpy.types.Object, mark: str) -> None:
    """Remove the mark's group, if there is one."""
    group = obj.vertex_groups.get(GROUP_PREFIX + mark)
    if group is not None:
        obj.vertex_groups.remove(group)


def clear_all_marks(obj: bpy.types.Object) -> int:
    """Remove every `expr_*` group, and return how many there were."""
    marks = mark_names(obj)
    for mark in marks:
        clear_mark(obj, mark)
    return len(marks)
