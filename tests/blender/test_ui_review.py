"""Reviewing a transfer: posing, figures, strength, and export."""

import json

import bpy
import numpy as np
import pytest
from ui_steps import moves, offsets, ops, raised_sliders, selection, state, target

from expression_transfer.scene.meshes import key_blocks, rest_positions, write_key
from expression_transfer.state.guidance import next_step
from tools import heads

KEYS = ("eyeBlinkLeft", "jawOpen", "mouthSmileLeft")


@pytest.fixture
def objects(make_head, add_object, add_objects):
    source = add_object(heads.built_in(), "Source")
    source.location.x = -1
    added = add_objects(make_head(1), "Head")
    state().source, state().target, state().link_parts = source, added["head"], False
    for row in target().key_rows:
        row.use = row.name in KEYS
    ops.transfer()
    return added


def click(key):
    target().review_index = target().key_rows.find(key)


def spoil_the_blink(head):
    write_key(key_blocks(head)["eyeBlinkLeft"], rest_positions(head) + 0.4 * offsets(head, "eyeBlinkLeft"))


def test_one_key_is_posed_everywhere_and_the_sliders_come_back(objects):
    head, source = objects["head"], state().source
    key_blocks(head)["mouthSmileLeft"].value = 0.3
    key_blocks(source)["jawOpen"].value, key_blocks(source)["jawOpen"].mute = 0.2, True
    source.show_only_shape_key = True
    click("jawOpen")
    state().amount = 0.5
    for obj in (head, source, objects["teeth"], objects["tongue"]):
        assert raised_sliders(obj) == {"jawOpen": 0.5}
    assert not source.show_only_shape_key and not key_blocks(source)["jawOpen"].mute
    seen = set()
    for _ in KEYS:
        ops.step_key(step=1)
        seen |= raised_sliders(head).keys()
    assert seen == set(KEYS)
    ops.end_review()
    assert [raised_sliders(obj) for obj in (head, source, objects["teeth"])] == [
        {"mouthSmileLeft": 0.3},
        {"jawOpen": 0.2},
        {},
    ]
    assert source.show_only_shape_key and key_blocks(source)["jawOpen"].mute


def test_sliders_come_back_in_a_file_that_was_saved_while_posed(objects, tmp_path):
    key_blocks(objects["head"])["mouthSmileLeft"].value = 0.3
    click("jawOpen")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "posed.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "posed.blend"))
    ops.end_review()
    assert raised_sliders(state().target) == {"mouthSmileLeft": 0.3}


def test_the_source_shows_the_mix_of_a_platform_key(objects):
    state().platforms.vrchat = True
    ops.transfer(key="vrc.v_aa")
    click("vrc.v_aa")
    assert raised_sliders(objects["head"]) == {"vrc.v_aa": 1} and "jawOpen" in raised_sliders(state().source)


def test_a_spoilt_key_comes_first_with_its_problem_area(objects):
    head = objects["head"]
    spoil_the_blink(head)
    ops.measure()
    first = target().key_rows[target().review_order()[0]]
    assert first.name == "eyeBlinkLeft" and first.eye_showing > 10 and "a look" in next_step(state())[0]
    spots = json.loads(first.spots)["Head"]
    assert (rest_positions(head)[spots, 0] > 0).all()
    click("eyeBlinkLeft")
    ops.edit_key()
    assert head.mode == "EDIT" and head.active_shape_key.name == "eyeBlinkLeft" and selection(head) == set(spots)


def test_strength_scales_a_key_on_all_parts_and_outlasts_a_transfer(objects):
    full = {name: offsets(objects[name], "jawOpen") for name in ("head", "teeth")}
    target().key_rows["jawOpen"].strength = 0.5
    for _ in range(2):
        for name, motion in full.items():
            np.testing.assert_allclose(offsets(objects[name], "jawOpen"), motion / 2, atol=1e-6)
        ops.transfer()
    assert not target().key_rows["jawOpen"].kept


def test_a_key_fixed_by_hand_is_kept_and_listed_until_overwritten(objects):
    head = objects["head"]
    transferred = offsets(head, "eyeBlinkLeft")
    spoil_the_blink(head)
    ops.transfer(key="eyeBlinkLeft")
    assert target().key_rows["eyeBlinkLeft"].kept and not np.allclose(offsets(head, "eyeBlinkLeft"), transferred)
    state().overwrite = True
    ops.transfer(key="eyeBlinkLeft")
    assert not target().key_rows["eyeBlinkLeft"].kept and np.allclose(offsets(head, "eyeBlinkLeft"), transferred)


def test_a_contact_sheet_is_saved(objects, tmp_path):
    ops.save_sheet(filepath=str(tmp_path / "sheet.png"))
    assert min(bpy.data.images.load(str(tmp_path / "sheet.png")).size) > 100


@pytest.mark.parametrize(("kind", "suffix"), [("GLTF", "glb"), ("FBX", "fbx")])
def test_the_export_has_the_keys_at_rest_and_no_source(objects, tmp_path, kind, suffix):
    objects["head"].modifiers.new("Smooth", "SUBSURF")
    names, path = {obj.name for obj in objects.values()}, str(tmp_path / f"head.{suffix}")
    click("jawOpen")
    ops.export(format=kind, filepath=path)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    getattr(bpy.ops.import_scene, kind.lower())(filepath=path)
    assert set(bpy.data.objects.keys()) == names
    assert all(moves(bpy.data.objects["Head"], key) for key in KEYS) and not raised_sliders(bpy.data.objects["Head"])
