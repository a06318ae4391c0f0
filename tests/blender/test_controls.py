"""The face controls: where they sit, what they move, baking, exports and removal."""

import ctypes
import subprocess
from dataclasses import replace

import bpy
import numpy as np
import pytest
from mathutils import Euler, Matrix, Vector
from scene_helpers import add_rig, motions, scene_state, select_only, set_motion, target_head, world_shapes
from ui_steps import ops, raised_sliders, state

from expression_transfer import api
from expression_transfer.formats.gltf.animations import read_clips
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.pipeline.names.platforms import platform_sets
from expression_transfer.pipeline.names.spellings import ARKIT_NAMES
from expression_transfer.scene.animation import all_curves, key_driver
from expression_transfer.scene.delivery.exporting import export_objects
from expression_transfer.scene.meshes import key_blocks
from expression_transfer.state import posing
from tools import heads
from tools.heads.objects import add_object, add_objects

FRAMES = range(1, 41)


@pytest.fixture
def foreign():
    """A rig that no transfer made, in one object and without marks."""
    return add_object(heads.built_in(), "Head", marked=False)


@pytest.fixture
def face():
    """A head and its parts after a transfer."""
    head, *parts = objects = list(add_objects(target_head(), "Face").values())
    api.transfer(None, head, target_parts=parts, correctives=True)
    return objects


def shown(obj):
    keys = obj.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return {block.name: round(block.value, 3) for block in keys.key_blocks[1:] if abs(block.value) > 1e-4}


def played(obj, frames=FRAMES):
    rows = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        rows.append([block.value for block in key_blocks(obj).values()])
    return np.array(rows)


def key_control(rig, bone, frame, location):
    rig.pose.bones[bone].location = location
    rig.pose.bones[bone].keyframe_insert("location", frame=frame)


def key_everything(obj):
    """Animate every ARKit key at once, so that opposing keys overlap."""
    random = np.random.default_rng(1)
    for name in ARKIT_NAMES:
        for frame in FRAMES[::6]:
            key_blocks(obj)[name].value = random.random()
            key_blocks(obj)[name].keyframe_insert("value", frame=frame)


def everything():
    kinds = ("armatures", "curves", "scenes", "shape_keys", "collections")
    return scene_state(), {kind: getattr(bpy.data, kind).keys() for kind in kinds}


def drags(rig):
    """Move each control to each end of each axis, and yield it with its direction in the world."""
    for bone in (bone for bone in rig.pose.bones if bone.constraints):
        for axis in range(3):
            for end in ("min", "max"):
                if reach := getattr(bone.constraints[0], f"{end}_{'xyz'[axis]}"):
                    assert not bone.lock_location[axis]
                    bone.location[axis] = reach
                    yield bone, np.array((rig.matrix_world @ bone.bone.matrix_local).col[axis].xyz.normalized()) * reach
                    bone.location[axis] = 0


@pytest.mark.parametrize("scale", [(1, 1, 1), (-70, 70, 70)])
def test_each_key_is_reached_by_dragging_the_face_that_way(foreign, scale):
    foreign.matrix_world = Matrix.LocRotScale((3, 1, 2), Euler((0.9, 0.7, 2.0)) if scale[0] < 0 else None, scale)
    rig, (rest, moves), reached = api.add_controls(foreign), world_shapes(foreign), set()
    for bone, direction in drags(rig):
        weights = shown(foreign)
        assert weights and set(weights.values()) == {1}, bone.name
        reached |= set(weights)
        if "eye" in bone.name:
            continue
        motion, place = sum(moves[name] for name in weights), rig.matrix_world @ bone.bone.head_local
        distances, strength = np.linalg.norm(rest - place, axis=1) / abs(scale[0]), np.linalg.norm(motion, axis=1)
        assert distances[strength > strength.max() / 3].min() < 0.025, (bone.name, weights)
        near = distances < distances[strength > 0].min() + 0.01
        assert strength[near] @ motion[near] @ direction > 0, (bone.name, weights)
    assert reached == set(ARKIT_NAMES)
    assert all(curve.driver.is_simple_expression for curve in foreign.data.shape_keys.animation_data.drivers)


def test_sideways_keys_that_move_against_their_names_still_follow_the_drag():
    keys = heads.built_in().keys
    swapped = replace(heads.built_in(), keys={**keys, "jawLeft": keys["jawRight"], "jawRight": keys["jawLeft"]})
    head = add_object(swapped, "Head", marked=False)
    api.add_controls(head).pose.bones["ctl_jaw"].location.x = 0.5
    assert shown(head) == {"jawRight": 0.5}


