"""Meshes as importers and artists leave them, and marks as they make them."""

from dataclasses import replace

import bmesh
import bpy
import numpy as np
import pytest
from scene_helpers import (
    KEYS,
    add_pair,
    add_pair_with_parts,
    assert_same_motions,
    motions,
    scene_state,
    source_head,
    target_head,
)
from scipy.spatial import KDTree

from expression_transfer import api
from expression_transfer.scene.marks import clear_all_marks, clear_mark, read_marks, write_mark
from expression_transfer.scene.meshes import key_blocks, rest_positions
from expression_transfer.solver.model.names import LIPS, lids
from tools.heads import topology

SPLITS = {"seams": lambda head: topology.seam_split(head, 1), "flat": topology.flat_split}


@pytest.fixture
def expected():
    source, target = add_pair()
    api.transfer(source, target)
    return motions(target)


def with_one_twin_marked(head):
    first = {name: np.unique(head.vertices[chain], axis=0, return_index=True)[1] for name, chain in head.marks.items()}
    return replace(head, marks={name: head.marks[name][rows] for name, rows in first.items()})


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("twins", ["all", "one"])
@pytest.mark.parametrize("face", ["source", "target"])
def test_split_meshes_give_the_same_keys_and_never_tear(expected, add_object, face, split, twins):
    heads = {"source": source_head(), "target": target_head()}
    heads[face] = SPLITS[split](heads[face])
    if twins == "one":
        heads[face] = with_one_twin_marked(heads[face])
    target = add_object(heads["target"], "Split target")
    api.transfer(add_object(heads["source"], "Split source"), target)
    whole = KDTree(target_head().vertices).query(heads["target"].vertices)[1]
    assert_same_motions(motions(target), {name: offsets[whole] for name, offsets in expected.items()}, 1e-3)
    for offsets in motions(target).values():
        welded = np.zeros((len(target_head().vertices), 3), np.float32)
        welded[whole] = offsets
        assert np.array_equal(welded[whole], offsets)


def add_debris(obj):
    """At the back of the head: loose vertices, a wire, a face of no area, a concave n-gon, a fin, flipped faces."""
    mesh = bmesh.new()
    mesh.from_mesh(obj.data)
    faces = sorted(mesh.faces, key=lambda face: -face.calc_center_median().y)[:20]
    a, b = faces[0].verts[:2]
    loose = [mesh.verts.new(np.array(a.co) + (0, 0.01 * n, 0)) for n in range(1, 5)]
    mesh.edges.new((a, loose[0]))
    mesh.faces.new((a, b, loose[1]))
    mesh.faces.new((a, b, mesh.verts.new((a.co + b.co) / 2)))
    corners = [(0, 0), (2, 0), (2, 2), (1, 0.5), (0, 2)]
    mesh.faces.new([mesh.verts.new(np.array(a.co) + 0.005 * np.array((x, 2, z))) for x, z in corners])
    for face in faces[5:]:
        face.normal_flip()
    mesh.to_mesh(obj.data)


@pytest.mark.parametrize("face", [0, 1], ids=["source", "target"])
def test_debris_leaves_the_clean_part_unaffected(expected, face):
    pair = add_pair()
    add_debris(pair[face])
    api.transfer(*pair)
    count = len(target_head().vertices)
    assert_same_motions({name: offsets[:count] for name, offsets in motions(pair[1]).items()}, expected, 5e-4)


def test_on_a_whole_body_only_the_face_moves(make_head, add_object, add_objects):
    body = make_head(4, body=True, hair=True)
    objects = add_objects(body, "Body")
    api.transfer(add_object(source_head(), "Source"), objects["head"], target_parts=list(objects.values()))
    assert not key_blocks(objects["hair"]) and not key_blocks(objects["clothes"])
    mouth = body.vertices[body.marks["lip_upper"]].mean(axis=0)
    moved = np.any([offsets.any(axis=1) for offsets in motions(objects["head"]).values()], axis=0)
    assert 0 < np.linalg.norm(rest_positions(objects["head"])[moved] - mouth, axis=1).max() < 0.2


