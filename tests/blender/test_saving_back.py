"""Keys go back into the character's own glTF or FBX, and Blender's importers find them there as they were."""

import random
from dataclasses import replace

import bpy
import numpy as np
import pytest
from batch_helpers import clear, outcomes, run, save
from fbx_files import assert_only_shapes_added
from gltf_files import FUZZ_ROUNDS, Opened, assert_only_morphs_added, character_file, generated_file
from mathutils import Matrix
from scene_helpers import (
    KEYS,
    add_rig,
    assert_same_shapes,
    motions,
    nudge,
    scene_state,
    select_only,
    set_motion,
    source_head,
    target_head,
    world_shapes,
)
from scipy.spatial import KDTree

from expression_transfer import api
from expression_transfer.formats.fbx.objects import Objects
from expression_transfer.formats.fbx.shapes import FbxMesh
from expression_transfer.formats.fbx.tree import Tree
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.scene.delivery.files import open_file
from expression_transfer.scene.delivery.saving_back import save_keys_back
from expression_transfer.scene.meshes import key_blocks, rest_positions
from expression_transfer.solver import Motion
from tools.heads.objects import add_object, add_objects
from tools.heads.sealing import sealed

ops = bpy.ops.expression_transfer
COMPARISONS = {".glb": assert_only_morphs_added, ".fbx": assert_only_shapes_added}


def original_file(path, turned=True):
    """A skinned character with a key of its own. As glTF, its head may be turned away from the bind pose."""
    if path.suffix == ".glb":
        head = target_head()
        file = character_file(replace(head, keys={"own": head.vertices / 10}), ["own"])
        if not turned:
            del file.json["nodes"][file.bones["head"]]["rotation"]
        return file.save(path)
    objects = add_objects(target_head(), "head", marked=False)
    set_motion(objects["head"], "own", rest_positions(objects["head"]) / 10)
    add_rig("Rig", *objects.values())
    save(path)
    return path


def all_shapes():
    return {obj.name: world_shapes(obj) for obj in bpy.data.objects if obj.type == "MESH" and key_blocks(obj)}


def rig_in_the_panel():
    state, head = bpy.context.scene.expression_transfer, bpy.data.objects["head"]
    select_only(head, *(obj for obj in bpy.data.objects if obj.type == "MESH"))
    state.source, state.target = add_object(source_head(), "Source"), head
    state.source.location.x = 5
    ops.transfer()
    return head


@pytest.mark.parametrize("suffix", COMPARISONS)
def test_a_character_that_was_fixed_by_hand_goes_into_a_copy_of_its_file(folder, suffix):
    original = original_file(folder / f"hero{suffix}")
    content = original.read_bytes()
    open_file(original)
    nudge(rig_in_the_panel(), "jawOpen", 0.01)
    expected, before = all_shapes(), scene_state()
    ops.save_back(filepath=str(original))
    ops.save_back(filepath=str(original))
    assert scene_state() == before and original.read_bytes() == content
    with pytest.raises(RuntimeError, match="is there already"):
        ops.save_back(filepath=str(original), output="hero")
    copy = folder / f"hero_rigged{suffix}"
    assert copy.read_bytes() == (folder / f"hero_rigged_2{suffix}").read_bytes()
    COMPARISONS[suffix](original, copy)
    open_file(copy)
    assert list(key_blocks(bpy.data.objects["head"])) == ["own", *KEYS] and len(expected) > 3
    for name, shapes in all_shapes().items():
        assert_same_shapes(shapes, expected.pop(name))
    assert list(expected) == ["Source"]


@pytest.mark.parametrize("suffix", COMPARISONS)
def test_an_own_key_that_was_edited_is_replaced_even_after_renaming_and_applying_transforms(folder, suffix):
    original = original_file(folder / f"hero{suffix}")
    open_file(original)
    head = bpy.data.objects["head"]
    nudge(head, "own", 0.02)
    expected = world_shapes(head)
    head.name = "Renamed"
    head.data.transform(Matrix.Rotation(1, 4, "X") @ Matrix.Diagonal((2, 3, -1, 1)), shape_keys=True)
    assert save_keys_back([head], original, folder / f"copy{suffix}") == ["own"]
    open_file(folder / f"copy{suffix}")
    assert_same_shapes(world_shapes(bpy.data.objects["head"]), expected)


