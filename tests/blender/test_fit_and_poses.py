"""Fit to Face, and an armature's poses as the source's keys."""

import bpy
import numpy as np
import pytest
from batch_helpers import keys_in, outcomes, run
from mathutils import Matrix
from scene_helpers import (
    KEYS,
    add_rig,
    assert_same_motions,
    motions,
    nudge,
    object_state,
    scene_state,
    select_only,
    set_motion,
    shown_positions,
    source_head,
    target_head,
)

from expression_transfer import api
from expression_transfer.scene.delivery.files import save_file
from expression_transfer.scene.meshes import key_blocks, rest_positions
from tools.heads.accessories import shell_over
from tools.heads.objects import add_object


@pytest.fixture
def bearded():
    """A head with the artist's keys, a beard without any, and what the jaw does to the skin under it."""
    skin = source_head().only_object("head")
    chin = skin.vertices[skin.marks["lip_lower"]].mean(axis=0) - (0, 0.005, 0.035)
    beard = shell_over(skin, np.linalg.norm(skin.vertices - chin, axis=1) < 0.015, 0.002)
    obj = add_object(beard, "Beard", marked=False)
    obj.shape_key_clear()
    return add_object(source_head(), "Head"), obj, beard.keys["jawOpen"]


def test_a_beard_gets_the_keys_that_move_it_and_follows_the_slider(bearded):
    head, beard, wanted = bearded
    key_blocks(head)["jawOpen"].name = "MTH_drop"
    head.vertex_groups.clear()
    beard.data.transform(matrix := Matrix.Translation((1, 2, 3)) @ Matrix.Scale(2, 4))
    beard.matrix_world, before = matrix.inverted(), object_state(head)
    report = api.fit_meshes(head, [beard])
    assert object_state(head) == before and "browInnerUp" not in report.keys["Beard"] == list(key_blocks(beard))
    key_blocks(head)["MTH_drop"].value = 1
    assert np.abs((shown_positions(beard) - rest_positions(beard)) / 2 - wanted).max() < 0.002


def test_fitting_again_follows_the_head_and_keeps_the_artist_s_work(bearded):
    head, beard, wanted = bearded
    api.fit_meshes(head, [beard])
    nudge(beard, "mouthSmileLeft", 1e-3)
    for name in ("jawOpen", "mouthSmileLeft"):
        set_motion(head, name, motions(head)[name] / 2)
    assert [one.key for one in api.fit_meshes(head, [beard]).kept] == ["mouthSmileLeft"]
    assert np.abs(motions(beard)["jawOpen"] - wanted / 2).max() < 0.001


def test_a_transfer_fits_a_beard_to_the_keys_that_the_head_keeps(bearded):
    head, beard, wanted = bearded
    report = api.transfer(None, head, target_parts=[beard], keys=KEYS)
    assert np.abs(motions(beard)["jawOpen"] - wanted).max() < 0.002 and not report.warnings


def test_a_transfer_leaves_what_was_fitted_although_it_would_hold_it_still(bearded):
    head, beard, _ = bearded
    api.transfer(None, head, keys=KEYS, overwrite=True)
    api.fit_meshes(head, [beard])
    fitted = motions(beard)
    beard.vertex_groups.new(name="expr_part_still").add(range(len(beard.data.vertices)), 1, "REPLACE")
    api.transfer(None, head, target_parts=[beard], keys=KEYS)
    assert_same_motions(motions(beard), fitted, 0)


def test_a_refusal_changes_nothing(bearded):
    head, beard, _ = bearded
    (mirrored := beard.copy()).modifiers.new("Mirror", "MIRROR")
    before = scene_state()
    for given, message in (
        ((head, [beard, mirrored]), "Mirror"),
        ((beard, [head]), "no shape keys"),
        ((head, []), "Choose"),
    ):
        with pytest.raises(api.TransferError, match=message):
            api.fit_meshes(*given)
    assert scene_state() == before


