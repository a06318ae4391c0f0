"""What users stored with release 0.1.0 opens whole.

That release wrote the files in tests/released/0.1.0, from a test head. They are never made anew. In `rigged.blend`,
`browInnerUp` was then edited by hand.
"""

import json
import shutil
from pathlib import Path

import bpy
import pytest
from batch_helpers import keys_in, outcomes, run
from scene_helpers import motions, scale_motion

from expression_transfer import api
from expression_transfer.cli.presets import read_preset
from expression_transfer.scene.files import open_file
from expression_transfer.scene.marks import read_mark_groups

SETTINGS = api.Settings(eyelids="LEFT", lid_gap=2, lip_weight=2.5)
KEYS = {"browInnerUp", "eyeBlinkLeft", "jawOpen", "aa"}


@pytest.fixture(autouse=True)
def released(folder):
    shutil.copytree(Path(__file__).parents[1] / "released" / "0.1.0", folder, dirs_exist_ok=True)


def stored_marks(folder):
    meshes = json.loads((folder / "marks.json").read_text())["meshes"]
    return next(mesh["marks"] for mesh in meshes if mesh["name"] == "Head")


def assert_marks(folder):
    groups = read_mark_groups(bpy.data.objects["Head"])
    assert {mark: groups[mark][0].tolist() for mark in groups} == stored_marks(folder)
    assert len(groups) == 7 and groups["protect"][1].tolist() == [1, 0.5, 0.25]


def test_a_blend_keeps_its_marks_and_panel(folder):
    open_file(folder / "rigged.blend")
    assert_marks(folder)
    state = bpy.context.scene.expression_transfer
    character = state.character(state.target)
    assert state.settings.to_settings() == SETTINGS and state.platforms.chosen() == ["vrm"] and state.animation
    assert {row.name for row in character.key_rows if row.use} == KEYS and character.key_rows[
        "jawOpen"
    ].strength == 0.75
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


def test_a_preset(folder):
    assert read_preset(folder / "preset.txt") == SETTINGS
    (folder / "preset.txt").rename(folder / "preset.py")
    bpy.ops.script.execute_preset(filepath=str(folder / "preset.py"), menu_idname="EXPRESSION_TRANSFER_PT_presets")
    assert bpy.context.scene.expression_transfer.settings.to_settings() == SETTINGS


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_receipt_tells_its_output_from_an_edited_one(folder, is_edited):
    if is_edited:
        shutil.copy(folder / "head.glb", folder / "out/head.glb")
    assert run("--target-file head.glb --marks marks.json --keys jawOpen --output out/ --report r.json") == is_edited
    assert keys_in(folder / "out/head.glb", "Head") == ([] if is_edited else ["jawOpen"])
    assert ("changed after it was written" in outcomes(folder / "r.json")[0].get("error", "")) == is_edited
