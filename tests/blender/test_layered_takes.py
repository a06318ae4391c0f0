"""Takes that combine: with each other, with keyframes set by hand, with bones, and in the files that they go into."""

import bpy
import numpy as np
import pytest
from batch_helpers import run, save
from gltf_files import Opened
from mathutils import Vector
from scene_helpers import parts_of, source_head, target_head
from take_files import RHUBARB, jaw_take
from ui_steps import ops, state

from expression_transfer import api
from expression_transfer.pipeline.stores.placement import transformed
from expression_transfer.scene.animation import all_curves, key_animation
from expression_transfer.scene.delivery.files import open_file
from expression_transfer.scene.meshes import key_blocks, vertex_positions
from tools.heads.modelled.game import game_head


@pytest.fixture
def face(add_objects):
    objects = add_objects(source_head(), "Head")
    state().target = objects["head"]
    return objects["head"], parts_of(objects)


@pytest.fixture
def csv(tmp_path):
    return jaw_take(tmp_path / "Jaw.csv")


@pytest.fixture
def speech(tmp_path):
    (tmp_path / "speech.tsv").write_text(RHUBARB)
    return tmp_path / "speech.tsv"


def held(name, seconds=2, angles=None, **weights):
    def curves(values):
        return {key: np.full(2, value) for key, value in values.items()}

    return api.Take(name, np.array([0.0, seconds]), curves(weights), angles=curves(angles or {}))


def played(key, frames, name="Head"):
    values = []
    for frame in frames:
        bpy.context.scene.frame_set(frame)
        values.append(key_blocks(bpy.data.objects[name])[key].value)
    return values


def key_by_hand(obj, key, keyframes):
    for frame, value in keyframes.items():
        bpy.context.scene.frame_set(frame)
        key_blocks(obj)[key].value = value
        key_blocks(obj)[key].keyframe_insert("value")


def test_takes_start_at_the_playhead_and_each_plays_in_its_place(face, csv):
    for frame in (11, 101):
        bpy.context.scene.frame_set(frame)
        ops.import_take(filepath=str(csv))
    for name in ("Head", "Head.teeth"):
        assert played("jawOpen", [5, 35, 80, 125], name) == pytest.approx([0, 0.5, 0, 0.5], abs=0.01)
    assert len(bpy.data.actions) == 1


def test_the_same_take_at_the_same_frame_is_laid_once(face, csv):
    for _ in range(2):
        api.add_take(*face, csv)
    assert len(key_animation(face[0]).nla_tracks) == 1


def test_a_take_limited_to_a_region_leaves_the_rest_of_the_one_below(face):
    api.add_take(*face, held("Capture", 4, jawOpen=0.2, browInnerUp=0.3, eyeBlinkLeft=0.4))
    done = api.add_take(*face, held("Brows", 1, jawOpen=1, browInnerUp=1), start=25, regions="brows", strength=0.8)
    assert done.frames == (25, 49) and done.keys == ["browInnerUp"]
    assert played("browInnerUp", [10, 30, 60]) == pytest.approx([0.3, 0.8, 0.3])
    assert played("jawOpen", [30]) + played("eyeBlinkLeft", [30]) == pytest.approx([0.2, 0.4])


def test_speech_takes_over_the_lips_of_a_capture_but_not_its_smile(face, speech):
    key_blocks(face[0])["browInnerUp"].name = "jawLeft"
    api.add_take(*face, held("Capture", jawLeft=0.5, mouthSmileLeft=0.6))
    api.add_take(*face, held("Line", 1, jawOpen=0.3))
    assert played("jawLeft", [10, 40]) == [0, 0.5] and played("mouthSmileLeft", [10]) == pytest.approx([0.6])


def test_keyframes_set_before_and_after_a_take_add_to_it_and_stay_editable(face):
    key_by_hand(face[0], "eyeBlinkLeft", {10: 0, 12: 1, 15: 0})
    own = key_animation(face[0]).action
    done = api.add_take(*face, held("Capture", eyeBlinkLeft=0.2, jawOpen=0.3), start=1)
    assert not done.warnings and key_animation(face[0]).action == own
    assert played("eyeBlinkLeft", [5, 12, 30]) == pytest.approx([0.2, 1, 0.2])
    key_by_hand(face[0], "jawOpen", {20: 0.3, 25: 0.9, 30: 0.3})
    assert played("jawOpen", [5, 25, 40, 60]) == pytest.approx([0.3, 0.9, 0.3, 0], abs=1e-6)


