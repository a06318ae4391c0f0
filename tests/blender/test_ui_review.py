"""Reviewing a transfer: posing, figures, strength, and export."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest
from scene_helpers import set_motion
from take_files import live_link
from ui_steps import marks, moves, offsets, ops, raised_sliders, selection, state, target

from expression_transfer import api
from expression_transfer.scene.marks import write_mark
from expression_transfer.scene.meshes import key_blocks, rest_positions, write_key
from expression_transfer.solver import Role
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
    first, state().step = target().key_rows[target().review_order()[0]], "REVIEW"
    assert first.name == "eyeBlinkLeft" and first.eye_showing > 10 and "a look" in next_step(state())[0]
    spots = json.loads(first.spots)["Head"]
    assert (rest_positions(head)[spots, 0] > 0).all()
    click("eyeBlinkLeft")
    ops.edit_key()
    assert head.mode == "EDIT" and head.active_shape_key.name == "eyeBlinkLeft" and selection(head) == set(spots)


def test_the_list_is_grouped_by_region_after_what_needs_a_look(objects):
    state().platforms.vrchat = True
    for key in ("vrc.v_aa", "browInnerUp", "cheekPuff", "eyeWideLeft"):
        ops.transfer(key=key)
    set_motion(objects["head"], "jawOpen", 0 * offsets(objects["head"], "jawOpen"))
    ops.measure()
    listed = [(group, target().key_rows[index].name) for index, group in target().review_groups().items()]
    assert [entry for entry in listed if not entry[1].startswith("Mix")] == [
        ("To Fix", "jawOpen"),
        ("Brows", "browInnerUp"),
        ("Eyes", "eyeBlinkLeft"),
        ("Eyes", "eyeWideLeft"),
        ("Cheeks", "cheekPuff"),
        ("Mouth", "mouthSmileLeft"),
        ("VRChat", "vrc.v_aa"),
    ]


@pytest.mark.parametrize("mode", ["EDIT", "SCULPT"])
def test_done_ends_a_fix_and_checks_the_key_again(objects, mode):
    head, row = objects["head"], target().key_rows["eyeBlinkLeft"]
    ops.measure()
    spoil_the_blink(head)
    click("eyeBlinkLeft")
    assert not ops.end_fix.poll() and not row.problems
    ops.edit_key(sculpt=mode == "SCULPT")
    assert head.mode == mode and head.active_shape_key.name == "eyeBlinkLeft"
    ops.end_fix()
    assert head.mode == "OBJECT" and row.kept and "lids do not meet" in row.problems


def test_leaving_the_review_ends_its_pose(objects):
    state().step = "REVIEW"
    click("jawOpen")
    state().step = "ANIMATE"
    assert not raised_sliders(objects["head"])


def test_fitting_everything_that_is_selected_leaves_the_teeth_their_own_motion(objects):
    before = offsets(objects["teeth"], "jawOpen")
    bpy.ops.object.select_all(action="SELECT")
    ops.fit_meshes()
    assert np.array_equal(offsets(objects["teeth"], "jawOpen"), before)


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


@pytest.fixture
def artists_rig(make_head, add_objects):
    """Never transferred to, in another spelling, and with a mouthClose that is too weak."""
    head = make_head(None, keys=True)
    keys = head.keys | {"mouthClose": 0.3 * head.keys["mouthClose"]}
    added = add_objects(replace(head, keys={name[0].upper() + name[1:]: key for name, key in keys.items()}), "Head")
    state().target = added["head"]
    return added


def listed_first():
    return target().key_rows[target().review_order()[0]]


def test_a_mix_is_listed_posed_and_fixed_like_a_key_on_any_rig(artists_rig):
    head = artists_rig["head"]
    state().step = "REVIEW"
    assert "Check Keys" in next_step(state())[0]
    ops.measure()
    assert [row.name for row in target().key_rows if row.problems] == [listed_first().name] == ["Mix: Chewing"]
    click("Mix: Chewing")
    assert raised_sliders(head) == {"JawOpen": 0.4, "MouthClose": 0.4}
    assert raised_sliders(artists_rig["teeth"])["JawOpen"] == 0.4
    ops.edit_key()
    assert head.mode == "EDIT" and head.active_shape_key.name == "JawOpen" and selection(head)
    bpy.ops.object.mode_set(mode="OBJECT")
    write_key(key_blocks(head)["MouthClose"], rest_positions(head) + offsets(head, "MouthClose") / 0.3)
    ops.measure()
    assert "Mix: Chewing" not in target().key_rows and not raised_sliders(head)


def test_the_review_uses_an_imported_take_whose_file_is_gone(artists_rig, tmp_path):
    head, path = artists_rig["head"], tmp_path / "take.csv"
    write_key(key_blocks(head)["MouthClose"], rest_positions(head) + offsets(head, "MouthClose") / 0.3)
    path.write_text(live_link([0, 60, 120], MouthClose=[0, 0.9, 0]))
    ops.import_take(filepath=str(path))
    path.unlink()
    ops.measure()
    assert listed_first().name == "Mix: Take at 1.00 s" and "lips pass" in listed_first().problems
    target().use_take = False
    ops.measure()
    assert not listed_first().problems


def test_one_button_cures_lower_teeth_that_were_taken_for_the_tongue(objects):
    teeth = objects["teeth"]
    lower = offsets(teeth, "jawOpen").any(axis=1)
    write_mark(teeth, Role.TONGUE.mark, np.flatnonzero(lower))
    bpy.data.objects.remove(objects["tongue"])
    target().key_rows["tongueOut"].use = True
    ops.transfer()
    ops.measure()
    click("tongueOut")
    assert "taken for the tongue" in target().review_row().problems
    assert raised_sliders(teeth) == {"tongueOut": 1, "jawOpen": 0.4}
    ops.cure(cure="LOWER_TEETH")
    assert not moves(teeth, "tongueOut") and moves(teeth, "jawOpen") and not raised_sliders(teeth)
    assert target().key_rows["tongueOut"].is_measured and not target().key_rows["tongueOut"].problems


def test_other_cures_lead_to_the_piece_or_the_marks(artists_rig):
    head, teeth = artists_rig["head"], artists_rig["teeth"]
    lower = offsets(teeth, "JawOpen").any(axis=1)
    set_motion(teeth, "JawForward", np.outer(lower, (0, -0.025, -0.016)))
    ops.measure()
    click("JawForward")
    area = next(area for area in bpy.context.window_manager.windows[0].screen.areas if area.type == "VIEW_3D")
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0], area=area):
        ops.cure(cure="PARTS")
    assert area.spaces.active.shading.show_xray
    assert teeth.mode == "EDIT" and selection(teeth) and lower[list(selection(teeth))].all() and state().show_parts
    bpy.ops.object.mode_set(mode="OBJECT")
    click("JawForward")
    assert not area.spaces.active.shading.show_xray
    ops.cure(cure="LIP_MARKS")
    assert head.mode == "EDIT" and selection(head) == marks(head)["lip_upper"] | marks(head)["lip_lower"]


def test_a_script_checks_any_rig_and_changes_nothing(artists_rig):
    head = artists_rig["head"]
    head.vertex_groups.clear()
    for obj in artists_rig.values():
        if block := key_blocks(obj).get("CheekPuff"):
            obj.shape_key_remove(block)
    review = api.check("Head", candidates=bpy.data.objects)
    assert review.needs_a_look == ["Mix: Chewing"] and review.missing == ["cheekPuff"] and not head.vertex_groups
    assert review.quality["Mix: Chewing"].to_dict()["weights"] == {"JawOpen": 0.4, "MouthClose": 0.4}
    assert review.summary() == "Checked 51 keys and their mixes: 1 needs a look; lacks 1 ARKit key"
    head.shape_key_clear()
    with pytest.raises(api.TransferError, match="no ARKit keys"):
        api.check(head)


def test_eyes_that_are_left_to_bones_are_not_expected_to_turn(make_head, add_objects):
    head, *parts = add_objects(make_head(1), "Head").values()
    looks = ["eyeLookOutLeft", "eyeLookInRight"]
    assert list(api.measure(api.transfer(None, head, target_parts=parts, keys=looks, gaze="BONES"))) == looks[::-1]
    assert api.check(head, parts).needs_a_look == ["Mix: Look left"]
