"""The Export buttons, and the batch's conversions: all of the character, nothing else, and the scene as it was."""

import json

import bpy
import numpy as np
import pytest
from batch_helpers import run
from scene_helpers import KEYS, add_pair_with_parts, add_rig, scene_state

from expression_transfer.scene.delivery.files import open_file
from expression_transfer.scene.meshes import key_blocks, rest_positions

ops = bpy.ops.expression_transfer
SUFFIXES = {"GLTF": ".glb", "FBX": ".fbx"}


@pytest.fixture
def objects():
    source, objects = add_pair_with_parts()
    state = bpy.context.scene.expression_transfer
    state.source, state.target = source, objects["head"]
    ops.transfer()
    return objects


def export(folder, kind):
    """Press the button, and see that it changes nothing."""

    def state():
        users = [*bpy.data.objects, *bpy.data.shape_keys]
        played = [(d.action, d.action_extrapolation, d.nla_tracks.keys()) for u in users if (d := u.animation_data)]
        shown = [modifier.show_viewport for obj in bpy.data.objects for modifier in obj.modifiers]
        return scene_state(), bpy.data.collections.keys(), played, shown

    bpy.context.view_layer.update()
    before, path = state(), folder / f"out{SUFFIXES[kind]}"
    ops.export(format=kind, filepath=str(path))
    assert state() == before
    return path


def gltf_of(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])


def add_half_hair(head):
    bpy.ops.mesh.primitive_cube_add(size=0.05)
    hair = bpy.context.object
    hair.name, hair.parent = "Hair", head
    for vertex in hair.data.vertices:
        vertex.co += type(vertex.co)((0.05, 0, 0.5))
    hair.modifiers.new("Mirror", "MIRROR")
    return hair


def animate(head, name, clip, last=10):
    """Make a clip that takes one key from 0 to 1."""
    keys = head.data.shape_keys
    for frame, value in ((last, 1), (1, 0)):
        keys.key_blocks[name].value = value
        keys.key_blocks[name].keyframe_insert("value", frame=frame)
    keys.animation_data.action.name = clip
    return keys.animation_data


@pytest.mark.parametrize("kind", SUFFIXES)
def test_a_mesh_without_keys_keeps_its_modifiers_and_skin(objects, folder, kind):
    add_rig("Rig", objects["head"], add_half_hair(objects["head"]))
    open_file(export(folder, kind))
    hair = bpy.data.objects["Hair"]
    assert len(np.unique(rest_positions(hair), axis=0)) == 16 and hair.data.name == "Cube"
    assert all(vertex.groups for vertex in hair.data.vertices) and list(key_blocks(bpy.data.objects["Target"])) == KEYS


@pytest.mark.parametrize("suffix", SUFFIXES.values())
def test_a_batch_leaves_out_an_excluded_backup_but_not_an_excluded_rig(objects, folder, suffix):
    rig = add_rig("Rig", objects["head"])
    bpy.context.scene.collection.children.link(old := bpy.data.collections.new("Old"))
    for obj in (bpy.data.objects["Source"], rig):
        bpy.context.scene.collection.objects.unlink(obj)
        old.objects.link(obj)
    bpy.context.view_layer.layer_collection.children["Old"].exclude = True
    assert run(f"--target Target --keys jawLeft --output out{suffix}") == 0
    open_file(folder / f"out{suffix}")
    assert "Source" not in bpy.data.objects and bpy.data.objects["Target"].find_armature()


@pytest.mark.parametrize("body", ["none", "still", "nodding"])
@pytest.mark.parametrize("kind", SUFFIXES)
def test_head_and_parts_play_as_one_clip(objects, folder, kind, body):
    if body != "none":
        rig = add_rig("Rig", *objects.values())
    if body == "nodding":
        for frame in (1, 20):
            rig.pose.bones["Head"].location.x = frame / 1000
            rig.pose.bones["Head"].keyframe_insert("location", frame=frame)
    animate(objects["head"], "jawOpen", "Talk")
    path = export(folder, kind)
    if kind == "GLTF":
        gltf = gltf_of(path)
        clips = {
            clip["name"]: {gltf["nodes"][c["target"]["node"]]["name"] for c in clip["channels"]}
            for clip in gltf["animations"]
            if any(channel["target"]["path"] == "weights" for channel in clip["channels"])
        }
        assert list(clips) == ["Talk"] and {"Target", "Target.teeth", "Target.tongue"} <= clips["Talk"]
        if body == "nodding":
            return  # the importer would play the body's clip
    open_file(path)
    for frame, value in ((0, 0), (12, 1)):
        bpy.context.scene.frame_set(frame)
        for name in ("Target", "Target.teeth"):
            assert bpy.data.meshes[name].shape_keys.key_blocks["jawOpen"].value == pytest.approx(value, abs=0.01)


@pytest.mark.parametrize("kind", SUFFIXES)
def test_every_facial_clip_is_exported(objects, folder, kind):
    animation = animate(objects["head"], "eyeBlinkLeft", "Wink", last=5)
    track = animation.nla_tracks.new()
    track.strips.new("Wink", 1, animation.action)
    track.mute, animation.action = True, None
    animate(objects["head"], "jawOpen", "Talk")
    path = export(folder, kind)
    if kind == "GLTF":
        assert sorted(clip["name"] for clip in gltf_of(path)["animations"]) == ["Talk", "Wink"]
        return
    open_file(path)
    keys = bpy.data.objects["Target"].data.shape_keys
    for clip, key, other in (("Wink", "eyeBlinkLeft", "jawOpen"), ("Talk", "jawOpen", "eyeBlinkLeft")):
        keys.animation_data.action = next(a for a in bpy.data.actions if a.name == f"{keys.name}|{clip}")
        if bpy.app.version >= (4, 4):
            keys.animation_data.action_slot = keys.animation_data.action.slots[0]
        bpy.context.scene.frame_set(12)
        assert (keys.key_blocks[key].value, keys.key_blocks[other].value) == pytest.approx((1, 0), abs=0.01)


def test_a_glb_has_sparse_morphs_and_none_of_the_panels_state(objects, folder):
    bpy.context.scene["author"] = "kept"
    assert run("--source Source --target Target --output out.glb") == 0
    gltf = gltf_of(folder / "out.glb")
    assert gltf["scenes"][0]["extras"] == {"author": "kept"}
    morphs = [morph for mesh in gltf["meshes"] for part in mesh["primitives"] for morph in part.get("targets", ())]
    accessors = [gltf["accessors"][index] for morph in morphs for index in morph.values()]
    stored = sum(a["count"] if "bufferView" in a else a.get("sparse", {}).get("count", 0) for a in accessors)
    assert stored < 0.4 * sum(accessor["count"] for accessor in accessors)


def test_another_objects_action_does_not_become_a_take_of_the_character(folder, objects):
    rig, helper = add_rig("Rig", *objects.values()), bpy.data.objects.new("Footsteps", None)
    bpy.context.scene.collection.objects.link(helper)
    helper.scale = (100,) * 3
    for obj in (helper, rig):
        obj.keyframe_insert("scale", frame=1)
    path = export(folder, "FBX")
    assert not rig.constraints and b"Rig|RigAction" in path.read_bytes() and b"FootstepsAction" not in path.read_bytes()
