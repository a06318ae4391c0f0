"""A second run refreshes its own untouched keys, and keeps the artist's."""

import bmesh
import bpy
import numpy as np
import pytest
from mathutils import Matrix
from scene_helpers import (
    KEYS,
    add_pair,
    add_pair_with_parts,
    assert_same_motions,
    motions,
    nudge,
    parts_of,
    scale_motion,
    scene_state,
    select_only,
    set_motion,
    target_head,
)

from expression_transfer import api
from expression_transfer.pipeline.stores.ledger import BUCKETS, RECORD
from expression_transfer.scene.marks import write_mark
from expression_transfer.scene.meshes import key_blocks
from expression_transfer.scene.transfer import forget
from expression_transfer.solver.model.names import Role


@pytest.fixture
def pair():
    source, target = add_pair()
    api.transfer(source, target)
    return source, target


def kept(report):
    return {entry.key: entry.reason for entry in report.kept}


def test_the_same_run_again_changes_nothing(pair):
    before = scene_state()
    report = api.transfer(*pair)
    assert (report.keys, report.created, report.refreshed, report.kept) == (KEYS, [], [], [])
    assert scene_state() == before


def test_an_edited_source_key_is_refreshed_in_place_as_a_fresh_run_would(pair, add_object):
    source, target = pair
    block = key_blocks(target)["mouthSmileLeft"]
    block.value, block.slider_max = 0.3, 1.5
    block.driver_add("value")
    scale_motion(source, "mouthSmileLeft", 0.5)
    assert "mouthSmileLeft" in api.transfer(source, target).refreshed
    assert key_blocks(target)["mouthSmileLeft"] == block and block.slider_max == 1.5
    assert len(target.data.shape_keys.animation_data.drivers) == 1
    forget()
    fresh = add_object(target_head(), "Fresh")
    api.transfer(source, fresh)
    assert_same_motions(motions(target), motions(fresh), 7e-5)  # A thousandth of the face's size.


def test_hand_made_fixed_and_locked_keys_are_kept_and_listed():
    source, target = add_pair()
    set_motion(target, "jawOpen", np.array([0, 0, 0.001]))
    set_motion(target, "mine", np.array([0.002, 0, 0]))
    api.transfer(source, target)
    nudge(target, "eyeBlinkLeft")
    key_blocks(target)["browInnerUp"].lock_shape = True
    before = motions(target)
    for name in KEYS:
        scale_motion(source, name, 0.5)

    report = api.transfer(source, target)
    reasons = {"eyeBlinkLeft": "edited by hand", "jawOpen": "not made by a transfer", "browInnerUp": "locked"}
    assert kept(report) == reasons and all(name in report.summary() for name in reasons)
    after = motions(target)
    assert list(after) == list(before)
    assert {name for name in after if np.array_equal(after[name], before[name])} == {"mine", *reasons}
    assert kept(api.transfer(source, target)) == reasons

    assert kept(api.transfer(source, target, overwrite=True)) == {"browInnerUp": "locked"}
    assert {name for name, now in motions(target).items() if np.array_equal(now, before[name])} == {
        "mine",
        "browInnerUp",
    }
    assert kept(api.transfer(source, target)) == {"browInnerUp": "locked"}


def test_the_record_survives_saving_and_copying(pair, tmp_path):
    nudge(pair[1], "jawOpen")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    forget()
    target = bpy.data.objects["Target"]
    target.data = target.data.copy()
    scale_motion(bpy.data.objects["Source"], "browInnerUp", 0.5)
    report = api.transfer("Source", target)
    assert list(kept(report)) == ["jawOpen"] and "browInnerUp" in report.refreshed


@pytest.mark.parametrize("record", ["{", '{"version": 99}', 7])
def test_with_an_unreadable_record_every_key_is_kept(pair, record):
    pair[1].data.shape_keys[RECORD] = record
    assert list(kept(api.transfer(*pair))) == KEYS


def test_renamed_keys_are_the_artists_and_their_order_stays(pair):
    source, target = pair
    key_blocks(target)["jawOpen"].name = "jawOpen old"
    select_only(target)
    target.active_shape_key_index = 1
    bpy.ops.object.shape_key_move(type="BOTTOM")
    before = motions(target)
    scale_motion(source, "jawOpen", 0.5)
    report = api.transfer(source, target)
    assert list(key_blocks(target)) == [*before, "jawOpen"] and not report.kept
    assert np.array_equal(motions(target)["jawOpen old"], before["jawOpen old"])


def edit_basis(obj, edit):
    select_only(obj)
    obj.active_shape_key_index = 0
    bpy.ops.object.mode_set(mode="EDIT")
    edit(bmesh.from_edit_mesh(obj.data))
    bpy.ops.object.mode_set(mode="OBJECT")


