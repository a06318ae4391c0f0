"""Scenes and files give the same keys, and know them again after a round trip."""

import bpy
import numpy as np
import pytest
from batch_helpers import outcomes, run, save
from mathutils import Matrix
from scene_helpers import KEYS, assert_same_motions, motions, nudge, parts_of, set_motion, shown_positions, target_head

from expression_transfer import api
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.scene.delivery.files import open_file, save_file
from expression_transfer.scene.materials import read_material
from expression_transfer.scene.meshes import key_blocks
from tools.heads.objects import add_objects

FEW = "--keys " + " ".join(KEYS)


def transfer_to_all(**options):
    return api.transfer(None, "Target", candidates=bpy.context.scene.objects, keys=KEYS, **options)


@pytest.mark.parametrize("scale", [1, -1])
def test_a_scene_and_a_file_get_the_same_keys_and_wink_the_left_eye_as_seen(folder, scale):
    for obj in add_objects(target_head(), "Target", marked=False).values():
        obj.matrix_world = Matrix.Diagonal((scale, 1, 1, 1))
    save(folder / "a.glb")
    assert run(f"--target-file a.glb --output b.glb {FEW}") == 0
    open_file(folder / "b.glb")
    from_file = motions(bpy.data.objects["Target"])
    open_file(folder / "a.glb")
    transfer_to_all()
    head = bpy.data.objects["Target"]
    assert_same_motions(from_file, {name: motions(head)[name] for name in from_file}, 1e-4)
    lid = np.abs(from_file["eyeBlinkLeft"]).sum(axis=1).argmax()
    assert (head.matrix_world @ head.data.vertices[lid].co).x > 0


@pytest.mark.parametrize(("first", "second"), [("glb", "glb"), ("fbx", "fbx"), ("blend", "glb"), ("blend", "fbx")])
def test_our_keys_are_known_again_in_whatever_file_they_went_to(folder, head_file, first, second):
    head_file(f"a.{first}")
    assert run(f"--target-file a.{first} --marks marks.json --output b.{second} {FEW} --style ANIME") == 0
    assert run(f"--target-file b.{second} --output c.{second} {FEW} --style CARTOON --report r.json") == 0
    assert sorted(outcomes(folder / "r.json")[0]["refreshed"]) == sorted(KEYS)
    open_file(folder / f"c.{second}")
    nudge(bpy.data.objects["Target"], "browInnerUp", 1e-3)
    report = transfer_to_all()
    assert [(kept.key, kept.reason) for kept in report.kept] == [("browInnerUp", "edited by hand")]


def test_teeth_go_as_far_as_a_widened_slider():
    objects = add_objects(target_head(), "Target")
    transfer_to_all()
    jaw, rest = key_blocks(objects["head"])["jawOpen"], shown_positions(objects["teeth"])
    jaw.slider_max = 1.5
    jaw.value = 1.5
    assert np.allclose(shown_positions(objects["teeth"]) - rest, 1.5 * motions(objects["teeth"])["jawOpen"], atol=1e-6)


def test_a_part_that_a_key_does_not_move_is_not_said_to_keep_it():
    objects = add_objects(target_head(), "Target")
    for name in ("eyeBlinkLeft", "Jaw_Open"):
        set_motion(objects["teeth"], name, 0.001)
    report = api.transfer(None, objects["head"], target_parts=parts_of(objects), keys=KEYS)
    assert [kept.key for kept in report.kept] == ["Jaw_Open"]
    assert sorted(report.on_head()) == sorted(KEYS)


@pytest.mark.parametrize("is_packed", [False, True])
def test_a_repainted_texture_is_read_anew(folder, is_packed):
    material, image = bpy.data.materials.new("Skin"), bpy.data.images.new("Skin", 4, 4)
    material.use_nodes = True
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    material.node_tree.links.new(texture.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
    texture.image, image.filepath_raw = image, str(folder / "skin.png")
    for red in (0, 1):
        image.pixels[:] = [red, 0, 0, 1] * 16
        image.pack() if is_packed else image.save()
        assert not image.is_dirty
        assert read_material(material).image[0, 0, 0] == 255 * red


@pytest.mark.parametrize("height", [0, 1])
def test_instanced_eyeballs_are_named(height):
    eyes = add_objects(target_head(), "Target")["eyes"]
    collection, instancer = bpy.data.collections.new("Eye"), bpy.data.objects.new("Eyes instanced", None)
    eyes.users_collection[0].objects.unlink(eyes)
    collection.objects.link(eyes)
    instancer.instance_type, instancer.instance_collection, instancer.location.z = "COLLECTION", collection, height
    bpy.context.scene.collection.objects.link(instancer)
    assert any("Eyes instanced" in warning for warning in transfer_to_all().warnings) == (height == 0)


def test_a_character_in_another_scene_is_named(folder):
    head = add_objects(target_head(), "Target")["head"]
    other = bpy.data.objects.new("Understudy", head.data.copy())
    bpy.data.scenes.new("Backstage").collection.objects.link(other)
    save_file(folder / "a.blend")
    assert run(f"--target-file a.blend --output b.blend {FEW} --report r.json") == 0
    assert any("Understudy" in warning for warning in outcomes(folder / "r.json")[0]["warnings"])


def test_a_large_jpeg_has_the_same_pixels_in_a_scene_and_in_its_file(folder):
    material, image = bpy.data.materials.new("Skin"), bpy.data.images.new("Skin", 2048, 64)
    image.pixels.foreach_set(np.random.default_rng(0).random(2048 * 64 * 4, np.float32))
    image.filepath_raw, image.file_format = str(folder / "skin.jpg"), "JPEG"
    image.save()
    material.use_nodes = True
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    material.node_tree.links.new(texture.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[0])
    texture.image = bpy.data.images.load(image.filepath_raw)
    bpy.ops.mesh.primitive_plane_add()
    bpy.context.object.data.materials.append(material)
    in_scene = read_material(material).image
    save(folder / "a.glb")
    (plane,) = GltfStore(folder / "a.glb").shown.values()
    in_file = plane.appearance[0][0].image
    assert in_file.shape == in_scene.shape == (32, 1024, 4)
    assert np.abs(in_file.astype(int) - in_scene).mean() < 1
