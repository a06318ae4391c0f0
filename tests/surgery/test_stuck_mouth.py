"""A mouth that is a strip stuck on the skin parts with the lips."""

import json
from dataclasses import replace

import numpy as np
import pytest
from gltf_files import File, y_up
from opening_checks import front_view, is_like, share_showing, with_keys
from scipy.spatial import cKDTree

from expression_transfer.files import transfer_file
from expression_transfer.formats.gltf.store import GltfStore
from expression_transfer.opening import open_face
from expression_transfer.solver import Material, Role
from expression_transfer.solver.geometry.curves import resample
from expression_transfer.solver.surgery.mouths.stuck_mouth import StuckMouth
from expression_transfer.solver.surgery.sheets import Sheets
from expression_transfer.solver.surgery.surface import Surface
from tools.heads.head import joined, piece
from tools.heads.parts import grid_quads
from tools.heads.sealing import sealed, true_outlines
from tools.seeing.mascots import mascot

BLUE = np.array([[(0, 0, 255, 255)]], np.uint8)


def with_strip(head, name):
    """The sealed face with a blue strip of the object `name` just before its lips, and the strip's vertices."""
    line = resample(head.vertices[head.marks["lip_upper"]], 15)
    size, closed = np.ptp(line[:, 0]), sealed(head)
    points = np.r_[line + size * np.array((0, -0.14, 0.06)), line + size * np.array((0, -0.14, -0.06))]
    strip = piece(points, grid_quads(2, 15, False), name, Role.FOLLOWER, (0, 0, 1))
    face, first = joined(replace(closed, texturing=None), strip).face(), len(closed.vertices)
    materials = Material("Skin", np.array([[(200, 150, 130, 255)]], np.uint8)), Material("Strip", BLUE)
    evidence = replace(face.evidence, materials=materials, material_of=1 * (face.triangles[:, 0] >= first))
    object_of = (np.arange(len(face.vertices)) >= first) * (name != "head")
    evidence = replace(evidence, objects=("head", name), object_of=1 * object_of)
    return replace(face, evidence=evidence), np.arange(first, len(face.vertices))


def test_a_strip_looks_the_same_and_then_edges_the_open_mouth(make_head):
    head = make_head(2)
    before, outlines = with_strip(head, "head")[0], true_outlines(head)
    face, lips = open_face(before, outlines).face, outlines["mouth"]
    was, at_rest = (is_like(front_view(one, lips, reach=1)[0], (0, 0, 1)) for one in (before, face))
    assert was.sum() > 200 and (was != at_rest).sum() < 0.15 * was.sum()
    colours, triangles = front_view(face, lips, with_keys(face)["jawOpen"], 1)
    is_blue = is_like(colours[50], (0, 0, 1))
    inside = np.flatnonzero(np.isin(face.triangles[triangles[50], 0], face.marks["part_tongue"]))
    assert share_showing(face, triangles, "part_tongue") > 0.003
    assert is_blue[: inside.min()].any() and is_blue[inside.max() :].any()


def test_a_strip_that_a_key_moves_is_split_between_the_lips_and_keeps_that_key(make_head):
    head = make_head(2)
    (before, strip), outlines = with_strip(head, "head"), true_outlines(head)
    wide = before.vertices * (0.2, 0, 0) * np.isin(np.arange(len(before.vertices)), strip)[:, None]
    face, lips = open_face(replace(before, keys={"wide": wide}), outlines).face, outlines["mouth"]
    pairs = (before, wide), (face, face.keys["wide"])
    was, now = (is_like(front_view(one, lips, key, 1)[0], (0, 0, 1)) for one, key in pairs)
    assert was.sum() > 200 and (was != now).sum() < 0.15 * was.sum()
    colours, triangles = front_view(face, lips, with_keys(face)["jawOpen"], 1)
    is_blue = is_like(colours[50], (0, 0, 1))
    inside = np.flatnonzero(np.isin(face.triangles[triangles[50], 0], face.marks["part_tongue"]))
    assert is_blue[: inside.min()].any() and is_blue[inside.max() :].any()


def test_a_strip_in_another_object_is_kept(make_head):
    head = make_head(2)
    face, strip = with_strip(head, "mouth")
    opened = open_face(face, true_outlines(head))
    assert np.isin(strip, opened.originals).all()
    # It rides the upper lip, so the open jaw neither stretches it nor is hidden behind it.
    face, lips = opened.face, true_outlines(head)["mouth"]
    jaw = with_keys(face)["jawOpen"]
    top, bottom = np.split(jaw[np.isin(opened.originals, strip)], 2)
    assert np.abs(top - bottom).max() < 0.04 * np.ptp(lips[:, 0])
    assert share_showing(face, front_view(face, lips, jaw, 1)[1], "part_tongue") > 0.003