def test_an_action_that_overrides_strips_goes_on_doing_so_and_is_named(face):
    api.add_take(*face, held("First", jawOpen=0.3))
    key_animation(face[0]).action_blend_type = "REPLACE"
    key_by_hand(face[0], "jawOpen", {1: 0.1})
    assert "overrides the take" in api.add_take(*face, held("Second", jawOpen=0.6)).warnings[0]
    assert played("jawOpen", [5]) == pytest.approx([0.1])


def test_curves_are_grouped_by_region_and_blender_plays_them_within_the_error(face):
    frames = np.arange(121)
    wave = 0.4 + 0.2 * np.sin(frames / 5) + 0.1 * np.sin(frames / 2.3)
    take = api.Take("Wave", frames / 24, {"jawOpen": wave, "eyeBlinkLeft": 1 - wave, "browInnerUp": wave / 2})
    curves = all_curves(bpy.data.actions[api.add_take(*face, take, start=40).action])
    groups = {curve.data_path.split('"')[1]: curve.group.name for curve in curves}
    assert groups == {"jawOpen": "Mouth", "eyeBlinkLeft": "Eyes", "browInnerUp": "Brows"}
    assert {point.interpolation for curve in curves for point in curve.keyframe_points} == {"BEZIER"}
    assert max(len(curve.keyframe_points) for curve in curves) < 40
    assert np.abs(played("jawOpen", (frames + 40).tolist()) - wave).max() < 0.0101


@pytest.mark.parametrize("has_controls", [False, True])
def test_a_higher_tolerance_gives_fewer_keyframes_but_the_lips_still_meet(face, has_controls):
    key_blocks(face[0])["browInnerUp"].name = "mouthClose"
    frames = np.arange(121)
    jaw = 0.5 + 0.1 * np.sin(frames / 3) + 0.04 * np.sin(frames * 1.3)
    gap = np.interp(frames, [50, 56, 62], [0.3, 0, 0.3])
    take = api.Take("Chewing", frames / 24, {"jawOpen": jaw, "mouthClose": jaw - gap})
    if has_controls:
        api.add_controls(*face)
    actions = [bpy.data.actions[api.add_take(*face, take, start=1, tolerance=one).action] for one in (0, 0.01, 0.08)]
    every, some, few = (sum(len(curve.keyframe_points) for curve in all_curves(action)) for action in actions)
    assert every == 242 > some > 3 * few
    assert played("jawOpen", [57]) == pytest.approx(played("mouthClose", [57]), abs=0.004)


def test_life_adds_to_what_plays_within_its_range(face):
    api.add_take(*face, held("Worry", 30, browInnerUp=0.5))
    ops.add_life(first=101, last=600, seed=3)
    blinks, brows = played("eyeBlinkLeft", range(1, 700)), played("browInnerUp", range(1, 700))
    assert max(blinks) == 1 and not any(blinks[:100] + blinks[600:]) and min(brows) > 0.49 and max(brows) > 0.55
    assert api.add_life(*face, frames=(101, 600), seed=3).action == "Life"
    assert api.add_life(*face, seed=4).frames == (1, 721)


