"""Marks as groups, copied between heads, and kept in files."""

import json

import bpy
import numpy as np
import pytest
from scene_helpers import add_rig, scene_state, target_head
from scipy.spatial import KDTree

from expression_transfer import api
from expression_transfer.scene.delivery.files import open_file, save_file
from expression_transfer.scene.marks import read_mark_groups, read_marks, write_mark
from expression_transfer.scene.meshes import rest_positions
from tools.heads.topology import shuffled


def as_lists(marks):
    return {name: sorted(map(int, vertices)) for name, vertices in marks.items()}


def test_writing_a_mark_replaces_it_and_leaves_the_active_group(add_object):
    obj = add_object(target_head(), "Head", marked=False)
    add_rig("Rig", obj)
    write_mark(obj, "lip_upper", [1, 2])
    write_mark(obj, "lip_upper", [2, 3])
    obj.vertex_groups["expr_lip_upper"].add([9], 0, "REPLACE")
    assert as_lists(read_marks(obj)) == {"lip_upper": [2, 3]} and obj.vertex_groups.active.name == "Head"
    with pytest.raises(api.TransferError, match="too long"):
        write_mark(obj, "point_" + "x" * 60, [1])


def test_a_mark_file_remembers_that_a_face_has_no_mouth(tmp_path, add_object):
    head = add_object(target_head(), "Head")
    write_mark(head, "no_mouth", [1, 2])
    api.save_marks([head], tmp_path / "marks.json")
    api.load_marks([head], tmp_path / "marks.json")
    assert read_marks(head)["no_mouth"].tolist() == [1, 2]


def test_copying_marks_needs_the_same_topology(make_head, add_object):
    marked, other = add_object(make_head(1), "Marked"), add_object(make_head(2), "Other", marked=False)
    write_mark(marked, "protect", [4, 5], np.array([0.25, 1]))
    write_mark(other, "lip_pair_1", [1, 2])
    api.copy_marks(marked, other)
    assert as_lists(read_marks(other)) == as_lists(read_marks(marked))
    assert read_mark_groups(other)["protect"][1].tolist() == [0.25, 1]
    unlike = add_object(target_head(), "Unlike")
    before = scene_state()
    with pytest.raises(api.TransferError, match='"Unlike".*does not have the topology of "Marked"'):
        api.copy_marks(marked, unlike)
    assert scene_state() == before


@pytest.mark.parametrize("shading", ["smooth", "flat"])
def test_marks_fit_another_head_after_an_exporter_renumbered_it(make_head, add_object, tmp_path, shading):
    def add(seed):
        obj = add_object(make_head(seed), "Head")
        for name in "ab":
            obj.data.materials.append(bpy.data.materials.new(name))
        obj.data.polygons.foreach_set("material_index", np.arange(len(obj.data.polygons)) // 7 % 2)
        return obj

    api.save_marks([first := add(1)], tmp_path / "marks.json")
    bpy.data.objects.remove(first)
    getattr(add(2).data, f"shade_{shading}")()
    save_file(tmp_path / "head.glb")
    open_file(tmp_path / "head.glb")
    (imported,) = api.load_marks([bpy.data.objects["Head"]], tmp_path / "marks.json")
    whole = KDTree(make_head(2).vertices).query(rest_positions(imported))[1]
    assert len(whole) > len(make_head(2).vertices)
    assert as_lists({name: set(whole[mark]) for name, mark in read_marks(imported).items()}) == as_lists(
        make_head(2).marks
    )


def test_marks_follow_vertices_that_were_put_in_another_order(make_head, add_object):
    other = shuffled(make_head(1))
    obj = add_object(other, "Other", marked=False)
    api.copy_marks(add_object(make_head(1), "Head"), obj)
    assert as_lists(read_marks(obj)) == as_lists(other.marks) != as_lists(make_head(1).marks)


def test_equal_counts_are_not_enough(make_head, add_object):
    head = shuffled(make_head(1))
    other = head.with_triangles(np.random.default_rng(0).permutation(head.triangles))
    with pytest.raises(api.TransferError, match="does not have the topology"):
        api.copy_marks(add_object(make_head(1), "Head"), add_object(other, "Other", marked=False))


def mark_file(**changes):
    mesh = {"vertices": len(target_head().vertices), "marks": {"lip_upper": [3, 4]}} | changes
    return json.dumps({"version": 1, "meshes": [mesh]})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_written_by_hand(add_object, tmp_path, encoding):
    (tmp_path / "marks.json").write_text(mark_file(marks={"expr_point_鼻": [4.0]}) + "\r\n", encoding)
    (obj,) = api.load_marks([add_object(target_head(), "Head")], tmp_path / "marks.json")
    assert as_lists(read_marks(obj)) == {"point_鼻": [4]}


BAD_FILES = {
    "line 1 column 2": "{,}",
    "must be an object": "[]",
    '"version" must be 1, not 2': '{"version": 2}',
    '"version" is given twice': '{"version": 1, "version": 1}',
    'no field "mark"': mark_file(mark={}),
    'no mark "lip_uper"': mark_file(marks={"lip_uper": [1]}),
    '"lip_upper" has -1': mark_file(marks={"lip_upper": [-1]}),
    '"lip_upper" has 1.5': mark_file(marks={"lip_upper": [1.5]}),
    '"lip_upper" has 99999': mark_file(marks={"lip_upper": [99999]}),
    'weights of "lip_upper"': mark_file(weights={"lip_upper": [1]}),
    "another topology.*12 vertices": mark_file(vertices=12),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_named_and_changes_nothing(add_object, tmp_path, message):
    (tmp_path / "marks.json").write_text(BAD_FILES[message])
    obj = add_object(target_head(), "Head")
    with pytest.raises(api.TransferError, match=message):
        api.load_marks([obj], tmp_path / "marks.json")
    assert as_lists(read_marks(obj)) == as_lists(target_head().marks)