def test_a_proposed_outline_is_lengthened_to_the_ends_of_a_row_of_pebbles(make_head):
    head = make_head(2)
    outlines, line = true_outlines(head), resample(head.vertices[head.marks["lip_upper"]], 7)
    size = np.ptp(line[:, 0])
    square = size * np.array([(x, -0.1, z) for z in (0.05, -0.05) for x in (-0.05, 0.05)])
    pebbles = [piece(place + square, grid_quads(2, 2, False), "head", Role.FOLLOWER, (0, 0, 1)) for place in line]
    face = joined(replace(sealed(head), texturing=None), *pebbles).face()
    surface = Surface.of(Sheets(face), outlines)
    row = StuckMouth(surface, surface.frame.points_in(line[2:5] - (0, 0.1 * size, 0))).to_its_ends()
    assert len(row) == 7 and np.ptp(row[:, 0]) * surface.frame.size == pytest.approx(size, rel=0.05)


def test_a_proposed_outline_that_lies_to_one_side_is_moved_to_the_ends_of_the_strip(make_head):
    head = make_head(2)
    (face, strip), outlines = with_strip(head, "mouth"), true_outlines(head)
    surface = Surface.of(Sheets(face), outlines)
    middle = surface.frame.points_in((face.vertices[strip[:15]] + face.vertices[strip[15:]]) / 2)
    found = StuckMouth(surface, middle[[0, 6, 12]]).to_its_ends()
    assert np.abs(found[:, 0] - middle[[0, 7, 14], 0]).max() < 0.03 * np.ptp(middle[:, 0])


@pytest.mark.parametrize("is_rigged", [False, True])
def test_a_files_own_morph_keeps_the_strip_that_it_moves(tmp_path, make_head, is_rigged):
    head, file = make_head(2), File()
    face, strip = with_strip(head, "head")
    wide = face.vertices * (0.2, 0, 0) * (np.isin(np.arange(len(face.vertices)), strip) == is_rigged)[:, None]
    file.node(name="Head", mesh=file.mesh(y_up(face.vertices), face.triangles, {"wide": y_up(wide)}))
    marks = tmp_path / "m.json"
    marks.write_text(json.dumps({"version": 1, "outlines": {k: v.tolist() for k, v in true_outlines(head).items()}}))
    transfer_file(file.save(tmp_path / "a.glb"), tmp_path / "b.glb", open_face=True, keys="jawOpen", marks=marks)
    positions = GltfStore(tmp_path / "b.glb").instances[0].positions
    assert (cKDTree(positions).query(face.vertices[strip])[0] < 5e-4).all() == is_rigged


def test_a_beak_of_two_loose_halves_is_not_cut_and_its_lower_half_drops(make_head):
    head = make_head(2)
    outlines = true_outlines(head)
    lips, size = outlines["mouth"], np.ptp(outlines["mouth"][:, 0])
    corners = size * np.array([(-0.5, 0.3, 0.01), (0.5, 0.3, 0.01), (0.5, 0.3, 0.4), (-0.5, 0.3, 0.4), (0, -1.5, 0.01)])
    sides = np.array([(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)])
    halves = [piece(lips[1] + corners * (way, 1, way), sides, "head", Role.FOLLOWER, (1, 1, 0)) for way in (1, -1)]
    before = joined(replace(sealed(head), texturing=None), *halves).face()
    on_beak = lips[1] + size * np.array([(-0.4, -0.06, 0), (0, -1.5, 0), (0.4, -0.06, 0)])
    opened = open_face(before, outlines | {"mouth": on_beak})
    upper, lower = np.split(with_keys(opened.face)["jawOpen"][opened.originals >= len(before.vertices) - 10, 2], 2)
    assert "teeth" not in opened.made and opened.is_intact[opened.parents >= len(before.triangles) - 8].all()
    assert upper[-1] - lower[-1] > 0.15 * size


UPRIGHT = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)], float)


def test_a_ball_nose_that_is_half_sunk_is_no_tooth():
    before, outlines = mascot(1001, UPRIGHT)
    face = open_face(before, outlines).face
    lips, eyes = (outlines[name][:, 2] for name in ("mouth", "eye.L"))
    is_nose = (np.abs(face.vertices[:, 0]) < 0.15) & (np.abs(face.vertices[:, 2] - (lips[0] + eyes[0]) / 2) < 0.15)
    assert np.abs(with_keys(face)["jawOpen"][is_nose]).max() < 0.08


def test_the_head_inside_a_loose_muzzle_does_not_wall_off_the_mouth():
    before, outlines = mascot(1004, UPRIGHT)
    face = open_face(before, outlines).face
    triangles = front_view(face, outlines["mouth"], with_keys(face)["jawOpen"], 1)[1]
    assert share_showing(face, triangles, "part_tongue") > 0.01
