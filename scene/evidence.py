"""What a face's objects say about themselves: names, materials, textures, bones, and which way they stand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import bpy
import numpy as np

from ..solver.model.arrays import Floats, Ints
from ..solver.model.evidence import Bone, Evidence, Material
from .marks import Group
from .materials import read_material
from .meshes import mesh_of


def bone_names(obj: bpy.types.Object) -> list[str]:
    """The bones that can deform the object, whose vertex groups `read_evidence` wants."""
    armature: Any = obj.find_armature()
    return [bone.name for bone in armature.data.bones if bone.use_deform] if armature else []


def read_evidence(
    objects: Sequence[bpy.types.Object], groups: Sequence[Mapping[str, Group]], flipped: Sequence[bool]
) -> Evidence:
    """For the objects as one face in the first one's space. `flipped` ones have their triangles' corners reversed."""
    to_head = np.linalg.pinv(np.nan_to_num(np.array(objects[0].matrix_world)))
    counts = [len(mesh_of(obj).vertices) for obj in objects]
    numbers: dict[bpy.types.Material | None, int] = {}
    material_of = np.concatenate([_material_numbers(obj, numbers) for obj in objects])
    uvs = [_uvs(obj)[:, :: -1 if flip else 1] for obj, flip in zip(objects, flipped, strict=True)]
    return Evidence(
        up=to_head[:3, 2],
        objects=tuple(obj.name for obj in objects),
        object_of=np.repeat(np.arange(len(objects), dtype=np.int32), counts),
        materials=tuple(read_material(material) if material else Material("") for material in numbers),
        material_of=material_of,
        uvs=np.concatenate(uvs) if any(mesh_of(obj).uv_layers for obj in objects) else None,
        bones=tuple(_bones(objects, groups, np.cumsum(counts) - counts, to_head)),
    )


def _material_numbers(obj: bpy.types.Object, numbers: dict[bpy.types.Material | None, int]) -> Ints:
    """Per triangle, its material's entry in `numbers`, to which new ones are added."""
    materials = [slot.material for slot in obj.material_slots] or [None]
    slots = np.array([numbers.setdefault(material, len(numbers)) for material in materials], np.int32)
    slot_of = np.zeros(len(mesh_of(obj).loop_triangles), np.int32)
    if len(slots) > 1:
        mesh_of(obj).loop_triangles.foreach_get("material_index", slot_of)
    return slots.take(slot_of, mode="clip")


def _uvs(obj: bpy.types.Object) -> Floats:
    mesh = mesh_of(obj)
    layer = next((layer for layer in mesh.uv_layers if layer.active_render), None)
    if layer is None or not len(mesh.loops):
        return np.broadcast_to(np.float32(0), (len(mesh.loop_triangles), 3, 2))
    uvs, loops = np.empty((len(mesh.loops), 2), np.float32), np.empty((len(mesh.loop_triangles), 3), np.uint32)
    layer.uv.foreach_get("vector", uvs.ravel())
    mesh.loop_triangles.foreach_get("loops", loops.ravel())
    return uvs.take(loops, axis=0)


def _bones(
    objects: Sequence[bpy.types.Object], groups: Sequence[Mapping[str, Group]], starts: Ints, to_head: Floats
) -> Iterator[Bone]:
    moved: dict[tuple[Any, str], list[Group]] = {}
    for obj, own, start in zip(objects, groups, starts, strict=True):
        count = len(mesh_of(obj).vertices)
        if obj.parent and obj.parent_type == "BONE" and obj.parent_bone:
            moved.setdefault((obj.parent, obj.parent_bone), []).append((start + np.arange(count), np.ones(count)))
        for name in bone_names(obj):
            if name in own and len(own[name][0]):
                moved.setdefault((obj.find_armature(), name), []).append((start + own[name][0], own[name][1]))
    for (armature, name), parts in moved.items():
        if bone := armature.data.bones.get(name):
            head = (to_head @ np.array(armature.matrix_world) @ (*bone.head_local, 1))[:3]
            yield Bone(name, head, *map(np.concatenate, zip(*parts, strict=True)))
