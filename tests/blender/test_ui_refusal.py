"""A face on which detection cannot make out every feature, and finishing it with a click."""

import bmesh
import bpy
import numpy as np
import pytest
from scene_helpers import scene_state
from ui_steps import marks, select, state

from expression_transfer import api
from expression_transfer.scene.meshes import key_blocks
from expression_transfer.solver.model.names import LIPS, Role, lids
from expression_transfer.state.labels import contents_of
from expression_transfer.state.session import session

ops = bpy.ops.expression_transfer
EYES = {*lids("L"), *lids("R")}


@pytest.fixture
def head(make_head):
    return make_head(2, holes=True, without=("teeth", "tongue", "lashes", "brows"))


@pytest.fixture
def target(head, add_object):
    """Unmarked, and with one face over its mouth."""
    obj = state().target = add_object(head, "Head", marked=False)
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    mesh.verts.ensure_lookup_table()
    mesh.faces.new([mesh.verts[i] for i in np.r_[head.marks[LIPS[0]], head.marks[LIPS[1]][-2:0:-1]]])
    mesh.to_mesh(obj.data)
    return obj


def open_mouth(obj):
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    mesh.faces.remove(max(mesh.faces, key=lambda face: len(face.verts)))
    mesh.to_mesh(obj.data)


def test_a_script_is_told_what_was_found_and_nothing_changes(target):
    before = scene_state()
    with pytest.raises(api.SceneMarkError, match="lips") as refusal:
        api.transfer(None, target)
    with pytest.raises(RuntimeError, match="lips"):
        ops.transfer(source="", target="Head")
    assert refusal.value.found_on["Head"].keys() == EYES and scene_state() == before


@pytest.mark.parametrize("button", ["transfer", "detect_marks"])
def test_the_panel_keeps_the_eyes_and_asks_for_the_lips(target, button):
    with pytest.raises(RuntimeError, match="lips"):
        getattr(ops, button)()
    assert marks(target).keys() == EYES and "lips" in session.notice and not key_blocks(target)


@pytest.mark.parametrize("in_edit_mode", [False, True])
def test_one_click_finishes_the_marks(head, target, in_edit_mode):
    with pytest.raises(RuntimeError):
        ops.detect_marks()
    open_mouth(target)
    lower = head.marks["lip_lower"]
    clicked = int(lower[len(lower) // 3])
    if in_edit_mode:
        select(target, [clicked])
        ops.mark_loop(opening="LIPS")
    else:
        ops.point_at(opening="LIPS", location=head.vertices[clicked] + (0, -0.003, -0.002))
    found = marks(target)
    assert found.keys() == {*EYES, *LIPS} and not session.is_error
    assert len(set(found["lip_lower"]) & set(lower.tolist())) > 0.7 * len(lower)


def test_a_click_where_nothing_opens_asks_again_and_gives_no_rig(head, target):
    for attempt in (lambda: ops.point_at(opening="LIPS", location=head.vertices[head.marks[LIPS[0]][5]]), ops.transfer):
        with pytest.raises(RuntimeError, match="lips"):
            attempt()
        assert session.is_error and not key_blocks(target)


@pytest.mark.parametrize(
    ("roles", "words"),
    [
        ("still", "Stays Still"),
        ("still skin", "Face"),
        ("still skin follower", "Face, Lashes"),
        ("still skin eyeball tongue upper_teeth", "Whole Face"),
        ("upper_teeth lower_teeth tongue", "Teeth, Tongue"),
        ("still follower", "Follows Skin"),
    ],
)
def test_the_parts_list_says_what_an_object_holds(roles, words):
    assert contents_of([Role(role) for role in roles.split()]) == words
