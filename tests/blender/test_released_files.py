"""What users stored with a release opens whole.

Each release wrote its own folder in tests/released, from test heads. The files are never made anew. In `rigged.blend`,
`browInnerUp` was edited by hand after the transfer. `opened.blend` is a sealed head that was opened without teeth and
rigged with correctives, and whose own key `Yawn` is left out.
"""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import pytest
from batch_helpers import keys_in, outcomes, run
from scene_helpers import motions, scale_motion

from expression_transfer import api
from expression_transfer.cli.presets import read_preset
from expression_transfer.scene.delivery.files import open_file
from expression_transfer.scene.marks import read_mark_groups
from expression_transfer.scene.sealed.outlines import read_outlines, remove_outlines

SOLVER = api.Settings(eyelids="LEFT", lid_gap=2, lip_weight=2.5)
STYLE = {"style": "CARTOON", "lids_meet": 40, "brow_strength": 1.25, "eye_strength": 0.5, "mouth_strength": 1.5}
SETTINGS = {"0.1.0": SOLVER, "0.2.0": replace(SOLVER, **STYLE, match_own_keys=False)}
KEYS = {"browInnerUp", "eyeBlinkLeft", "jawOpen", "aa"}
since_0_2 = pytest.mark.parametrize("release", list(SETTINGS)[1:], indirect=True)


@pytest.fixture(autouse=True, params=SETTINGS)
def release(request, folder):
    """The number of a release, whose files are in the working directory."""
    shutil.copytree(Path(__file__).parents[1] / "released" / request.param, folder, dirs_exist_ok=True)
    return request.param


def stored_marks(folder):
    meshes = json.loads((folder / "marks.json").read_text())["meshes"]
    return next(mesh["marks"] for mesh in meshes if mesh["name"] == "Head")


def assert_marks(folder):
    groups = read_mark_groups(bpy.data.objects["Head"])
    assert {mark: groups[mark][0].tolist() for mark in groups} == stored_marks(folder)
    assert len(groups) == 7 and groups["protect"][1].tolist() == [1, 0.5, 0.25]


def test_a_blend_keeps_its_marks_and_panel(folder, release):
    open_file(folder / "rigged.blend")
    assert_marks(folder)
    state = bpy.context.scene.expression_transfer
    character = state.character(state.target)
    assert state.settings.to_settings() == SETTINGS[release]
    assert state.platforms.chosen() == ["vrm"] and state.animation
    assert {row.name for row in character.key_rows if row.use} == KEYS
    assert character.key_rows["jawOpen"].strength == 0.75
    assert sorted(obj.name for obj in character.objects()) == sorted(bpy.data.objects.keys())


def test_a_blend_still_tells_transferred_keys_from_edited_ones(folder):
    open_file(folder / "rigged.blend")
    head, state = bpy.data.objects["Head"], bpy.context.scene.expression_transfer
    before = motions(head)
    scale_motion(head, "aa", 0.5)
    state.settings.eyelids = "BOTH"
    bpy.ops.expression_transfer.transfer()
    rows = state.character(head).key_rows
    assert {name: rows[name].kept for name in KEYS if rows[name].kept} == dict.fromkeys(
        ["aa", "browInnerUp"], "edited by hand"
    )
    report = api.transfer(None, head, keys=["jawOpen"], strengths={"jawOpen": 1.5})
    assert report.refreshed == ["jawOpen"] and (motions(head)["browInnerUp"] == before["browInnerUp"]).all()


def test_a_mark_file(folder):
    open_file(folder / "rigged.blend")
    bpy.data.objects["Head"].vertex_groups.clear()
    api.load_marks(list(bpy.data.objects), folder / "marks.json")
    assert_marks(folder)


def test_a_preset(folder, release):
    assert read_preset(folder / "preset.txt") == SETTINGS[release]
    (folder / "preset.txt").rename(folder / "preset.py")
    bpy.ops.script.execute_preset(filepath=str(folder / "preset.py"), menu_idname="EXPRESSION_TRANSFER_PT_presets")
    assert bpy.context.scene.expression_transfer.settings.to_settings() == SETTINGS[release]


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_receipt_tells_its_output_from_an_edited_one(folder, is_edited):
    if is_edited:
        shutil.copy(folder / "head.glb", folder / "out/head.glb")
    assert run("--target-file head.glb --marks marks.json --keys jawOpen --output out/ --report r.json") == is_edited
    assert keys_in(folder / "out/head.glb", "Head") == ([] if is_edited else ["jawOpen"])
    assert ("changed after it was written" in outcomes(folder / "r.json")[0].get("error", "")) == is_edited


def test_a_key_in_an_earlier_output_is_kept_when_more_are_added(folder):
    open_file(folder / "out/head.glb")
    before = motions(bpy.data.objects["Head"])["browInnerUp"]
    assert run("--target-file out/head.glb --keys jawOpen --output more.glb") == 0
    assert keys_in(folder / "more.glb", "Head") == ["browInnerUp", "jawOpen"]
    assert before.any() and (motions(bpy.data.objects["Head"])["browInnerUp"] == before).all()


@since_0_2
def test_a_contact_sheet_is_known_as_one_and_replaced(folder):
    open_file(folder / "rigged.blend")
    before = (folder / "sheet.png").read_bytes()
    api.save_contact_sheet(bpy.data.objects["Head"], [], folder / "sheet.png", ["jawOpen"])
    assert (folder / "sheet.png").read_bytes() != before


def assert_outlines(folder, head):
    stored, found = json.loads((folder / "outlines.json").read_text())["outlines"], read_outlines(head)
    assert found.keys() == stored.keys() == {"eye.L", "eye.R", "mouth"}
    for name, points in stored.items():
        np.testing.assert_allclose(found[name], points, atol=1e-6)


@since_0_2
def test_an_opened_head_keeps_its_options_and_its_record_of_keys(folder):
    open_file(folder / "opened.blend")
    head, state = bpy.data.objects["Scan"], bpy.context.scene.expression_transfer
    assert (state.target, state.gaze, state.correctives, state.add_teeth) == (head, "BONES", True, False)
    assert {row.name: row.choice for row in state.character(head).own_rows} == {"Yawn": "none"}
    before, corrective = motions(head), "eyeSquintLeft (eye shut)"
    keys = ["eyeBlinkLeft", "eyeSquintLeft"]
    report = api.transfer(None, head, keys=keys, strengths={"eyeSquintLeft": 0.5}, own_keys={"Yawn": None})
    after = motions(head)
    assert not report.kept and list(after) == list(before) and (after["Yawn"] == before["Yawn"]).all()
    for name in ("eyeSquintLeft", corrective):
        assert 0 < np.abs(after[name]).sum() < 0.9 * np.abs(before[name]).sum()
    assert [corrective in curve.data_path for curve in head.data.shape_keys.animation_data.drivers] == [True]


@since_0_2
def test_an_opened_head_goes_back_to_its_sealed_mesh_and_opens_along_its_outlines(folder):
    open_file(folder / "opened.blend")
    head = bpy.data.objects["Scan"]
    assert len(head.data.vertices) == 3769
    api.restore_mesh(head)
    assert len(head.data.vertices) == 1007 and not motions(head)
    assert_outlines(folder, head)
    api.open_face(head)
    assert api.transfer(None, head, keys=["jawOpen"]).created == ["jawOpen"]


@since_0_2
def test_a_mark_file_with_outlines(folder):
    open_file(folder / "opened.blend")
    api.restore_mesh(head := bpy.data.objects["Scan"])
    remove_outlines(head)
    api.load_marks([head], folder / "outlines.json")
    assert_outlines(folder, head)