def test_vertices_that_the_importer_merged_all_get_the_key(folder, make_head):
    original = character_file(make_head(3, mesh="decimated", split="seams")).save(folder / "hero.glb")
    bpy.ops.import_scene.gltf(filepath=str(original), merge_vertices=True, guess_original_bind_pose=False)
    head = bpy.data.objects["head"]
    set_motion(head, "grown", rest_positions(head) / 10)
    save_keys_back([head], original, folder / "copy.glb")
    stored = GltfStore(folder / "copy.glb").instances[0]
    assert len(stored.positions) > len(head.data.vertices)
    assert stored.offsets(0) == pytest.approx(stored.positions / 10, abs=1e-5)


def test_a_head_that_was_reshaped_is_refused(folder):
    original = original_file(folder / "hero.glb")
    open_file(original)
    head = bpy.data.objects["head"]
    head.data.shape_keys.reference_key.data[5].co.x += 0.01
    with pytest.raises(api.TransferError, match='"head" is not in hero.glb as it is now'):
        save_keys_back([head], original, folder / "copy.glb")
    assert not (folder / "copy.glb").exists()


@pytest.mark.parametrize("skinned", [False, True])
def test_a_head_that_was_cut_open_in_blender_is_cut_in_the_copy_too(folder, make_head, skinned):
    original = generated_file(sealed(make_head(2)), skinned=skinned).save(folder / "scan.glb")
    open_file(original)
    api.open_face("Scan", teeth="fangs")
    api.transfer(None, "Scan", keys=["eyeBlinkLeft", "jawOpen"])
    nudge(bpy.data.objects["Scan"], "jawOpen", 0.01)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "scan.blend"))
    open_file(folder / "scan.blend")
    head = bpy.data.objects["Scan"]
    expected = rest_positions(head), motions(head)
    head.data.transform(Matrix.Rotation(1, 4, "X") @ Matrix.Scale(2, 4), shape_keys=True)
    assert save_keys_back([head], original, folder / "copy.glb") == ["eyeBlinkLeft", "jawOpen"]
    assert Opened(folder / "copy.glb").mesh("Hat") == Opened(original).mesh("Hat")

    open_file(folder / "copy.glb")
    copy = bpy.data.objects["Scan"]
    # The file splits vertices, so each is compared with the nearest in its position and all its keys' offsets.
    before, after = (
        np.hstack([rest, *keys.values()]) for rest, keys in (expected, (rest_positions(copy), motions(copy)))
    )
    assert max(KDTree(before).query(after)[0].max(), KDTree(after).query(before)[0].max()) < 1e-5
    assert "Face Parts" in copy.data.materials


def test_a_cut_that_does_not_fit_the_file_is_refused(folder, make_head):
    original = generated_file(sealed(make_head(2))).save(folder / "scan.glb")
    bpy.ops.import_scene.gltf(filepath=str(original), merge_vertices=True)
    api.open_face(head := bpy.data.objects["Scan"])
    with pytest.raises(api.TransferError, match="was cut open with merged vertices"):
        save_keys_back([head], original, folder / "copy.glb")
    api.restore_mesh(head)
    assert list(head.data.keys()) == ["note"] and not (folder / "copy.glb").exists()


def test_two_fbx_models_of_one_geometry_each_get_their_own_keys(folder):
    bpy.ops.mesh.primitive_uv_sphere_add()
    bpy.ops.object.duplicate(linked=True)
    save(folder / "eyes.fbx")
    open_file(folder / "eyes.fbx")
    eyes = list(bpy.data.objects)
    assert eyes[0].data == eyes[1].data
    for number, eye in enumerate(eyes, 1):
        eye.data = eye.data.copy()
        set_motion(eye, "look", rest_positions(eye) * number)
    expected = all_shapes()
    save_keys_back(eyes, folder / "eyes.fbx", folder / "copy.fbx")
    open_file(folder / "copy.fbx")
    for name, shapes in expected.items():
        assert_same_shapes(world_shapes(bpy.data.objects[name]), shapes)


