"""A head's materials and bones in Blender. Only for use inside Blender."""

from __future__ import annotations

from typing import Any

import bpy
import numpy as np

from expression_transfer.scene.meshes import active_scene
from expression_transfer.solver.model.evidence import Material

from .head import Head


def _new_material(baked: Material) -> bpy.types.Material:
    material: Any = bpy.data.materials.new(baked.name)  # the stubs make every pointer optional
    if material.node_tree is None:  # before Blender 5
        material.use_nodes = True
    material.use_backface_culling = True  # or an outline would hide the head
    nodes, links = material.node_tree.nodes, material.node_tree.links
    shader = next(node for node in nodes if node.type == "BSDF_PRINCIPLED")
    colour = nodes.new("ShaderNodeVertexColor" if baked.image is None else "ShaderNodeTexImage")
    links.new(colour.outputs["Color"], shader.inputs["Base Color"])
    if baked.image is not None:
        rows, columns, _ = baked.image.shape
        colour.image = bpy.data.images.new(baked.name, columns, rows, alpha=True)
        colour.image.pixels.foreach_set(baked.image.ravel() / np.float32(255))
        colour.image.pack()
        if baked.image[..., 3].min() < 255:
            links.new(colour.outputs["Alpha"], shader.inputs["Alpha"])
    result: bpy.types.Material = material
    return result


def add_materials(mesh: bpy.types.Mesh, head: Head) -> None:
    """UVs, and materials with packed images."""
    for material in head.baked.materials:
        mesh.materials.append(_new_material(material))
    mesh.polygons.foreach_set("material_index", head.baked.material_of[head.face_starts])
    mesh.uv_layers.new(name="UVMap").uv.foreach_set("vector", head.baked.uvs.ravel())


def add_armature(head: Head, name: str) -> bpy.types.Object | None:
    """None for a head without bones. Leaves the selection as it was."""
    if not head.bones:
        return None
    data = bpy.data.armatures.new(name)
    armature = bpy.data.objects.new(name, data)
    active_scene().collection.objects.link(armature)
    layer: Any = bpy.context.view_layer  # optional in the stubs
    active, layer.objects.active = layer.objects.active, armature
    bpy.ops.object.mode_set(mode="EDIT")
    for bone_name, bone in head.bones.items():
        added = data.edit_bones.new(bone_name)
        added.head, added.tail = bone.ends
        added.parent = data.edit_bones[bone.parent] if bone.parent else None
    bpy.ops.object.mode_set(mode="OBJECT")
    armature.select_set(False)
    layer.objects.active = active
    return armature


def bind(obj: bpy.types.Object, head: Head, armature: bpy.types.Object) -> None:
    """Parent the head's object to the armature, with its weights."""
    for name, bone in head.bones.items():
        group = obj.vertex_groups.new(name=name)
        for weight in np.unique(bone.weights[bone.weights > 0]):
            group.add(np.flatnonzero(bone.weights == weight).tolist(), weight, "REPLACE")
    modifier: Any = obj.modifiers.new("Armature", "ARMATURE")  # the stubs give only the base class
    obj.parent = modifier.object = armature