def test_takes_go_to_the_controls_and_combine_there(face):
    key_blocks(face[0])["browInnerUp"].name = "jawLeft"
    key_by_hand(face[0], "eyeBlinkLeft", {10: 0, 12: 1, 15: 0})
    rig = api.add_controls(*face)
    done = api.add_take(*face, held("Capture", eyeBlinkLeft=0.2, jawLeft=0.5, mouthSmileLeft=0.6), start=1)
    api.add_take(*face, held("Line", 1, jawOpen=0.3), start=1)
    assert [track.name for track in rig.animation_data.nla_tracks] == ["Capture", "Line"] and not done.warnings
    assert not key_animation(face[0]).nla_tracks
    assert played("eyeBlinkLeft", [5, 12]) + played("jawLeft", [10, 40]) == pytest.approx([0.2, 1, 0, 0.5], abs=1e-4)
    assert played("jawOpen", [10, 40], "Head.teeth") == pytest.approx([0.3, 0], abs=1e-4)
    api.import_take(*face, held("Alone", jawOpen=0.7))
    shown = [value for key in ("jawOpen", "mouthSmileLeft", "eyeBlinkLeft") for value in played(key, [12])]
    assert shown == pytest.approx([0.7, 0, 1], abs=1e-4)


@pytest.fixture
def layered(face, csv, speech):
    """A scene of keyframes and two takes, and the weights that its viewport plays from frame 1."""
    key_by_hand(face[0], "browInnerUp", {10: 0, 20: 0.8, 30: 0})
    api.add_take(*face, csv, start=11)
    api.add_take(*face, speech, start=40)
    shown = {key: played(key, range(1, 66)) for key in ("jawOpen", "eyeBlinkLeft", "browInnerUp")}
    bpy.context.scene.frame_set(35)
    return shown


def assert_plays(path, shown):
    open_file(path)
    for name, key in (*(("Head", key) for key in shown), ("Head.teeth", "jawOpen")):
        keys = bpy.data.objects[name].data.shape_keys
        tracks = {track.name: track.strips[0] for track in keys.animation_data.nla_tracks}
        action = tracks["Scene"].action if tracks else bpy.data.actions[f"{keys.name}|Scene"]
        keys.animation_data.action = action
        if hasattr(keys.animation_data, "action_slot"):
            keys.animation_data.action_slot = tracks["Scene"].action_slot if tracks else action.slots[0]
        first = round(action.frame_range[0])
        assert played(key, range(first, first + 65), name) == pytest.approx(shown[key], abs=0.011), (name, key)


@pytest.mark.parametrize(("kind", "suffix"), [("GLTF", "glb"), ("FBX", "fbx")])
def test_an_export_plays_what_the_viewport_plays(layered, tmp_path, kind, suffix):
    actions = bpy.data.actions.keys()
    ops.export(format=kind, filepath=str(tmp_path / f"head.{suffix}"))
    assert bpy.data.actions.keys() == actions and len(bpy.data.scenes) == 1
    assert played("jawOpen", range(1, 66)) == layered["jawOpen"], "the scene is as it was"
    if kind == "GLTF":
        file = Opened(tmp_path / "head.glb")
        names = [clip["name"] for clip in file.json["animations"]]
        assert names[0] == "Scene" and {"Jaw", "speech"} < set(names) and not any(file.mesh("Head")["weights"])
    assert_plays(tmp_path / f"head.{suffix}", layered)


@pytest.fixture(params=["glb", "fbx"])
def original(face, tmp_path, request):
    save(path := tmp_path / f"head.{request.param}")
    open_file(path)
    state().target = bpy.data.objects["Head"]
    return path


def test_a_copy_of_the_original_plays_what_the_viewport_plays(original, csv, speech):
    key_by_hand(state().target, "browInnerUp", {10: 0, 20: 0.8, 30: 0})
    for frame, path in ((11, csv), (40, speech)):
        bpy.context.scene.frame_set(frame)
        ops.import_take(filepath=str(path))
    shown = {key: played(key, range(1, 66)) for key in ("jawOpen", "eyeBlinkLeft", "browInnerUp")}
    ops.save_back(filepath=str(original))
    assert_plays(original.with_stem("head_rigged"), shown)


def test_a_mesh_that_is_fitted_later_plays_the_takes_without_drivers(face, csv):
    teeth = bpy.data.objects["Head.teeth"]
    teeth.shape_key_clear()
    api.add_take(*face, csv, start=11)
    api.fit_meshes(face[0], [teeth], link_parts=False)
    assert played("jawOpen", [5, 35], teeth.name) == pytest.approx([0, 0.5], abs=0.01)