def test_a_face_with_one_key_gets_one_control():
    head = add_object(replace(heads.built_in(), keys={"jawOpen": heads.built_in().keys["jawOpen"]}), "Head")
    assert api.add_controls(head).pose.bones.keys() == ["ctl_jaw"]


def test_a_head_without_keys_is_refused():
    head, before = add_object(target_head(), "Head"), everything()
    for call in (api.add_controls, api.bake_to_keys, api.bake_to_controls):
        with pytest.raises(api.TransferError, match="has no"):
            call(head)
    assert everything() == before


def test_controls_that_were_deleted_by_hand_can_be_added_again(foreign):
    bpy.data.objects.remove(api.add_controls(foreign))
    api.add_controls(foreign).pose.bones["ctl_jaw"].location.y = -0.5
    assert shown(foreign) == {"jawOpen": 0.5}


def test_a_linked_character_with_an_override_takes_a_take_on_its_controls(foreign, folder):
    collection = bpy.data.collections.new("Character")
    for obj in (foreign, api.add_controls(foreign)):
        collection.objects.link(obj)
    bpy.data.libraries.write(str(folder / "character.blend"), {collection})
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    with bpy.data.libraries.load(str(folder / "character.blend"), link=True) as (_, linked):
        linked.collections = ["Character"]
    scene = bpy.context.scene
    linked.collections[0].override_hierarchy_create(scene, scene.view_layers[0], do_fully_editable=True)
    head = scene.objects["Head"]
    api.add_take(head, [], api.Take("Gape", np.array([0, 1.0]), {"jawOpen": np.array([0.5, 1.0])}), start=1)
    scene.frame_set(1)
    assert shown(head) == {"jawOpen": 0.5} and api.add_controls(head).override_library


def test_controls_go_with_the_head_bone(foreign):
    body = add_rig("Body", foreign)
    body.pose.bones["Head"].rotation_quaternion = Euler((0.4, 0.5, 0)).to_quaternion()
    rig = api.add_controls(foreign)
    assert (rig.parent, rig.parent_bone) == (body, "Head")
    body.pose.bones["Head"].matrix_basis = Matrix()
    bpy.context.view_layer.update()
    lid = heads.built_in().vertices[heads.built_in().marks["lid_upper.L"]].mean(axis=0)
    assert (rig.matrix_world @ rig.pose.bones["ctl_lid_upper.L"].head - Vector(lid)).length < 0.01


def test_paste_flipped_gives_the_mirror_image(foreign):
    for side in ("Left", "Right"):
        set_motion(foreign, f"ear{side}", motions(foreign)["jawOpen"])
    select_only(rig := api.add_controls(foreign))
    bpy.ops.object.mode_set(mode="POSE")
    bones = rig.pose.bones
    bones["ctl_corner.L"].location, bones["ctl_jaw"].location.x = (0.2, 0.4, 0), 0.2
    bones["ctl_eyes"].location.x, bones["ctl_key_earLeft"].location.y = 2, 0.7
    before = shown(foreign)
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.pose.copy()
    bpy.ops.pose.paste(flipped=True)
    flipped = {
        name.replace("Left", "*").replace("Right", "Left").replace("*", "Right"): w for name, w in before.items()
    }
    assert len(before) == 6 and shown(foreign) == flipped


def test_pose_assets_give_the_emotions_and_visemes(foreign):
    rig = api.add_controls(foreign)
    for name, recipe in (("Face Sad", "vrm/sad"), ("Face Neutral", ""), ("Viseme PP", "oculus/viseme_PP")):
        assert bpy.data.actions[name].asset_data and len(set(bpy.data.actions[name].preview.image_pixels)) > 100
        for curve in all_curves(bpy.data.actions[name]):
            if curve.data_path.split('"')[1] in rig.pose.bones:
                rig.path_resolve(curve.data_path)[curve.array_index] = curve.evaluate(1)
        platform, _, key = recipe.partition("/")
        assert shown(foreign) == (platform_sets()[platform].keys[key] if recipe else {})


def test_the_artists_drivers_and_shaping_keys_are_left_alone_and_removal_leaves_no_trace(foreign):
    set_motion(foreign, "Chubby", motions(foreign)["cheekPuff"]).value = 0.5
    key_blocks(foreign)["mouthSmileLeft"].value = 0.25
    key_blocks(foreign)["jawOpen"].driver_add("value").driver.expression = "0.125"
    key_blocks(foreign)["eyeBlinkLeft"].value = 0.75
    key_blocks(foreign)["eyeBlinkLeft"].keyframe_insert("value")
    weights, before = shown(foreign), everything()
    rig = api.add_controls(foreign)
    assert shown(foreign) == weights and api.add_controls(foreign) == rig
    rig.pose.bones["ctl_jaw"].location = (0.5, -1, 0)
    assert shown(foreign) == weights | {"jawLeft": 0.5}
    assert not key_driver(foreign, "Chubby")
    api.remove_controls(foreign)
    assert everything() == before


