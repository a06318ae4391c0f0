"""Faces that standing keys, bones or lattices shape, and hair that cannot have keys."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from scene_helpers import (
    add_pair,
    add_pair_with_parts,
    add_rig,
    assert_same_motions,
    motions,
    parts_of,
    scene_state,
    set_motion,
    source_head,
    target_head,
)

from expression_transfer import api
from expression_transfer.scene.meshes import key_blocks, rest_positions
from tools import heads
from tools.heads.objects import add_object, add_objects

NAMES = ["eyeBlinkLeft", "jawOpen"]


def transferred(obj, names=NAMES):
    return {name: motions(obj)[name] for name in names}


def drive(owner, path, index, keys, name, factor):
    driver = owner.driver_add(path, index).driver
    reader = driver.variables.new().targets[0]
    reader.id_type, reader.id, reader.data_path = "KEY", keys, f'key_blocks["{name}"].value'
    driver.expression = f"{factor} * var"


def add_bone(rig, name, at):
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    bone = rig.data.edit_bones.new(name)
    bone.head, bone.tail = at, np.add(at, (0, 0.02, 0))
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones[name].rotation_mode = "XYZ"
    return rig.pose.bones[name]


def skin_to_own_bone(obj, name, vertices):
    """These vertices, on a bone at their middle."""
    rig = obj.find_armature() or add_rig("Rig", obj)
    for group in ("Head", "Neck"):
        obj.vertex_groups[group].remove(vertices.tolist())
    obj.vertex_groups.new(name=name).add(vertices.tolist(), 1, "REPLACE")
    points = rest_positions(obj)[vertices]
    return add_bone(rig, name, (points.min(axis=0) + points.max(axis=0)) / 2)


@pytest.fixture
def shaped():
    """A head whose own key gives it huge eyes, and the keys that a head of that very shape gets."""
    plain, toon = heads.make_head(3), heads.make_head(3, "huge_eyes")
    baked, target = add_object(toon, "Baked"), add_object(plain, "Target")
    baked.location.x = 1
    api.transfer(None, baked, keys=NAMES)
    set_motion(target, "Character", toon.vertices - plain.vertices).value = 1
    return target, transferred(baked)


def test_keys_fit_the_face_that_standing_keys_shape(shaped):
    target, expected = shaped
    report = api.transfer(None, target, keys=NAMES)
    assert_same_motions(transferred(target), expected, 2e-4)
    assert any("Character" in note for note in report.notes) and api.measure(report)["eyeBlinkLeft"].eye_showing < 1

    key_blocks(target)["jawOpen"].value = 1
    assert not api.transfer(None, target, keys=NAMES).refreshed


def test_an_expression_that_is_left_up_does_not_shape_the_face(shaped):
    target, expected = shaped
    for name in ("Blink", "mouthLeft", "talking", "corrective", "frown"):
        set_motion(target, name, expected["jawOpen"]).value = 1
    rig = add_rig("Rig")
    rig.pose.bones["Head"].location.x = 1
    variable = key_blocks(target)["frown"].driver_add("value").driver.variables.new()
    variable.type, reader = "TRANSFORMS", variable.targets[0]
    reader.id, reader.bone_target, reader.transform_space = rig, "Head", "TRANSFORM_SPACE"
    key_blocks(target)["talking"].keyframe_insert("value")
    drive(key_blocks(target)["corrective"], "value", -1, target.data.shape_keys, "mouthLeft", 1)
    api.transfer(None, target, keys=NAMES, settings=api.Settings(match_own_keys=False))
    assert_same_motions(transferred(target), expected, 2e-4)


def test_a_posed_key_is_shown_on_the_shaped_face(shaped):
    target, _ = shaped
    state = bpy.context.scene.expression_transfer
    state.target = target
    bpy.ops.expression_transfer.transfer()
    state.character(target).review_index = state.character(target).key_rows.find("jawOpen")
    assert {name for name, block in key_blocks(target).items() if block.value} == {"Character", "jawOpen"}


def test_a_jaw_that_the_source_opens_by_a_bone_opens():
    source, target = add_pair()
    drop = np.linalg.norm(motions(source)["jawOpen"], axis=1)
    weights = drop / drop.max()
    set_motion(source, "jawOpen", np.outer(weights, (0, 0, -0.03)))
    api.transfer(source, target, keys=NAMES)
    expected = transferred(target)

    set_motion(source, "jawOpen", 0)
    rig = add_rig("Rig")
    source.modifiers.new("Skin", "ARMATURE").object = rig
    groups = [source.vertex_groups.new(name=name) for name in ("Jaw", "Head")]
    for index, weight in enumerate(weights.tolist()):
        groups[0].add([index], weight, "REPLACE")
        groups[1].add([index], 1 - weight, "REPLACE")
    drive(add_bone(rig, "Jaw", (0, 0, 0)), "location", 2, source.data.shape_keys, "jawOpen", -0.03)
    rig.pose.bones["Head"].location.x = 0.1
    rig.pose.bones["Head"].keyframe_insert("location")
    key_blocks(source)["jawOpen"].value = 0.25
    key_blocks(source)["jawOpen"].keyframe_insert("value")
    source.modifiers.new("Smooth", "SUBSURF")
    target.shape_key_clear()
    before = scene_state()[1]["Source"]
    api.transfer(source, target, keys=NAMES)
    assert_same_motions(transferred(target), expected, 5e-4)
    assert scene_state()[1]["Source"] == before and source.modifiers["Smooth"].show_viewport
    assert rig.pose.bones["Head"].location.x == pytest.approx(0.1) and rig.animation_data.action


def left_eye(obj, head=None):
    on_ball = np.ones(len(obj.data.vertices), bool) if head is None else head.objects == "eyes"
    return np.flatnonzero(on_ball & (rest_positions(obj)[:, 0] > 0))


def pupil_rise(eyes, name="eyeLookUpLeft"):
    """In radii of the left eyeball."""
    ball, points = left_eye(eyes), rest_positions(eyes)
    pupil = ball[points[ball, 1].argmin()]
    return motions(eyes)[name][pupil, 2] / (np.ptp(points[ball, 0]) / 2) if name in key_blocks(eyes) else 0


def source_with_still_eyes():
    head = source_head()
    keys = {name: offsets * (head.objects != "eyes")[:, None] for name, offsets in head.keys.items()}
    return add_object(replace(head, keys=keys), "Source")


def test_eyes_that_the_source_turns_by_bones_turn_as_far():
    source, objects = source_with_still_eyes(), add_objects(target_head(), "Target")
    bone = skin_to_own_bone(source, "Eye.L", left_eye(source, source_head()))
    drive(bone, "rotation_euler", 0, source.data.shape_keys, "eyeLookUpLeft", -0.15)
    api.transfer(source, objects["head"], target_parts=parts_of(objects))
    assert pupil_rise(objects["eyes"]) == pytest.approx(0.15, abs=0.03)


def test_gaze_keys_turn_the_eyes_though_the_sources_never_turn():
    source, objects = source_with_still_eyes(), add_objects(target_head(), "Target")
    set_motion(source, "eyeLookUpRight", motions(source)["eyeLookUpLeft"] * 0)
    report = api.transfer(source, objects["head"], target_parts=parts_of(objects), platforms=["vrm"])
    assert pupil_rise(objects["eyes"]) > 0.1 and pupil_rise(objects["eyes"], "lookUp") > 0.1
    assert "jawOpen" not in key_blocks(objects["eyes"]) and any("do not turn" in note for note in report.notes)


@pytest.mark.parametrize("gaze", ["KEYS", "BONES", "driven"])
def test_either_keys_or_bones_turn_the_targets_eyes(gaze):
    source, objects = add_pair_with_parts()
    head, eyes = objects["head"], objects["eyes"]
    bone = skin_to_own_bone(eyes, "Eye.L", left_eye(eyes))
    state = bpy.context.scene.expression_transfer
    state.source, state.target = source, head
    bpy.ops.expression_transfer.transfer()
    if gaze == "driven":
        drive(bone, "rotation_euler", 0, head.data.shape_keys, "eyeLookUpLeft", -0.3)
    else:
        state.gaze = gaze
    bpy.ops.expression_transfer.transfer()
    assert (pupil_rise(eyes) > 0.1) if gaze == "KEYS" else (pupil_rise(eyes) == 0)
    assert motions(head)["eyeLookUpLeft"].any()
    said = "\n".join(message.text for message in state.character(head).messages)
    assert ('"Eye.L"' if gaze == "KEYS" else "only the lids") in said


def test_with_bones_a_pupil_still_dilates():
    source, objects = add_pair_with_parts()
    ball, offsets = left_eye(source, source_head()), np.zeros_like(rest_positions(source))
    points = rest_positions(source)[ball]
    aside = (points - points[points[:, 1].argmin()]) * (1, 0, 1)
    offsets[ball] = 0.3 * aside * np.exp(-((np.linalg.norm(aside, axis=1) / 0.003) ** 2))[:, None]
    offsets[ball[points[:, 1] > points[:, 1].mean()]] = 0
    set_motion(source, "dilate", offsets)
    api.transfer(source, objects["head"], target_parts=parts_of(objects), gaze="BONES")
    assert list(key_blocks(objects["eyes"])) == ["dilate"]


def test_eyeballs_are_read_where_a_lattice_puts_them():
    source, objects = add_pair_with_parts()
    head, eyes = objects["head"], objects["eyes"]
    api.transfer(source, head, target_parts=parts_of(objects))
    expected = motions(head)
    for obj in objects.values():
        obj.shape_key_clear()
    for vertex in eyes.data.vertices:
        vertex.co.y += 0.05
    lattice = bpy.data.objects.new("Lattice", bpy.data.lattices.new("Lattice"))
    bpy.context.scene.collection.objects.link(lattice)
    for point in lattice.data.points:
        point.co_deform.y -= 0.05
    eyes.modifiers.new("Place", "LATTICE").object = lattice
    api.transfer(source, head, target_parts=parts_of(objects))
    assert_same_motions(motions(head), expected, 2e-4)
    assert pupil_rise(eyes) > 0.1


def add_strand(name, root):
    curves = bpy.data.hair_curves.new(name)
    curves.add_curves([2])
    curves.position_data.foreach_set("vector", np.float32([root, root + (0, -0.01, 0)]).ravel())
    obj = bpy.data.objects.new(name, curves)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def test_curves_that_would_stay_behind_are_named():
    source, target = add_pair()
    points = rest_positions(target)
    lip = points[target_head().marks["lip_lower"]].mean(axis=0)
    add_strand("Beard", lip)
    add_strand("Topknot", points[points[:, 2].argmax()])
    attached = add_strand("Attached", lip)
    attached.data.surface = target
    tree = attached.modifiers.new("Surface Deform", "NODES").node_group = bpy.data.node_groups.new(
        "", "GeometryNodeTree"
    )
    tree.nodes.new("GeometryNodeDeformCurvesOnSurface")
    (warning,) = api.transfer(source, target).warnings
    assert 'follow the face: "Beard".' in warning
