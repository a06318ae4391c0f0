"""The one export that VRChat takes."""

import bpy
import numpy as np
import pytest
from batch_helpers import run
from scene_helpers import add_rig, motions, scene_state, target_head, weights, world_shapes
from scipy.spatial import KDTree

from expression_transfer.pipeline.names.platforms import platform_sets
from expression_transfer.scene.delivery.files import open_file
from expression_transfer.scene.meshes import key_blocks
from tools.heads.objects import add_objects


def unlit_material(colour):
    """With a packed image that has no file, as from a VRM."""
    image = bpy.data.images.new("Image", 4, 4)
    image.pixels[:] = colour * 16
    image.pack()
    material = bpy.data.materials.new("Toon")
    material.use_nodes = True
    nodes = material.node_tree.nodes
    nodes.remove(next(node for node in nodes if node.type == "BSDF_PRINCIPLED"))
    texture, emission = nodes.new("ShaderNodeTexImage"), nodes.new("ShaderNodeEmission")
    texture.image = image
    material.node_tree.links.new(texture.outputs[0], emission.inputs[0])
    return material


@pytest.fixture
def objects():
    """The eyes hang from a bone, and all else is skinned."""
    objects = add_objects(target_head(), "Body")
    eyes = objects["eyes"]
    rig = add_rig("Rig", *(obj for obj in objects.values() if obj != eyes))
    eyes.parent, eyes.parent_type, eyes.parent_bone = rig, "BONE", "Head"
    bpy.context.view_layer.update()
    eyes.matrix_world = objects["head"].matrix_world
    for part, colour in (("head", (1, 0, 0, 1)), ("eyes", (0, 0, 1, 1))):
        objects[part].data.materials.append(unlit_material(colour))
        objects[part].data.uv_layers.new(name=part)
    bpy.context.view_layer.update()
    return objects


def test_the_face_is_one_mesh_with_its_keys_bones_and_textures(folder, objects):
    bpy.context.scene.expression_transfer.target = objects["head"]
    ops = bpy.ops.expression_transfer
    ops.transfer(key="eyeLookUpLeft")
    ops.export(format="VRCHAT", filepath=str(folder / "first.fbx"))
    before = scene_state(), bpy.data.materials.keys(), [image.filepath for image in bpy.data.images]
    ops.export(format="VRCHAT", filepath=str(folder / "avatar"))
    assert (scene_state(), bpy.data.materials.keys(), [image.filepath for image in bpy.data.images]) == before
    parts = {part: world_shapes(obj) for part, obj in objects.items()}

    open_file(folder / "avatar.fbx")
    (body,) = [obj for obj in bpy.data.objects if obj.type == "MESH"]
    assert body.name == "Body" and set(key_blocks(body)) == {"eyeLookUpLeft", *platform_sets()["vrchat"].keys}
    assert bpy.data.objects["Rig"].data.bones.keys() == ["Neck", "Head"] and len(body.data.uv_layers) == 1
    rest, keys = world_shapes(body)
    for part, key in (("eyes", "eyeLookUpLeft"), ("teeth", "vrc.v_aa"), ("head", "vrc.looking_up")):
        distances, twins = KDTree(rest).query(parts[part][0])
        assert distances.max() < 1e-5 and keys[key][twins] == pytest.approx(parts[part][1][key], abs=1e-5)
    assert weights(body)[KDTree(rest).query(parts["eyes"][0][0])[1], "Head"] == 1
    images = [
        node.image for one in body.data.materials if one for node in one.node_tree.nodes if node.type == "TEX_IMAGE"
    ]
    assert {tuple(image.pixels[:3]) for image in images} == {(1, 0, 0), (0, 0, 1)}


def test_the_batch_joins_on_request(folder, objects):
    assert run("--platform vrchat --keys vrc.v_aa --join-parts --output out.glb") == 2
    assert run("--platform vrchat --keys vrc.v_aa --join-parts --output out.fbx") == 0
    count = sum(np.any(motions(obj).get("vrc.v_aa", np.zeros((1, 3))), axis=1).sum() for obj in objects.values())
    open_file(folder / "out.fbx")
    (body,) = [obj for obj in bpy.data.objects if obj.type == "MESH" and key_blocks(obj)]
    assert motions(body)["vrc.v_aa"].any(axis=1).sum() > 0.9 * count
