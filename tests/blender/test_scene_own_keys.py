"""Characters that are rigged already, in part or under other names, and keys at another strength."""

import bpy
import numpy as np
import pytest
from scene_helpers import KEYS, add_pair, add_pair_with_parts, motions, parts_of, set_motion, target_head

from expression_transfer import api
from expression_transfer.scene.meshes import key_blocks

NUDGE = np.array([0, 0, 1e-6])


def test_parts_gain_no_key_that_the_head_keeps():
    source, objects = add_pair_with_parts()
    set_motion(objects["head"], "jawOpen", NUDGE)
    objects["tongue"].modifiers.new("Mirror", "MIRROR")  # no obstacle, as it gets no key
    report = api.transfer(source, objects["head"], target_parts=parts_of(objects), keys=["jawOpen"])
    assert not report.keys and not any(key_blocks(obj) for obj in parts_of(objects))


@pytest.mark.parametrize(
    "own", ["eyeBlink_L", "EyeBlink_L", "AK_09_EyeBlinkLeft", "A14_Eye_Blink_Left", "EyeClosedLeft"]
)
def test_a_key_is_not_added_beside_the_same_in_another_spelling(own):
    source, objects = add_pair_with_parts()
    head, parts = objects["head"], parts_of(objects)
    set_motion(head, own, NUDGE)
    report = api.transfer(source, head, target_parts=parts)
    assert list(key_blocks(head)) == [own, *KEYS[1:]] and [kept.key for kept in report.kept] == [own]
    assert not {own, "eyeBlinkLeft"} & set(key_blocks(objects["lashes"]))

    key_blocks(source)["eyeBlinkLeft"].driver_add("value").driver.expression = "0.5"
    report = api.transfer(source, head, target_parts=parts, keys=["eyeBlinkLeft"], overwrite=True, animation=True)
    assert report.refreshed == [own] and own in key_blocks(objects["lashes"])
    assert api.measure(report)[own].eye_showing < 1
    bpy.context.view_layer.update()
    assert key_blocks(head)[own].value == pytest.approx(0.5)


def test_a_part_keeps_its_own_spelling_too():
    source, objects = add_pair_with_parts()
    set_motion(objects["teeth"], "Jaw_Open", NUDGE)
    report = api.transfer(source, objects["head"], target_parts=parts_of(objects))
    assert "jawOpen" in report.keys and "jawOpen" not in key_blocks(objects["teeth"])
    assert [(kept.object_name, kept.key) for kept in report.kept] == [("Target.teeth", "Jaw_Open")]


def test_names_that_only_look_alike_are_different_keys():
    source, target = add_pair()
    set_motion(source, "01_smile", motions(source)["mouthSmileLeft"])
    for name in ("02_smile", "tongue_jawOpen", "eyeBlink"):
        set_motion(target, name, NUDGE)
    assert api.transfer(source, target).created == [*KEYS, "01_smile"]


def test_the_panel_lists_and_poses_a_key_under_the_targets_name():
    source, target = add_pair()
    set_motion(target, "eyeBlink_L", NUDGE)
    state = bpy.context.scene.expression_transfer
    source.location.x = -1
    state.source, state.target = source, target
    bpy.ops.expression_transfer.transfer()
    character = state.character(target)
    assert character.key_rows["eyeBlink_L"].kept
    character.review_index = character.key_rows.find("eyeBlink_L")
    assert key_blocks(source)["eyeBlinkLeft"].value == key_blocks(target)["eyeBlink_L"].value == 1


@pytest.mark.parametrize(("blink", "jaw"), [(0, 0), (0.5, 0.5), (1, 1.3)])
def test_a_strength_is_no_fault(blink, jaw):
    names = ["eyeBlinkLeft", "jawOpen"]
    report = api.transfer(*add_pair(), keys=names, strengths={"eyeBlinkLeft": blink, "jawOpen": jaw})
    assert {name: quality.problems for name, quality in api.measure(report, names).items()} == dict.fromkeys(names, ())


@pytest.mark.parametrize("through_panel", [False, True])
def test_the_mouth_still_closes_over_a_jaw_of_another_strength(add_object, through_panel):
    head = target_head()
    target = add_object(head, "Target")
    if through_panel:
        state = bpy.context.scene.expression_transfer
        state.target = target
        bpy.ops.expression_transfer.transfer()
        state.character(target).key_rows["jawOpen"].strength = 0.5
    else:
        api.transfer(None, target, keys=["jawOpen", "mouthClose"], strengths={"jawOpen": 0.5})

    def parting(offsets):
        return offsets[head.marks["lip_upper"], 2].mean() - offsets[head.marks["lip_lower"], 2].mean()

    keys = motions(target)
    assert abs(parting(keys["jawOpen"] + keys["mouthClose"])) < 0.1 * parting(keys["jawOpen"])