@pytest.mark.parametrize("suffix", COMPARISONS)
def test_the_batch_patches_with_the_keys_that_the_panel_gives(folder, suffix):
    original = original_file(folder / f"hero{suffix}", turned=False)
    open_file(original)
    api.transfer(None, "head", candidates=bpy.data.objects[:], keys=KEYS)
    expected = all_shapes()
    clear()
    assert run(f"--target-file {original.name} --keys {' '.join(KEYS)} --output out/") == 0
    COMPARISONS[suffix](original, folder / "out" / original.name)
    open_file(folder / "out" / original.name)
    assert all_shapes().keys() == expected.keys()
    for name, shapes in all_shapes().items():
        assert_same_shapes(shapes, expected[name])


@pytest.mark.parametrize("suffix", COMPARISONS)
def test_the_sources_animation_is_added_as_one_clip(folder, suffix):
    original = original_file(folder / f"hero{suffix}")
    block = key_blocks(add_object(source_head(), "Source"))["jawOpen"]
    for frame, block.value in ((0, 0), (12, 1), (24, 0.5)):
        block.keyframe_insert("value", frame=frame)
    assert run(f"--source Source --target-file {original.name} --animation --output out/") == 0
    open_file(folder / "out" / original.name)
    bpy.context.scene.frame_set(12)
    jaws = [
        key_blocks(obj)["jawOpen"] for obj in bpy.data.objects if obj.type == "MESH" and "jawOpen" in key_blocks(obj)
    ]
    assert len(jaws) > 2 and [jaw.value for jaw in jaws] == pytest.approx([1] * len(jaws), abs=1e-3)


def test_a_conversion_lists_its_losses_and_is_refused_in_place(folder, capsys):
    file = character_file(target_head())
    file.make_vrm(1)
    file.save(folder / "hero.vrm")
    assert run("--target-file hero.vrm --keys jawOpen --format fbx --in-place") == 2
    assert "not done in place" in capsys.readouterr().err
    assert run("--target-file hero.vrm --keys jawOpen --output hero.fbx --report r.json") == 0
    (note,) = [note for note in outcomes(folder / "r.json")[0]["notes"] if note.startswith("Converted")]
    assert "the VRM's licence" in note and "copyright" in note and "tangents" not in note
    assert run("--target-file hero.fbx --output back.vrm") == 2


def test_a_converted_file_has_sparse_morph_normals(folder, head_file):
    head_file("head.blend")
    assert run("--target-file head.blend --keys eyeBlinkLeft --output out.glb") == 0
    turned = Opened(folder / "out.glb").morph("Target", "eyeBlinkLeft", "NORMAL").any(axis=1)
    assert 0 < turned.mean() < 0.3


def test_an_fbx_that_gains_nothing_is_the_same_bytes_and_a_fuzzed_one_is_patched_or_refused(folder):
    bpy.ops.mesh.primitive_cube_add()
    set_motion(bpy.context.object, "own", rest_positions(bpy.context.object))
    motion = Motion.of(motions(bpy.context.object)["own"])
    save(path := folder / "cube.fbx")
    content, refused = path.read_bytes(), 0
    Tree(path).save(folder / "copy.fbx")
    assert (folder / "copy.fbx").read_bytes() == content
    for seed in range(FUZZ_ROUNDS):
        chance, damaged = random.Random(seed), bytearray(content)
        for _ in range(chance.choice([1, 3, 20])):
            damaged[chance.randrange(len(damaged))] = chance.choice([0, 0xFF, *b"SDLdi", chance.randrange(256)])
        path.write_bytes(damaged[: chance.randrange(len(damaged))] if seed % 10 == 0 else damaged)
        try:
            objects = Objects(Tree(path))
            for mesh in (FbxMesh(objects, *pair) for pair in objects.geometries()):
                mesh.offsets("own")
                mesh.add_shapes({"own": motion, "new": motion})
            objects.tree.save(folder / "copy.fbx")
        except api.TransferError:
            refused += 1
        Tree(folder / "copy.fbx")
    assert 0.1 * FUZZ_ROUNDS < refused < 0.95 * FUZZ_ROUNDS
