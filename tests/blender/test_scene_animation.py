"""Drivers and animation on the source's keys."""

import bpy
import pytest
from scene_helpers import add_pair, add_pair_with_parts, add_rig

from expression_transfer import api
from expression_transfer.pipeline import writing
from expression_transfer.scene.animation import keyframes_in
from expression_transfer.scene.meshes import key_blocks


def drive(block, reads, path, expression="x"):
    curve = block.driver_add("value")
    curve.driver.expression = expression
    variable = curve.driver.variables.new()
    variable.name = "x"
    variable.targets[0].id_type = reads.id_type
    variable.targets[0].id, variable.targets[0].data_path = reads, path
    return curve


def animate(block, values):
    for frame, block.value in values.items():
        block.keyframe_insert("value", frame=frame)


def value(obj, name, frame=1):
    bpy.context.scene.frame_set(frame)
    return key_blocks(obj)[name].value


def delete(obj):
    bpy.data.meshes.remove(obj.data)


def test_drivers_keep_their_curves_and_outlive_the_source():
    source, objects = add_pair_with_parts()
    target, blocks = objects["head"], key_blocks(source)
    source["talk"] = 0.5
    curve = drive(blocks["jawOpen"], source, '["talk"]')
    curve.modifiers.remove(curve.modifiers[0]) if curve.modifiers else curve.keyframe_points.clear()
    for x, y in ((0, 0), (0.5, 0.9), (1, 1)):
        curve.keyframe_points.insert(x, y)
    drive(blocks["browInnerUp"], source.data.shape_keys, 'key_blocks["mouthSmileLeft"].value', "x / 2")
    api.transfer(source, target, target_parts=[objects["teeth"]], animation=True)
    delete(source)
    key_blocks(target)["mouthSmileLeft"].value = 0.8
    assert value(target, "jawOpen") == pytest.approx(0.9)
    assert value(objects["teeth"], "jawOpen") == pytest.approx(0.9)
    assert value(target, "browInnerUp") == pytest.approx(0.4)


def test_a_driver_moves_from_the_source_rig_to_the_target_rig():
    source, target = add_pair()
    old, new = add_rig("Old", source), add_rig("New", target)
    drive(key_blocks(source)["jawOpen"], old, 'pose.bones["Head"].location[0]')
    api.transfer(source, target, animation=True)
    new.pose.bones["Head"].location.x = 0.25
    assert (value(source, "jawOpen"), value(target, "jawOpen")) == pytest.approx((0, 0.25))


def test_keyframes_are_copied_and_the_targets_own_are_kept():
    source, target = add_pair()
    api.transfer(source, target)
    animate(key_blocks(source)["jawOpen"], {1: 0, 10: 1, 30: 0.2})
    first, second, _ = keyframes_in(source.data.shape_keys.animation_data, "jawOpen").keyframe_points
    first.interpolation, first.easing, first.back = "BACK", "EASE_OUT", 0.5
    second.handle_right_type, second.handle_right = "FREE", (25, 0.9)
    animate(key_blocks(source)["browInnerUp"], {1: 0, 10: 1})
    animate(key_blocks(target)["browInnerUp"], {1: 0.3})
    expected = [value(source, "jawOpen", frame) for frame in (3, 10, 17)]
    report = api.transfer(source, target, animation=True)
    delete(source)
    assert [value(target, "jawOpen", frame) for frame in (3, 10, 17)] == pytest.approx(expected)
    assert value(target, "browInnerUp", 10) == pytest.approx(0.3)
    assert any("browInnerUp" in note for note in report.notes)


def test_nla_strips_are_carried_once():
    source, target = add_pair()
    animate(key_blocks(source)["jawOpen"], {1: 0, 11: 1})
    animation = source.data.shape_keys.animation_data
    animation.nla_tracks.new().strips.new("Talk", 21, animation.action)
    animation.action = None
    for _ in range(2):
        api.transfer(source, target, animation=True)
    delete(source)
    assert len(target.data.shape_keys.animation_data.nla_tracks) == 1
    assert value(target, "jawOpen", 26) == pytest.approx(0.5)


def test_nothing_is_carried_unless_asked():
    source, target = add_pair()
    animate(key_blocks(source)["jawOpen"], {1: 1})
    api.transfer(source, target)
    assert target.data.shape_keys.animation_data is None


def test_a_rollback_leaves_the_targets_own_action(monkeypatch):
    source, target = add_pair()
    key_blocks(source)["jawOpen"].keyframe_insert("value", frame=5)
    target.keyframe_insert("location", frame=1)
    target.data["own"] = 1.0
    target.data.keyframe_insert('["own"]', frame=1)
    before = bpy.data.actions.keys()
    monkeypatch.setattr(writing, "store_detected_marks", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        api.transfer(source, target, animation=True)
    assert bpy.data.actions.keys() == before and target.animation_data.action and target.data.animation_data.action


def test_the_panels_options_reach_the_transfer():
    source, objects = add_pair_with_parts()
    key_blocks(source)["browInnerUp"].keyframe_insert("value", frame=5)
    state = bpy.context.scene.expression_transfer
    state.source, state.target, state.animation, state.link_parts = source, objects["head"], True, False
    bpy.ops.expression_transfer.transfer()
    assert objects["head"].data.shape_keys.animation_data.action
    animation = objects["teeth"].data.shape_keys.animation_data
    assert not (animation and animation.drivers)
