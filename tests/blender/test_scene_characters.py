"""Several characters in one scene."""

import bpy
import pytest
from scene_helpers import add_rig, scene_state, select_only

from expression_transfer import api
from expression_transfer.scene.meshes import key_blocks
from expression_transfer.state.session import session
from tools.heads.objects import add_objects


@pytest.fixture
def pair(make_head):
    """pair(distance, marked): the objects of two characters, on a floor."""

    def add(distance=0.5, marked=(False, False)):
        ann = add_objects(make_head(5, hair=True), "Ann", marked[0])
        bo = add_objects(make_head(1, mesh="decimated"), "Bo", marked[1])
        for obj in bo.values():
            obj.location.x = distance
        bpy.ops.mesh.primitive_plane_add(size=4, location=(0, 0, -0.5))
        return ann, bo

    return add


def names(characters):
    return {head.name: sorted(part.name for part in parts) for head, parts in characters.items()}


def expected(*characters):
    return {one["head"].name: sorted(obj.name for part, obj in one.items() if part != "head") for one in characters}


@pytest.mark.parametrize("marked", [(False, False), (True, False), (True, True)])
def test_each_head_is_found_with_its_own_parts(pair, marked):
    characters = pair(marked=marked)
    before = scene_state()
    assert names(api.find_characters(bpy.data.objects)) == expected(*characters) and scene_state() == before


def test_skeletons_tell_apart_characters_that_stand_in_one_place(pair):
    ann, bo = pair(distance=0.01)
    add_rig("Ann's", *ann.values())
    add_rig("Bo's", *bo.values())
    assert names(api.find_characters(bpy.data.objects)) == expected(ann, bo)


def test_what_one_character_wears_is_no_part_of_its_neighbour(pair):
    ann, bo = pair()
    bpy.ops.mesh.primitive_cube_add(size=0.05)
    add_rig("Bo's", *bo.values(), bpy.context.object)
    assert names(api.find_characters(bpy.data.objects)) == expected(ann, bo)


def test_a_scene_without_a_face_is_refused():
    bpy.ops.mesh.primitive_uv_sphere_add()
    with pytest.raises(api.SceneMarkError):
        api.find_characters(bpy.data.objects)


def test_a_transfer_names_the_character_that_it_leaves_out(pair):
    ann, bo = pair()
    report = api.transfer(None, ann["head"], candidates=[*ann.values(), *bo.values()], keys=["jawOpen"])
    assert not key_blocks(bo["head"]) and any(note.startswith("Left out") and '"Bo"' in note for note in report.notes)


def test_the_panel_rigs_them_all_and_one_refusal_stops_nothing(pair, make_head):
    ann, bo = pair(marked=(True, False))
    half = add_objects(make_head(2), "Abe")
    for obj in half.values():
        obj.location.x = -0.5
    half["head"].modifiers.new("Mirror", "MIRROR")
    select_only(ann["head"])
    bpy.ops.expression_transfer.use_selected()
    bpy.ops.expression_transfer.transfer_all()
    assert [len(key_blocks(one["head"])) for one in (ann, bo, half)] == [52, 52, 0]
    assert "jawOpen" in key_blocks(bo["teeth"]) and bpy.context.scene.expression_transfer.target == ann["head"]
    assert '"Abe" is half a mesh' in session.notice