def test_parts_and_correctives_follow_and_a_new_transfer_adds_sliders(face):
    head, *parts = face
    rig = api.add_controls(head, parts)
    key_control(rig, "ctl_lid_upper.L", 1, (0, -0.25, 0))
    rig.hide_viewport = True
    api.transfer(None, head, target_parts=parts, platforms=["vrm"], correctives=True, strengths={"eyeBlinkLeft": 0.9})
    rig.pose.bones["ctl_lid_lower.L"].location.y, rig.pose.bones["ctl_key_aa"].location.y = 0.25, 0.5
    wanted = {"eyeBlinkLeft": 0.5, "eyeSquintLeft": 0.5, "eyeSquintLeft (eye shut)": 0.25, "aa": 0.5}
    for obj in filter(key_blocks, face):
        assert shown(obj) == {name: weight for name, weight in wanted.items() if name in key_blocks(obj)}


def test_baking_either_way_keeps_the_animation(face):
    head, *parts = face
    key_everything(head)
    wanted, rig = played(head), api.add_controls(head, parts)
    assert np.allclose(played(head), wanted, atol=1e-6)
    assert api.bake_to_controls(head) == rig.animation_data.action
    assert head.data.shape_keys.animation_data.action is None
    assert np.abs(played(head) - wanted).max() < 0.01
    api.bake_to_keys(head)
    assert rig.animation_data.action is None and np.abs(played(head) - wanted).max() < 0.015
    api.bake_to_controls(head)
    api.remove_controls(head)
    assert np.abs(played(head) - wanted).mean() < 0.003
    assert not bpy.data.armatures and not any("ctl_" in c.data_path for a in bpy.data.actions for c in all_curves(a))


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_take_is_baked_where_its_strip_plays(foreign, scale):
    api.add_take(foreign, [], api.Take("Gape", np.array([0, 1.0]), {"jawOpen": np.array([0.2, 1.0])}), start=7)
    foreign.data.shape_keys.animation_data.nla_tracks[0].strips[0].scale = scale
    wanted = played(foreign)
    api.add_controls(foreign)
    api.bake_to_controls(foreign)
    assert wanted[6].any() and not wanted[-1].any() and np.abs(played(foreign) - wanted).max() < 0.004


def test_keys_that_drive_the_characters_bones_still_do(foreign, capfd):
    body = add_rig("Body", foreign)
    driver = body.pose.bones["Neck"].driver_add("location", 0).driver
    reader = driver.variables.new().targets[0]
    driver.type, reader.id_type = "SUM", "KEY"
    reader.id, reader.data_path = foreign.data.shape_keys, 'key_blocks["jawOpen"].value'
    api.add_controls(foreign).pose.bones["ctl_jaw"].location.y = -0.5
    assert shown(foreign) == {"jawOpen": 0.5} and body.pose.bones["Neck"].location.x == 0.5
    ctypes.CDLL(None).fflush(None)
    assert "cycle" not in "".join(capfd.readouterr())


def test_a_constraint_on_a_control_is_baked(foreign):
    rig = api.add_controls(foreign)
    key_control(rig, "ctl_jaw", 1, (0, -0.5, 0))
    fly = bpy.data.objects.new("Fly", None)
    bpy.context.scene.collection.objects.link(fly)
    for frame, x in ((1, -0.03), (30, 0.03)):
        fly.location.x = x
        fly.keyframe_insert("location", frame=frame)
    constraints = rig.pose.bones["ctl_eyes"].constraints
    constraints.new("COPY_LOCATION").target = fly
    constraints.move(1, 0)
    wanted = played(foreign)
    api.remove_controls(foreign)
    assert np.ptp(wanted, axis=0).max() > 0.2 and np.abs(played(foreign) - wanted).max() < 0.005


