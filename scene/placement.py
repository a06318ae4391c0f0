"""Where objects are at rest."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from typing import Any

import bpy
import numpy as np

from ..pipeline.stores.placement import transformed
from ..solver.model.arrays import Floats
from .meshes import active_scene, key_blocks, mesh_of, rest_positions, vertex_positions
from .temporary import rest_pose, set_for_now

# A scene with more instances than this holds grass or a crowd, and looking at them all would take seconds.
_MOST_INSTANCES = 20_000


def lineage(obj: bpy.types.Object | None) -> Iterator[bpy.types.Object]:
    while obj is not None:
        yield obj
        obj = obj.parent


def _is_rigged(obj: bpy.types.Object) -> bool:
    return any(link.constraints or (link.parent and link.parent_type != "OBJECT") for link in lineage(obj))


def _plain_world_matrix(obj: bpy.types.Object) -> Floats:
    """Unlike `matrix_world`, this is never stale, and keeps its precision far from the origin."""
    matrix = np.eye(4)
    for link in lineage(obj):
        matrix = np.array(link.matrix_basis) @ matrix
        if link.parent:
            matrix = np.array(link.matrix_parent_inverse) @ matrix
    return matrix


def rest_matrices(objects: Sequence[bpy.types.Object]) -> list[Floats]:
    """World matrices with armatures at rest: an eyeball on a posed bone has left the head's rest shape."""
    if not any(map(_is_rigged, objects)):
        return [_plain_world_matrix(obj) for obj in objects]
    with rest_pose():
        return [np.array(obj.matrix_world) if _is_rigged(obj) else _plain_world_matrix(obj) for obj in objects]


def deformer_fit(part: bpy.types.Object, head: bpy.types.Object) -> Floats:
    """Return the (4, 4) affine fit of how a part, such as an eyeball, is moved by lattices and hooks of its own."""
    shared = {getattr(modifier, "object", None) for modifier in head.modifiers}
    deformers = [one for one in part.modifiers if one.type in ("LATTICE", "HOOK") and one.show_viewport]
    own = {one.name for one in deformers if getattr(one, "object", None) not in shared}
    rest = rest_positions(part).astype(float) if own else np.zeros((0, 3))
    if not len(rest):
        return np.eye(4)
    with rest_pose(), ExitStack() as undo:
        for modifier in part.modifiers:
            set_for_now(modifier, "show_viewport", modifier.name in own, undo)
        for block in key_blocks(part).values():
            set_for_now(block, "mute", True, undo)
        set_for_now(part, "show_only_shape_key", False, undo)
        moved = vertex_positions(mesh_of(part.evaluated_get(bpy.context.evaluated_depsgraph_get()))) - rest
    matrix = np.eye(4)
    matrix[:3, :3] += np.linalg.lstsq(rest - rest.mean(axis=0), moved - moved.mean(axis=0), rcond=1e-4)[0].T
    matrix[:3, 3] = (rest + moved).mean(axis=0) - matrix[:3, :3] @ rest.mean(axis=0)
    return matrix


def instance_places(without: Collection[bpy.types.Object]) -> dict[str, Floats]:
    """Return the (k, 3) middles of the meshes that each object draws as instances, at rest, under the object's name."""
    objects = [obj for obj in active_scene().objects if obj not in without]
    instancers = {obj for obj in objects if obj.is_instancer or any(one.type == "NODES" for one in obj.modifiers)}
    if not instancers:
        return {}
    places: dict[str, list[Floats]] = {}
    with rest_pose():
        drawn: Any = bpy.context.evaluated_depsgraph_get().object_instances
        for one in islice(drawn, _MOST_INSTANCES):
            if one.is_instance and one.object.type == "MESH" and one.parent.original in instancers:
                middle = transformed(np.mean(one.object.bound_box, axis=0), np.array(one.matrix_world))
                places.setdefault(one.parent.name, []).append(middle)
    return {name: np.array(own) for name, own in places.items()}