def test_a_transfer_carries_layers_as_they_play(face, add_objects):
    key_by_hand(face[0], "jawOpen", {10: 0, 12: 0.4, 15: 0})
    api.add_take(*face, held("Capture", jawOpen=0.2), start=8)
    target = add_objects(target_head(), "Target")
    api.transfer(face[0], target["head"], source_parts=face[1], target_parts=parts_of(target), animation=True)
    assert played("jawOpen", [5, 9, 12], "Target") == pytest.approx([0, 0.2, 0.6])


def test_a_mesh_that_is_fitted_in_an_fbx_plays_its_takes(face, csv, tmp_path):
    bpy.data.objects["Head.teeth"].shape_key_clear()
    api.import_take(*face, csv)
    save(path := tmp_path / "head.fbx")
    assert run(f"--target-file {path} --target Head --fit-meshes Head.teeth --output {tmp_path}/out.fbx") == 0
    open_file(tmp_path / "out.fbx")
    assert played("jawOpen", range(50), "Head.teeth") == played("jawOpen", range(50)) != [0] * 50


@pytest.fixture
def rigged(add_objects):
    objects = add_objects(game_head(), "Head")
    return objects["head"], parts_of(objects)


def turn_of(armature, word):
    """Where a bone has turned the direction that the face looks in at rest, in the armature's space."""
    bone = next(bone for bone in armature.pose.bones if word in bone.name.lower())
    return (bone.matrix.to_3x3() @ bone.bone.matrix_local.to_3x3().inverted()) @ Vector((0, -1, 0))


@pytest.mark.parametrize("mode", ["QUATERNION", "ZXY", "AXIS_ANGLE"])
def test_a_captures_angles_turn_the_head_on_request_however_the_character_stands(rigged, mode):
    api.transfer(None, rigged[0], target_parts=rigged[1], keys=["eyeBlinkLeft", "eyeBlinkRight", "jawOpen"])
    armature, take = rigged[0].find_armature(), held("Nod", jawOpen=1, angles={"headYaw": 0.5, "headPitch": 0.2})
    armature.rotation_euler.z = 2
    for bone in armature.pose.bones:
        bone.rotation_mode = mode
    api.add_take(*rigged, take)
    assert not armature.animation_data
    api.add_take(*rigged, take, bones=True)
    bpy.context.scene.frame_set(10)
    to_its_left_and_down = np.sin(0.5) * np.cos(0.2), -np.cos(0.5) * np.cos(0.2), -np.sin(0.2)
    assert turn_of(armature, "head")[:] == pytest.approx(to_its_left_and_down, abs=0.02)
    bpy.context.scene.frame_set(60)
    assert turn_of(armature, "head")[:] == pytest.approx((0, -1, 0), abs=1e-6)


@pytest.mark.parametrize("gaze", ["KEYS", "BONES"])
def test_the_eyes_are_turned_once(rigged, gaze):
    keys = ["eyeLookOutLeft", "eyeLookInRight", "jawOpen"]
    api.transfer(None, rigged[0], target_parts=rigged[1], keys=keys, gaze=gaze)
    take = held("Look", eyeLookOutLeft=0.5, jawOpen=0.1, angles={"leftEyeYaw": 0.3})
    done = api.add_take(*rigged, take, bones=True)
    bpy.context.scene.frame_set(10)
    armature = rigged[0].find_armature()
    (turned,) = (bone for bone in armature.pose.bones if bone.rotation_quaternion.angle > 0.01)
    assert turned.head.x > 0 and turn_of(armature, turned.name.lower()).x == pytest.approx(np.sin(0.3), abs=0.01)
    assert ("eyeLookOutLeft" in done.keys) == (gaze == "BONES")


def test_bones_need_an_armature_and_angles(face, rigged):
    with pytest.raises(api.TransferError, match="no armature"):
        api.add_take(*face, held("Nod", jawOpen=1, angles={"headYaw": 0.5}), bones=True)
    with pytest.raises(api.TransferError, match="no head or eye angles"):
        api.add_take(*rigged, held("Still", jawOpen=1), bones=True)
    assert not bpy.data.actions


