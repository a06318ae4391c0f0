"""Blender's objects as the pipeline's store. Everything here needs Object Mode."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from contextlib import ExitStack
from functools import cache, cached_property
from typing import Any, cast

import bpy
import numpy as np

from ..pipeline.names.mark_names import is_head_mark
from ..pipeline.names.own_keys import Bind
from ..pipeline.stores.ledger import RECORD
from ..pipeline.stores.reading import check_finite
from ..pipeline.stores.store import Appearance, KeyState, Marks, SliderRange, Store, StoredMesh
from ..solver.geometry.vectors import put_rows
from ..solver.model.arrays import Floats, Ints
from ..solver.model.checksums import checksum
from ..solver.model.evidence import Bone
from ..solver.model.names import GROUP_PREFIX
from ..solver.model.result import Motion
from . import animation, appearance, checks, driven_bones, key_writing, links, marks, placement, vrm_addon
from .materials import read_material
from .meshes import (
    ensure_object_mode,
    key_blocks,
    keys_of,
    mesh_of,
    polygon_slots,
    read_array,
    read_key,
    read_triangles,
    rest_positions,
    triangle_polygons,
)
from .temporary import set_for_now, set_property_for_now


class ObjectMesh(StoredMesh):
    def __init__(self, store: SceneStore, obj: bpy.types.Object) -> None:
        mesh = mesh_of(obj)
        self.store = self._scene = store
        self.obj, self.name, self.is_editable = obj, obj.name, not checks.is_linked(obj)
        self.vertex_count, self.triangle_count = len(mesh.vertices), len(mesh.loops) - 2 * len(mesh.polygons)

    @cached_property
    def rest(self) -> Floats:
        return rest_positions(self.obj)

    @cached_property
    def triangles(self) -> Ints:
        return read_triangles(self.obj)

    def edges(self) -> Ints:
        return read_array(mesh_of(self.obj).edges, "vertices", 2, np.int32)

    def material_slots(self) -> Ints:
        mesh = mesh_of(self.obj)
        return polygon_slots(mesh).take(triangle_polygons(mesh))

    @cached_property
    def appearance(self) -> Appearance:
        materials = [slot.material for slot in self.obj.material_slots] or [None]
        slots = self.material_slots() if len(materials) > 1 else np.zeros(len(self.triangles), np.int32)
        return Appearance(list(map(self._scene.material, materials)), slots, appearance.corner_uvs(self.obj))

    def corner_colours(self) -> Floats | None:
        return appearance.corner_colours(self.obj)

    @property
    def matrix(self) -> Floats:
        return self._scene.matrix(self.obj)

    def matrix_beside(self, head: StoredMesh) -> Floats:
        return self.matrix @ placement.deformer_fit(self.obj, object_of(head))

    @property
    def lineage(self) -> list[bpy.types.Object]:
        return list(placement.lineage(self.obj))

    @property
    def skeleton(self) -> bpy.types.Object | None:
        return self.obj.find_armature()

    @property
    def collections(self) -> Set[bpy.types.Collection]:
        return frozenset(self.obj.users_collection)

    def _deforming_bones(self) -> list[str]:
        armature: Any = self.skeleton
        return [bone.name for bone in armature.data.bones if bone.use_deform] if armature else []

    @cached_property
    def _groups(self) -> dict[str, marks.Group]:
        """The marks, key masks and bone weights. They are read together, since each reading visits every vertex."""
        masks = [block.vertex_group for block in key_blocks(self.obj).values()]
        own = [GROUP_PREFIX + mark for mark in marks.mark_names(self.obj)]
        return marks.read_groups(self.obj, [*own, *masks, *self._deforming_bones()])

    @cached_property
    def bones(self) -> list[Bone]:
        obj, count = self.obj, self.vertex_count
        moved: list[tuple[Any, str, marks.Group]] = [
            (self.skeleton, name, self._groups[name]) for name in self._deforming_bones() if name in self._groups
        ]
        if obj.parent and obj.parent_type == "BONE":
            moved.append((obj.parent, obj.parent_bone, (np.arange(count), np.ones(count, np.float32))))
        return [
            Bone(name, (self._scene.matrix(armature) @ (*bone.head_local, 1))[:3], *group)
            for armature, name, group in moved
            if len(group[0]) and (bone := armature.data.bones.get(name))
        ]

    def marks(self) -> Marks:
        groups = {mark: self._groups.get(GROUP_PREFIX + mark) for mark in marks.mark_names(self.obj)}
        return {mark: group for mark, group in groups.items() if group and len(group[0])}

    def is_marked_head(self) -> bool:
        return any(map(is_head_mark, marks.mark_names(self.obj))) and super().is_marked_head()

    def add_marks(self, new: Marks, undo: ExitStack) -> None:
        for mark, (vertices, weights) in new.items():
            if mark in marks.mark_names(self.obj):
                undo.callback(marks.write_mark, self.obj, mark, *self.marks().get(mark, ((), None)))
            else:
                undo.callback(marks.clear_mark, self.obj, mark)
            marks.write_mark(self.obj, mark, vertices, None if (weights == 1).all() else weights)
            if "_groups" in vars(self):  # They are slow to read, so they are only kept up to date.
                order = np.argsort(vertices)
                self._groups[GROUP_PREFIX + mark] = vertices[order], weights[order]

    def replace_marks(self, new: Marks) -> None:
        if new:
            checks.check_editable(self.obj)
        marks.clear_all_marks(self.obj)
        self.add_marks(new, ExitStack())

    def key_names(self) -> list[str]:
        return list(key_blocks(self.obj))

    def _block(self, name: str) -> bpy.types.ShapeKey:
        return keys_of(self.obj).key_blocks[name]

    def key_state(self, name: str) -> KeyState | None:
        keys = mesh_of(self.obj).shape_keys
        if keys is None or (block := keys.key_blocks.get(name)) is None:
            return None
        lock = "it is the rest shape" if block == keys.reference_key else "locked" if block.lock_shape else ""
        sliders = block.slider_min, block.slider_max
        return KeyState(0.0 if block.mute else block.value, sliders, lock, block.relative_key == keys.reference_key)

    def key_positions(self, name: str) -> Floats:
        return read_key(self._block(name))

    def key_offsets(self, name: str) -> Floats:
        block, offsets = self._block(name), self.key_positions(name)
        check_finite(offsets, f'Shape key "{name}" of "{self.name}"')
        offsets -= self.rest if block.relative_key == keys_of(self.obj).reference_key else read_key(block.relative_key)
        if not block.vertex_group or block.vertex_group not in self._groups:
            return offsets
        (vertices, weights), masked = self._groups[block.vertex_group], np.zeros_like(offsets)
        masked[vertices] = offsets[vertices] * weights[:, None]
        return masked

    def is_animated(self, name: str) -> bool:
        driver = animation.key_driver(self.obj, name)
        return animation.is_played(self.obj, name) or bool(driver and animation.reads_bones(driver))

    def driving_keys(self, name: str) -> list[str]:
        driver = animation.key_driver(self.obj, name)
        return [key for _, key in animation.keys_read_by(driver)] if driver else []

    def shares_keys_with(self, other: StoredMesh) -> bool:
        return self.obj.data == object_of(other).data

    def check_whole(self) -> None:
        checks.check_not_mirrored(self.obj)

    def check_keys_mix(self) -> None:
        checks.check_relative(self.obj)

    def prepare_for_keys(self, names: Collection[str], others: Collection[StoredMesh], undo: ExitStack) -> list[str]:
        for check in (checks.check_not_mirrored, checks.check_editable, checks.check_relative):
            check(self.obj)
        neighbours = [mesh.obj for mesh in others if isinstance(mesh, ObjectMesh) and mesh.obj != self.obj]
        notes = key_writing.stop_sharing(self.obj, neighbours, undo)
        key_writing.ensure_basis(self.obj, names, undo)
        return notes

    def write_key(self, name: str, motion: Motion, sliders: SliderRange, undo: ExitStack) -> int:
        positions = self.rest.copy()
        put_rows(positions, motion.vertices, positions.take(motion.vertices, axis=0) + motion.offsets)
        key_writing.set_key(self.obj, name, positions, sliders, undo)
        return checksum(positions)

    def detach_key(self, name: str, undo: ExitStack) -> None:
        set_for_now(self._block(name), "relative_key", keys_of(self.obj).reference_key, undo)
        set_for_now(self._block(name), "vertex_group", "", undo)

    def remove_key(self, name: str) -> None:
        key_writing.remove_unused_key(self.obj, name)

    def follow(self, head: StoredMesh, names: Collection[str], undo: ExitStack) -> None:
        links.link_to_head(self.obj, object_of(head), names, undo)

    def drive_by_product(self, name: str, sliders: Sequence[str], undo: ExitStack) -> None:
        links.drive_by_product(self.obj, name, sliders, undo)

    def read_record(self) -> object:
        """Return the record on the shape key data, or else the one that an importer has put on the mesh."""
        mesh: Any = mesh_of(self.obj)  # The stubs have custom properties wrong.
        return mesh.shape_keys and mesh.shape_keys.get(RECORD, mesh.get(RECORD))

    def write_record(self, text: str, undo: ExitStack) -> None:
        """Store the record on the shape key data, where it is copied and deleted with the keys, and is not exported."""
        set_property_for_now(keys_of(self.obj), RECORD, text, undo)
        set_property_for_now(mesh_of(self.obj), RECORD, None, undo)
        mesh_of(self.obj).update()


def object_of(mesh: StoredMesh) -> bpy.types.Object:
    return cast("ObjectMesh", mesh).obj


def objects_of(meshes: Iterable[StoredMesh]) -> list[bpy.types.Object]:
    return list(map(object_of, meshes))


class SceneStore(Store):
    has_drivers = True

    def __init__(self) -> None:
        self.material = cache(read_material)
        self._meshes: dict[bpy.types.Object, ObjectMesh] = {}
        self._matrices: dict[bpy.types.Object, Floats] = {}

    def mesh(self, obj: bpy.types.Object) -> ObjectMesh:
        if obj not in self._meshes:
            checks.check_mesh(obj)
            self._meshes[obj] = ObjectMesh(self, obj)
        return self._meshes[obj]

    def meshes_among(self, objects: Iterable[bpy.types.Object]) -> list[StoredMesh]:
        return [self.mesh(obj) for obj in objects if obj.type == "MESH"]

    def matrix(self, obj: bpy.types.Object) -> Floats:
        if obj not in self._matrices:  # All are read at once, since that may take a change of pose.
            wanted = [one for one in {obj, *self._meshes} if one not in self._matrices]
            self._matrices |= dict(zip(wanted, placement.rest_matrices(wanted), strict=True))
        return self._matrices[obj]

    def vrm_clips(self, meshes: Sequence[StoredMesh]) -> Mapping[str, Sequence[Bind]]:
        return vrm_addon.read_vrm_clips(objects_of(meshes))

    def looks_by_bones(self, meshes: Sequence[StoredMesh]) -> bool:
        return vrm_addon.looks_by_bones(object_of(meshes[0]))

    def licence_warnings(self, meshes: Sequence[StoredMesh]) -> list[str]:
        return vrm_addon.licence_warnings(object_of(meshes[0]))

    def keys_moving_bones(self, meshes: Sequence[StoredMesh]) -> list[str]:
        return driven_bones.keys_moving_bones(objects_of(meshes))

    def seen_offsets(self, meshes: Sequence[StoredMesh], names: Sequence[str]) -> dict[str, Floats]:
        return driven_bones.seen_motions(objects_of(meshes), names)

    def pose_names(self, meshes: Sequence[StoredMesh]) -> list[str]:
        return list(driven_bones.pose_actions(objects_of(meshes)))

    def pose_offsets(self, meshes: Sequence[StoredMesh]) -> dict[str, Floats]:
        return driven_bones.posed_motions(objects_of(meshes))

    def instanced_meshes(self, meshes: Sequence[StoredMesh], is_near: Callable[[Floats], bool]) -> list[str]:
        places = placement.instance_places(objects_of(meshes))
        return [name for name, own in places.items() if is_near(own)]


def stored_meshes(objects: Iterable[bpy.types.Object]) -> list[StoredMesh]:
    """Return the objects, which must be meshes, in a new store."""
    return list(map(SceneStore().mesh, objects))


def object_mode_meshes(objects: Sequence[bpy.types.Object]) -> list[StoredMesh]:
    """Like `stored_meshes`, but first leave Edit or Sculpt Mode."""
    for obj in objects:
        checks.check_mesh(obj)
    ensure_object_mode(objects)
    return stored_meshes(objects)