def test_linked_duplicates_of_the_head_share_its_keys():
    source, target = add_pair()
    twin = target.copy()
    report = api.transfer(source, target)
    assert twin.data == target.data and list(key_blocks(twin)) == KEYS
    assert any("shares the mesh" in note for note in report.notes)


def test_two_eyeballs_of_one_mesh_get_their_own_keys(add_object):
    source, objects = add_pair_with_parts()
    head = target_head()
    left = add_object(head.only((head.objects == "eyes") & (head.vertices[:, 0] > 0)), "Left")
    right = left.copy()
    right.scale.x = -1
    bpy.context.scene.collection.objects.link(right)
    api.transfer(source, objects["head"], target_parts=[left, right])
    assert motions(left)["eyeLookUpLeft"].any() and "eyeLookUpLeft" not in key_blocks(right)


def swap(obj, *pairs):
    for first, second in pairs:
        marks = read_marks(obj)
        write_mark(obj, first, marks[second])
        write_mark(obj, second, marks[first])


MENDABLE = {
    "left and right": lambda obj: swap(obj, *zip(lids("L"), lids("R"), strict=True)),
    "upper and lower lids": lambda obj: swap(obj, lids("L")),
    "upper and lower lips": lambda obj: swap(obj, LIPS),
    "a gap": lambda obj: write_mark(obj, "lip_upper", np.delete(target_head().marks["lip_upper"], 3)),
    "a stray": lambda obj: write_mark(obj, "lip_upper", [*read_marks(obj)["lip_upper"], back_of_head(obj)]),
}


def back_of_head(obj):
    return rest_positions(obj)[:, 1].argmax()


@pytest.mark.parametrize("fault", MENDABLE)
def test_marks_with_one_reading_are_mended(expected, fault):
    source, target = add_pair()
    MENDABLE[fault](target)
    report = api.transfer(source, target)
    assert_same_motions(motions(target), expected, 2e-4)
    assert report.notes or fault == "a gap"


@pytest.mark.parametrize("face", ["source", "target"])
def test_a_wrong_mark_is_traced_to_its_group_and_vertices(face):
    pair = dict(zip(("source", "target"), add_pair(), strict=True))
    marks = read_marks(pair[face])
    for right, left in zip(lids("R"), lids("L"), strict=True):
        write_mark(pair[face], right, marks[left])
    before = scene_state()
    with pytest.raises(api.SceneMarkError) as caught:
        api.transfer(*pair.values())
    error = caught.value
    assert (error.face, error.object_name) == (face, pair[face].name)
    assert error.group.startswith("expr_lid") and "lid's mark" in str(error)
    assert error.vertices and set(error.vertices) <= {*marks["lid_upper.L"], *marks["lid_lower.L"]}
    assert scene_state() == before


def test_missing_marks_are_detected_stored_and_reported(make_head, add_object):
    source, target = add_object(source_head(), "Source"), add_object(make_head(5), "Target")
    clear_all_marks(source)
    for mark in LIPS:
        clear_mark(target, mark)
    lid = read_marks(target)["lid_upper.L"]
    report = api.transfer(source, target)
    assert len(report.detected["source"]) == 6 and sorted(report.detected["target"]) == sorted(LIPS)
    assert len(read_marks(source)) == len(read_marks(target)) == 6
    assert np.array_equal(read_marks(target)["lid_upper.L"], lid)
    assert api.transfer(source, target).detected == {}


def test_a_protected_region_stays_still(expected):
    source, target = add_pair()
    brow = np.flatnonzero(expected["browInnerUp"].any(axis=1) & (target_head().vertices[:, 0] > 0))
    write_mark(target, "protect", brow)
    api.transfer(source, target)
    assert not motions(target)["browInnerUp"][brow].any() and motions(target)["browInnerUp"].any()


def test_a_new_mark_inherits_no_weights_of_a_group_that_is_gone():
    bpy.ops.mesh.primitive_cube_add()
    cube, edited = bpy.context.object, bmesh.new()
    edited.from_mesh(cube.data)
    weights = edited.verts.layers.deform.verify()
    for vertex in edited.verts:
        vertex[weights][0] = 1
    edited.to_mesh(cube.data)
    write_mark(cube, "lip_upper", [2, 3])
    assert read_marks(cube)["lip_upper"].tolist() == [2, 3]