def test_the_review_poses_a_face_that_has_controls(face):
    state().target = face[0]
    ops.add_controls()
    assert bpy.context.mode == "POSE"
    bpy.context.object.pose.bones["ctl_jaw"].location.y = -0.5
    posing.pose(state(), {"mouthPucker": 1})
    assert shown(face[0]) == {"mouthPucker": 1}
    posing.restore(state())
    assert shown(face[0]) == {"jawOpen": 0.5}
    ops.remove_controls()
    assert not raised_sliders(face[0])


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_an_export_bakes_the_controls_and_leaves_them_out(face, folder, suffix):
    head, *parts = face
    add_rig("Body", *face).animation_data_create()
    rig = api.add_controls(head, parts)
    for frame, amount in ((1, 0), (10, 1), (20, 0.2)):
        key_control(rig, "ctl_jaw", frame, (0, -amount, 0))
        key_control(rig, "ctl_lid_upper.L", frame, (0, -amount / 2, 0))
        key_control(rig, "ctl_lid_lower.L", frame, (0, amount / 2, 0))
    rig.animation_data.action.name = "Yawn"
    wanted = {obj.name: played(obj, range(1, 21)) for obj in filter(key_blocks, face)}
    bpy.context.scene.frame_set(10)
    before, path = everything(), folder / f"out{suffix}"
    export_objects(path, bpy.context.scene.objects[:])
    assert shown(head)["jawOpen"] == 1 and everything() == before and rig.animation_data.action.name == "Yawn"
    assert b"ctl_" not in path.read_bytes() and b"Viseme" not in path.read_bytes()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    if suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(path))
    else:
        bpy.ops.import_scene.fbx(filepath=str(path))
    assert len(bpy.data.armatures) == 1 and all("Yawn" in action.name for action in bpy.data.actions)
    for name, weights in wanted.items():
        obj = next(obj for obj in bpy.data.objects if obj.type == "MESH" and obj.data.name == name)
        first = round(obj.data.shape_keys.animation_data.action.frame_range[0]) if weights.any() else 1
        assert np.abs(played(obj, range(first, first + 20)) - weights).max() < 0.002, name


def test_hand_keys_over_a_take_are_saved_back_as_they_play(folder):
    original = folder / "head.glb"
    add_objects(target_head(), "Face", marked=False)
    bpy.ops.export_scene.gltf(filepath=str(original))
    state().target = head = bpy.data.objects["Face"]
    ops.transfer()
    ops.add_controls()
    for frame, height in ((5, 0), (10, -0.5), (15, 0)):
        key_control(bpy.context.object, "ctl_lid_upper.L", frame, (0, height, 0))
    api.add_take(head, [], api.Take("Gape", np.array([0, 1.0]), {"jawOpen": np.array([0, 1.0])}), start=1)
    wanted = played(head, range(1, 26))
    assert wanted[9].sum() == pytest.approx(1 + 9 / 24, abs=0.01)
    ops.save_back(filepath=str(original))
    assert np.array_equal(played(head, range(1, 26)), wanted)
    store = GltfStore(folder / "head_rigged.glb")
    clips = {clip.name: clip for clip in read_clips(store.instances)}
    assert clips.keys() == {"Scene", "Gape", "Face ControlsAction"} and not clips["Gape"].values["eyeBlinkLeft"].any()
    saved = [
        np.interp(np.arange(1, 26) / 24, clips["Scene"].times, clips["Scene"].values[key]) for key in key_blocks(head)
    ]
    assert np.abs(np.transpose(saved) - wanted).max() < 0.002


def test_a_saved_file_plays_without_the_add_on_or_scripts(foreign, folder):
    key_control(api.add_controls(foreign), "ctl_eyes", 7, (2, 0, 0))
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "head.blend"), copy=True)
    script = "import bpy; print('Look', bpy.data.shape_keys[0].key_blocks['eyeLookOutLeft'].value)"
    arguments = ["-b", "--factory-startup", "--disable-autoexec", folder / "head.blend", "--python-expr", script]
    if not bpy.app.binary_path:
        pytest.skip("This Blender is a Python module")
    assert "Look 0.5" in subprocess.run([bpy.app.binary_path, *arguments], capture_output=True, text=True).stdout


def test_a_gltf_export_does_not_scramble_a_mesh_with_a_doubled_face(folder):
    head = heads.built_in().only_object("head")
    mesh = bpy.data.meshes.new("Head")
    mesh.from_pydata(head.vertices, [], [head.face().triangles[0].tolist(), *head.face().triangles.tolist()])
    bpy.context.scene.collection.objects.link(obj := bpy.data.objects.new("Head", mesh))
    set_motion(obj, "jawOpen", head.keys["jawOpen"])
    mesh.uv_layers.new().uv.foreach_set("vector", np.float32([loop.vertex_index for loop in mesh.loops]).repeat(2))
    rig = api.add_controls(obj)
    export_objects(folder / "out.glb", [obj, rig])
    assert not mesh.validate()
    assert [corner.vector.x for corner in mesh.uv_layers[0].uv] == [loop.vertex_index for loop in mesh.loops]
    assert {tuple(face.vertices) for face in mesh.polygons} == set(map(tuple, head.face().triangles.tolist()))