def widen(mesh):
    for vertex in mesh.verts:
        vertex.co.x *= 1 + 0.5 * abs(vertex.co.y)


def apply_transform(obj, matrix):
    obj.data.transform(matrix, shape_keys=True)


CHANGES = {
    "edited Basis": lambda obj: edit_basis(obj, widen),
    "stretched Basis": lambda obj: edit_basis(obj, lambda mesh: mesh.transform(Matrix.Diagonal((1.1, 1, 1, 1)))),
    "applied location": lambda obj: apply_transform(obj, Matrix.Translation((0, 0, 1.6))),
    "applied rotation and scale": lambda obj: apply_transform(obj, Matrix.Rotation(1, 4, "X") @ Matrix.Scale(100, 4)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_changing_the_whole_mesh_is_no_hand_fix(pair, change):
    source, target = pair
    nudge(target, "eyeBlinkLeft")
    CHANGES[change](target)
    assert list(kept(api.transfer(source, target, keys=KEYS[:2]))) == ["eyeBlinkLeft"]
    report = api.transfer(source, target)
    assert list(kept(report)) == ["eyeBlinkLeft"] and report.refreshed == KEYS[2:]


@pytest.mark.parametrize("change", [lambda obj: None, CHANGES["edited Basis"]], ids=["same Basis", "edited Basis"])
def test_a_fix_whose_offsets_add_up_to_nothing_is_seen(pair, change):
    offsets = motions(pair[1])["jawOpen"]
    offsets[[3, 3 + BUCKETS], 0] += (1e-3, -1e-3)
    set_motion(pair[1], "jawOpen", offsets)
    change(pair[1])
    assert list(kept(api.transfer(*pair))) == ["jawOpen"]


def test_after_a_change_of_topology_keys_are_kept(pair):
    edit_basis(pair[1], lambda mesh: bmesh.ops.poke(mesh, faces=mesh.faces[:1]))
    reasons = kept(api.transfer(*pair))
    assert list(reasons) == KEYS and "gained or lost vertices" in reasons["jawOpen"]


def test_a_corrective_key_keeps_its_own_motion_when_its_base_is_refreshed(pair):
    source, target = pair
    set_motion(target, "fix", motions(target)["jawOpen"]).relative_key = key_blocks(target)["jawOpen"]
    key_blocks(target)["fix"].points[5].co.x += 0.003
    before = motions(target)["fix"]
    scale_motion(source, "jawOpen", 0.5)
    assert "jawOpen" in api.transfer(source, target).refreshed
    assert np.abs(motions(target)["fix"] - before).max() < 1e-7 and np.count_nonzero(motions(target)["fix"]) == 1


def test_a_strength_is_no_hand_fix(pair):
    source, target = pair
    full = motions(target)
    api.transfer(source, target, keys=["jawOpen"], strengths={"jawOpen": 1.5})
    assert np.allclose(motions(target)["jawOpen"], 1.5 * full["jawOpen"], atol=1e-7)
    assert api.transfer(source, target).refreshed == ["jawOpen"]
    assert_same_motions(motions(target), full, 0)


def test_parts_go_with_a_key_that_was_fixed_on_the_head():
    source, objects = add_pair_with_parts()
    api.transfer(source, objects["head"], target_parts=parts_of(objects))
    nudge(objects["head"], "jawOpen")
    nudge(objects["lashes"], "eyeBlinkLeft")
    before = {part: motions(obj) for part, obj in objects.items()}
    for name in ("jawOpen", "eyeBlinkLeft"):
        scale_motion(source, name, 0.5)
    report = api.transfer(source, objects["head"], target_parts=parts_of(objects))
    assert [(k.object_name, k.key) for k in report.kept] == [("Target", "jawOpen"), ("Target.lashes", "eyeBlinkLeft")]
    jaw = before["teeth"]["jawOpen"]
    assert np.abs(motions(objects["teeth"])["jawOpen"] - jaw).max() < 0.1 * np.abs(jaw).max()
    assert "eyeBlinkLeft" in report.refreshed


def test_a_part_loses_the_untouched_keys_that_no_longer_move_it():
    source, objects = add_pair_with_parts()
    lashes = objects["lashes"]
    api.transfer(source, objects["head"], target_parts=[lashes])
    nudge(lashes, "eyeBlinkLeft")
    key_blocks(lashes)["eyeBlinkRight"].keyframe_insert("value")
    write_mark(lashes, Role.STILL.mark, range(len(lashes.data.vertices)))
    api.transfer(source, objects["head"], target_parts=[lashes])
    assert {name: offsets.any() for name, offsets in motions(lashes).items()} == {
        "eyeBlinkLeft": True,
        "eyeBlinkRight": False,
    }
    assert all(
        lashes.data.shape_keys.path_resolve(c.data_path) == 0 for c in lashes.data.shape_keys.animation_data.drivers
    )
