"""The panel's transfer: choosing faces, keys, parts and settings."""

from pathlib import Path

import bpy
import numpy as np
import pytest
from ui_steps import marks, moves, offsets, ops, select, selection, skin_of, state, target

from expression_transfer.pipeline.settings import TransferSettings
from expression_transfer.scene.marks import write_mark
from expression_transfer.scene.meshes import key_blocks
from expression_transfer.state.guidance import next_step
from expression_transfer.state.settings import PRESET_FOLDER


@pytest.fixture
def objects(make_head, add_objects):
    added = add_objects(make_head(1), "Head")
    ops.use_selected()
    for obj in added.values():
        obj.select_set(False)
    return added


def only_keys(pattern):
    ops.tick_keys(use=False)
    state().key_filter = pattern
    ops.tick_keys(use=True)


def roles_of(obj):
    return {role.name for row in target().parts if row.object == obj for role in row.roles}


def test_the_head_is_chosen_from_an_import_that_made_the_eyes_active(make_head, add_objects):
    added = add_objects(make_head(1), "Head", marked=False)
    bpy.context.view_layer.objects.active = added["eyes"]
    bpy.ops.mesh.primitive_uv_sphere_add(location=(9, 0, 0), radius=0.01)
    for obj in added.values():
        obj.select_set(True)
    ops.use_selected()
    assert state().target == added["head"]
    assert set(target().objects()) == set(added.values())


def test_the_panel_says_what_stands_in_the_way(objects):
    assert next_step(state()) == ("All is marked. Press Transfer Expressions.", False)
    only_keys("no such key")
    for source, reason in ((None, "No key is ticked"), (objects["head"], "same object"), (objects["eyes"], "no shape")):
        state().source = source
        assert reason in next_step(state())[0]
        with pytest.raises(RuntimeError, match=reason):
            ops.transfer()


def test_ticked_keys_go_to_the_head_and_its_ticked_parts(objects):
    only_keys("JAW*open")
    next(row for row in target().parts if row.object == objects["tongue"]).use = False
    objects["tongue"].select_set(True)
    ops.transfer()
    assert list(key_blocks(objects["head"])) == ["jawOpen"]
    assert moves(objects["teeth"], "jawOpen") and not moves(objects["tongue"], "jawOpen")
    ops.transfer(key="eyeBlinkLeft")
    assert set(key_blocks(objects["head"])) == {"jawOpen", "eyeBlinkLeft"}


def test_a_call_with_names_ignores_the_panel(objects):
    only_keys("jawOpen")
    assert ops.transfer(source="", target="Head") == {"FINISHED"}
    assert len(key_blocks(objects["head"])) == 52 and not key_blocks(objects["teeth"])


def test_a_platform_adds_its_keys_to_the_list(objects):
    state().platforms.vrchat = True
    only_keys("vrc.v_aa")
    ops.transfer()
    assert moves(objects["head"], "vrc.v_aa")
    state().platforms.vrchat = False
    assert not target().key_rows["vrc.v_aa"].in_source


def test_the_settings_reach_the_solver(objects):
    assert state().settings.to_settings() == TransferSettings()
    ops.transfer(key="eyeBlinkLeft")
    shut = offsets(objects["head"], "eyeBlinkLeft")
    state().settings.lid_gap = 15
    ops.transfer(key="eyeBlinkLeft")
    assert np.abs(offsets(objects["head"], "eyeBlinkLeft") - shut).max() > 0.001


def test_a_preset_brings_settings_back():
    state().settings.eyelids, state().settings.lip_weight = "LEFT", 2.5
    ops.add_preset(name="Test Preset")
    (path,) = [path for folder in bpy.utils.preset_paths(PRESET_FOLDER) for path in Path(folder).glob("Test_P*.py")]
    ops.reset_settings()
    assert state().settings.to_settings() == TransferSettings()
    bpy.ops.script.execute_preset(filepath=str(path), menu_idname="EXPRESSION_TRANSFER_PT_presets")
    path.unlink()
    assert state().settings.to_settings() == TransferSettings(eyelids="LEFT", lip_weight=2.5)


def test_a_wrong_mark_is_selected_and_nothing_is_written(make_head, objects):
    head, own = objects["head"], skin_of(make_head(1)).marks
    for half in ("upper", "lower"):
        write_mark(head, f"lid_{half}.R", own[f"lid_{half}.L"])
    select(head, [])
    with pytest.raises(RuntimeError, match="lid's mark"):
        ops.transfer()
    assert head.mode == "EDIT" and not head.data.shape_keys
    assert selection(head) and selection(head) <= {*own["lid_upper.L"], *own["lid_lower.L"]}


def test_a_part_is_corrected_and_set_back(objects):
    tongue = objects["tongue"]
    ops.find_parts()
    assert roles_of(tongue) == {"tongue"} and roles_of(objects["eyes"]) == {"eyeball"}
    ops.set_role(object=tongue.name, taken_for="tongue", role="still")
    ops.transfer(key="jawOpen")
    assert roles_of(tongue) == {"still"} and not moves(tongue, "jawOpen")
    ops.set_role(object=tongue.name, role="automatic")
    ops.transfer(key="jawOpen")
    assert moves(tongue, "jawOpen") and not marks(tongue)


def test_an_island_is_selected_and_corrected(make_head, add_object):
    head = make_head(1)
    obj = state().target = add_object(head, "Head")
    ops.select_part(object="Head", taken_for="tongue")
    tongue = np.flatnonzero(head.objects == "tongue")
    assert selection(obj) == set(tongue)
    ops.set_role(role="still")
    ops.transfer(key="jawOpen")
    assert moves(obj, "jawOpen") and not offsets(obj, "jawOpen")[tongue].any()


def test_a_protected_region_stays_still_until_it_is_released(objects):
    head = objects["head"]
    ops.transfer(key="browInnerUp")
    brow = np.argsort(np.linalg.norm(offsets(head, "browInnerUp"), axis=1))[-10:]
    for held in (True, False):
        select(head, brow)
        ops.protect(held=held)
        ops.transfer(key="browInnerUp")
        assert offsets(head, "browInnerUp")[brow].any() != held


@pytest.mark.parametrize("deleted", ["tongue", "head"])
def test_a_deleted_object_is_not_kept_alive_in_the_file(objects, tmp_path, deleted):
    name = objects[deleted].name
    objects[deleted].select_set(True)
    bpy.ops.object.delete()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    assert name not in bpy.data.objects
    if deleted == "head":
        with pytest.raises(RuntimeError, match="Choose a target"):
            ops.transfer()
    else:
        assert ops.transfer(key="jawOpen") == {"FINISHED"}


def test_a_source_in_the_same_place_is_no_part_once_it_is_chosen(built_in, make_head, add_object):
    source, head = add_object(built_in, "Source", marked=False), add_object(make_head(1), "Head")
    state().target = head
    state().source = source
    assert target().objects() == [head] and state().character(source).objects() == [source]


def test_the_sample_scene_is_ready_to_transfer():
    bpy.ops.mesh.primitive_cube_add()
    ops.add_sample()
    assert min(head.location.x for head in state().heads()) > 1
    ops.transfer(key="jawOpen")
    assert state().source != state().target and moves(state().target, "jawOpen")
