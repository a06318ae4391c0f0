"""The marking operators, and what the overlay is given to draw."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix
from ui_steps import clicks, marks, ops, select, selection, skin_of, state

from expression_transfer.scene.editing import display
from expression_transfer.scene.marks import write_mark
from expression_transfer.solver.model.names import LIPS, lids
from expression_transfer.state import guidance, labels, mark_cache
from expression_transfer.state.session import session
from expression_transfer.ui import overlay

LEFT, RIGHT = lids("L"), lids("R")


@pytest.fixture
def head(make_head):
    return skin_of(make_head(1, "anime", "triangles", "seams"))


@pytest.fixture
def bare(head, add_object):
    state().target = add_object(head, "Head", marked=False)
    return state().target


@pytest.fixture
def marked(head, add_object):
    state().target = add_object(head, "Head")
    return state().target


def assert_marked(obj, head, pair):
    found = marks(obj)
    assert found[pair[0]] | found[pair[1]] == {*head.marks[pair[0]], *head.marks[pair[1]]}
    for mark in pair:
        assert head.marks[mark][len(head.marks[mark]) // 2] in found[mark]


def test_clicks_and_a_mirror_mark_a_head_without_leaving_edit_mode(head, bare):
    for opening, pair in (("L", LEFT), ("LIPS", LIPS)):
        select(bare, clicks(head, pair))
        ops.mark_loop(opening=opening)
    assert guidance.unmarked(bare) == ["R"]
    ops.mirror_eye(to="R")
    assert bare.mode == "EDIT" and not selection(bare) and not guidance.unmarked(bare)
    for pair in (LEFT, RIGHT, LIPS):
        assert_marked(bare, head, pair)


def test_up_is_the_worlds_on_a_turned_object(head, add_object):
    turn = Matrix.Rotation(2.5, 4, "X")
    obj = add_object(head.moved(lambda points: points @ np.array(turn)[:3, :3]), "Head", marked=False)
    obj.matrix_world = turn
    select(obj, clicks(head, LEFT))
    ops.mark_loop(opening="L")
    assert_marked(obj, head, LEFT)
    assert state().target == obj


def test_a_mark_is_selected_replaced_swapped_and_cleared(head, marked):
    ops.select_mark(mark="R")
    assert marked.mode == "EDIT" and selection(marked) == {*head.marks[RIGHT[0]], *head.marks[RIGHT[1]]}
    ops.mark_loop(opening="L")
    assert marks(marked)[LEFT[0]].isdisjoint(head.marks[LEFT[0]])
    before = marks(marked)
    ops.swap_halves(opening="LIPS")
    assert marks(marked)[LIPS[0]] == before[LIPS[1]]
    ops.clear_mark(mark="L")
    ops.swap_eyes()
    assert set(marks(marked)) == {*LEFT, *LIPS}
    select(marked, [1, 2, 3])
    ops.mark_half(opening="R", half="LOWER")
    assert marks(marked)[RIGHT[1]] == {1, 2, 3}


def test_a_refused_selection_keeps_the_old_mark_and_shows_the_culprit(head, marked):
    before, both_eyes = marks(marked), np.concatenate([head.marks[mark] for mark in (*LEFT, *RIGHT)])
    select(marked, both_eyes)
    with pytest.raises(RuntimeError, match="more than one loop"):
        ops.mark_loop(opening="L")
    assert marks(marked) == before and marked.mode == "EDIT"
    assert selection(marked) == set(session.culprits["Head"]) < set(both_eyes)


def test_three_lip_pairs_stand_in_for_the_loop(head, bare):
    upper, lower = (head.marks[mark] for mark in LIPS)
    for a, b in ((4, 3), (12, 7), (12, 8), (20, 11)):
        assert "LIPS" in guidance.unmarked(bare)
        select(bare, [upper[a], lower[b]])
        ops.add_lip_pair()
    assert "LIPS" not in guidance.unmarked(bare)
    assert marks(bare)["lip_pair_2"] == {upper[12], lower[8]}
    select(bare, [0, 100, 200])
    with pytest.raises(RuntimeError, match="one vertex on the upper lip"):
        ops.add_lip_pair()
    ops.clear_mark(mark="lip_pair_*")
    assert not marks(bare)


def test_detection_adds_only_what_is_missing(make_head, add_objects):
    obj = state().target = add_objects(make_head(1), "Head", marked=False)["head"]
    own = skin_of(make_head(1)).marks
    for mark in LEFT:
        write_mark(obj, mark, own[mark])
    ops.detect_marks()
    assert set(marks(obj)) == {*LEFT, *RIGHT, *LIPS}
    assert marks(obj)[LEFT[0]] == set(own[LEFT[0]])


def test_landmarks_bring_the_built_in_face_into_the_scene(marked):
    ops.edit_landmarks()
    source = state().source
    assert source.mode == marked.mode == "EDIT" and len(source.data.shape_keys.key_blocks) == 53
    assert max((source.matrix_world @ v.co).x for v in source.data.vertices) < min(v.co.x for v in marked.data.vertices)
    for on_source, on_target in (([5], [7]), ([], [9]), ([11], [])):
        select(source, on_source)
        select(marked, on_target)
        ops.add_landmark()
    assert [marks(obj)[f"point_{n}"] for n in (1, 2) for obj in (source, marked)] == [{5}, {7}, {11}, {9}]
    ops.remove_landmark(landmark="1")
    assert "point_1" not in marks(source) | marks(marked)


def test_marks_are_copied_saved_loaded_and_removed(head, marked, add_object, tmp_path):
    before, twin = marks(marked), add_object(head, "Twin", marked=False)
    marked.vertex_groups.new(name="jaw")
    twin.select_set(True)
    ops.copy_marks()
    assert marks(twin) == before
    ops.save_marks(filepath=str(tmp_path / "marks.json"))
    ops.remove_marks()
    assert marked.vertex_groups.keys() == ["jaw"]
    ops.load_marks(filepath=str(tmp_path / "marks.json"))
    assert marks(marked) == before


@pytest.mark.parametrize("mode", ["OBJECT", "EDIT"])
def test_the_overlay_gets_each_half_in_its_colour(head, marked, mode):
    write_mark(marked, "lip_pair_1", [3, 900])
    if mode == "EDIT":
        select(marked, [])
    mark_cache.clear()
    mark_cache.request(marked.name)
    while mark_cache.work():
        pass
    layers = list(overlay.mark_layers(mark_cache.marks_of(marked)))
    for layer, mark, color in zip(layers, LEFT, (labels.UPPER, labels.LOWER), strict=False):
        assert (set(layer.vertices), layer.color) == (set(head.marks[mark]), color)
        assert {vertex for edge in layer.edges for vertex in edge} == set(layer.vertices)
    assert (layers[-1].color, layers[-1].edges) == (labels.PAIR, [(3, 900)])


def test_the_overlay_follows_a_posed_and_subdivided_head(built_in, add_object):
    obj, lip = add_object(built_in, "Head"), built_in.marks[LIPS[1]]
    obj.modifiers.new("Smooth", "SUBSURF")
    obj.data.shape_keys.key_blocks["jawOpen"].value = 1
    bpy.context.view_layer.update()
    posed = (built_in.vertices + built_in.keys["jawOpen"])[lip]
    assert np.abs(display.shown_positions(obj, lip.tolist()) - posed).max() < 0.002


def test_undo_in_edit_mode_brings_a_cleared_mark_back_and_spares_skin_weights(marked):
    marked.vertex_groups.new(name="jaw").add([5], 0.5, "REPLACE")
    before = marks(marked)
    bpy.ops.ed.undo_push()
    select(marked, [])
    bpy.ops.ed.undo_push()
    ops.clear_mark(mark="L")
    bpy.ops.ed.undo_push()
    assert LEFT[0] not in marks(marked)
    bpy.ops.ed.undo()
    bpy.ops.object.mode_set(mode="OBJECT")
    assert marks(state().target) == before and state().target.vertex_groups["jaw"].weight(5) == 0.5