def test_the_button_and_the_command_fit_too(folder, bearded):
    head, beard, _ = bearded
    save_file(folder / "a.fbx")
    bpy.context.scene.expression_transfer.target = head
    select_only(beard)
    assert bpy.ops.expression_transfer.fit_meshes() == {"FINISHED"}
    names = list(key_blocks(beard))
    assert run("--target-file a.fbx --fit-meshes Beard --output b.fbx --report r.json") == 0
    assert "jawOpen" in names and keys_in(folder / "b.fbx", "Beard") == names
    assert outcomes(folder / "r.json")[0]["keys"] == {"Beard": names}


def save_pose(rig, name, frames=(1,), is_asset=False, **locations):
    for frame in frames:
        for bone, location in locations.items():
            rig.pose.bones[bone].location = location
            rig.pose.bones[bone].keyframe_insert("location", frame=frame)
            rig.pose.bones[bone].location = (0, 0, 0)
    action, rig.animation_data.action = rig.animation_data.action, None
    action.name, action.use_fake_user = name, True
    if is_asset:
        action.asset_mark()


@pytest.fixture
def boned():
    """A head with no keys, whose jaw a constraint drops after a control bone."""
    head, drop = add_object(source_head(), "Source"), np.linalg.norm(source_head().keys["jawOpen"], axis=1)
    head.shape_key_clear()
    rig = add_rig("Rig", head)
    head.vertex_groups.remove(head.vertex_groups["Neck"])
    head.vertex_groups.new(name="Neck")
    for index, weight in enumerate((drop / drop.max()).tolist()):
        head.vertex_groups["Head"].add([index], weight, "REPLACE")
        head.vertex_groups["Neck"].add([index], 1 - weight, "REPLACE")
    save_pose(rig, "Drop", Head=(0, -0.02, 0))
    save_pose(rig, "Walk", frames=(1, 9), Head=(0.01, 0, 0))
    rig.pose.bones["Head"].location.x = 0.3
    return head, np.outer(drop / drop.max(), (0, 0, -0.02))


def test_poses_are_transferred_and_the_source_is_left_as_it_was(boned):
    (source, _), target = boned, add_object(target_head(), "Target")
    before = object_state(source), shown_positions(source).tolist()
    assert api.transfer(source, target, poses=True).keys == ["Drop"]
    assert -0.026 < motions(target)["Drop"][:, 2].min() < -0.014
    assert (object_state(source), shown_positions(source).tolist()) == before


def test_a_head_that_was_shaped_by_its_scale_bakes_its_poses_as_they_are_seen(boned):
    head, wanted = boned
    head.data.transform((squash := Matrix.Diagonal((1, 1, 0.5, 1))).inverted())
    head.matrix_world = squash
    bpy.ops.mesh.primitive_cube_add(size=0.01)
    api.transfer(head, head, source_parts=[part := bpy.context.object], target_parts=[part], poses=True)
    assert np.abs(motions(head)["Drop"] * (1, 1, 0.5) - wanted).max() < 1e-4


def test_the_same_head_bakes_its_poses_with_no_marks(folder, boned):
    head, wanted = boned
    for group in [group for group in head.vertex_groups if group.name.startswith("expr_")]:
        head.vertex_groups.remove(group)
    save_file(folder / "a.blend")
    state = bpy.context.scene.expression_transfer
    state.source, state.target, state.poses = head, head, True
    assert [row.name for row in state.character(head).key_rows if row.in_source] == ["Drop"]
    assert bpy.ops.expression_transfer.transfer() == {"FINISHED"}
    assert_same_motions(motions(head), {"Drop": wanted}, 1e-5)
    assert run("--target-file a.blend --source Source --target Source --source-poses --output b.glb") == 0
    assert keys_in(folder / "b.glb", "Source") == ["Drop"]


def test_a_source_without_poses_is_refused():
    with pytest.raises(api.TransferError, match="No pose asset"):
        api.transfer(add_object(source_head(), "Source"), add_object(target_head(), "Target"), poses=True)