def extent_at(frame):
    """The corners of the box round the head as it is seen."""
    bpy.context.scene.frame_set(frame)
    obj = keyed_head().evaluated_get(bpy.context.evaluated_depsgraph_get())
    points = transformed(vertex_positions(obj.data), np.array(obj.matrix_world))
    return np.r_[points.min(axis=0), points.max(axis=0)]


def keyed_head():
    (head,) = (obj for obj in bpy.data.objects if obj.type == "MESH" and "jawOpen" in key_blocks(obj))
    return head


NOD = held("Nod", jawOpen=1, angles={"headYaw": 0.6, "headRoll": 0.4})


@pytest.mark.parametrize(("kind", "suffix"), [("GLTF", "glb"), ("FBX", "fbx")])
def test_a_turned_head_is_exported_in_the_clip_of_its_take(rigged, tmp_path, kind, suffix):
    api.transfer(None, rigged[0], target_parts=rigged[1], keys=["jawOpen"])
    state().target = rigged[0]
    api.add_take(*rigged, NOD, bones=True)
    before = extent_at(20)
    ops.export(format=kind, filepath=str(tmp_path / f"head.{suffix}"))
    open_file(tmp_path / f"head.{suffix}")
    assert extent_at(20) == pytest.approx(before, abs=1e-4)
    if kind == "FBX":
        assert {action.name.rpartition("|")[2] for action in bpy.data.actions} == {"Nod"}


def test_controls_and_a_turned_head_are_exported_as_one_mix(rigged, tmp_path):
    api.transfer(None, rigged[0], target_parts=rigged[1], keys=["jawOpen", "mouthSmileLeft"])
    state().target = rigged[0]
    api.add_controls(*rigged)
    api.add_take(*rigged, held("Smile", mouthSmileLeft=1))
    api.add_take(*rigged, NOD, start=60, bones=True)
    before = [extent_at(frame) for frame in (20, 80)]
    ops.export(format="GLTF", filepath=str(tmp_path / "head.glb"))
    names = [clip["name"] for clip in Opened(tmp_path / "head.glb").json["animations"]]
    assert names[0] == "Scene" and sorted(names) == ["Nod", "Scene", "Smile"]
    open_file(tmp_path / "head.glb")
    np.testing.assert_allclose([extent_at(frame) for frame in (20, 80)], before, atol=1e-4)


@pytest.mark.parametrize("start", [1, 30])
def test_a_turned_head_goes_into_a_copy_of_its_gltf(rigged, tmp_path, start):
    api.transfer(None, rigged[0], target_parts=rigged[1], keys=["jawOpen", "mouthSmileLeft", "mouthSmileRight"])
    rigged[0].find_armature().rotation_euler.z = 2
    save(original := tmp_path / "head.glb")
    open_file(original)
    state().target = keyed_head()
    api.add_take(keyed_head(), [], NOD, start=start, bones=True)
    before = extent_at(40)
    keyed_head().find_armature().delta_rotation_quaternion = 0.6, 0, 0, 0.8  # Moving it in the scene changes nothing.
    ops.save_back(filepath=str(original))
    open_file(tmp_path / "head_rigged.glb")
    assert extent_at(40) == pytest.approx(before, abs=1e-4)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_the_command_turns_the_head_on_request(rigged, tmp_path, suffix):
    api.transfer(None, rigged[0], target_parts=rigged[1], keys=["jawOpen", "mouthSmileLeft", "mouthSmileRight"])
    rigged[0].find_armature().rotation_euler.z = 2
    save(original := tmp_path / f"head.{suffix}")
    (csv := tmp_path / "Nod.csv").write_text("time,jawOpen,HeadYaw,HeadPitch\n0,1,0.5,0.3\n2,1,0.5,0.3")
    for name, bones in (("still", False), ("turned", True)):
        output = tmp_path / f"{name}.{suffix}"
        assert run(f"--check --target-file {original} --take {csv} {'--take-bones' * bones} --output {output}") == 0
        open_file(original)
        api.add_take(keyed_head(), [], csv, bones=bones)
        in_scene = extent_at(20)
        open_file(output)
        assert extent_at(20) == pytest.approx(in_scene, abs=1e-4)
