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
from expression_transfer.pipeline.built_in import built_in_face
from expression_transfer.pipeline.opening import plan
from expression_transfer.pipeline.typical_mixes import typical_mixes
from expression_transfer.solver import Material, Role, transfer
from expression_transfer.solver.geometry import mesh
from expression_transfer.solver.geometry.curves import resample
from expression_transfer.solver.surgery.mouths.stuck_mouth import StuckMouth
from expression_transfer.solver.surgery.sheets import Sheets
from expression_transfer.solver.surgery.surface import Surface
from tools.heads.head import joined, piece
from tools.heads.parts import grid_quads
from tools.heads.sealing import sealed, true_outlines
from tools.seeing.mascots import mascot

BLUE = np.array([[(0, 0, 255, 255)]], np.uint8)


def with_strip(head, name, columns=15):
    """The sealed face with a blue strip of the object `name` just before its lips, and the strip's vertices."""
    line = resample(head.vertices[head.marks["lip_upper"]], columns)
    size, closed = np.ptp(line[:, 0]), sealed(head)
    points = np.r_[line + size * np.array((0, -0.14, 0.06)), line + size * np.array((0, -0.14, -0.06))]
    strip = piece(points, grid_quads(2, columns, False), name, Role.FOLLOWER, (0, 0, 1))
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


def test_a_strip_in_another_object_may_have_more_triangles_than_the_skin(make_head):
    head = make_head(2)
    assert "lips" in open_face(with_strip(head, "strip", 4000)[0], true_outlines(head)).made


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


UPRIGHT = np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)], float)


def test_a_ball_nose_that_is_half_sunk_is_no_tooth():
    before, outlines = mascot(1001, UPRIGHT)
    face = open_face(before, outlines).face
    lips, eyes = (outlines[name][:, 2] for name in ("mouth", "eye.L"))
    is_nose = (np.abs(face.vertices[:, 0]) < 0.15) & (np.abs(face.vertices[:, 2] - (lips[0] + eyes[0]) / 2) < 0.15)
    assert np.abs(with_keys(face)["jawOpen"][is_nose]).max() < 0.08


def test_stuck_on_layers_that_draw_an_open_mouth_become_one():
    before, outlines = mascot(2005, UPRIGHT)
    opened, outline = open_face(before, outlines), outlines["mouth"]
    face, jaw = opened.face, with_keys(opened.face)["jawOpen"]
    shut, wide = (opened.is_added[front_view(face, outline, offsets, 1)[1]] for offsets in (0, jaw))
    assert "teeth" not in opened.made and not jaw[face.marks["part_upper_teeth"]].any()
    assert wide.sum() > 1.3 * shut.sum() and abs(wide[:50].sum() - wide[50:].sum()) < 0.2 * wide.sum()


def test_the_head_is_found_behind_a_muzzle_when_the_eyes_are_outlined_far_off_it():
    face, outlines = mascot(2003, UPRIGHT)
    lifted = {name: line - (0, (name != "mouth") * np.ptp(line[:, 0]), 0) for name, line in outlines.items()}
    on_skin, off_skin = (Surface.of(Sheets(face), each).under for each in (outlines, lifted))
    assert off_skin == on_skin and on_skin["mouth"] != on_skin["eye.L"]


@pytest.mark.parametrize("seed", [6002, 6042])
def test_the_muzzle_is_cut_and_not_the_sticker_of_a_mouth_on_it(seed):
    face = mascot(seed, UPRIGHT)[0]
    planned = plan(face)
    muzzle = face.vertices[face.triangles[planned.surface.island == planned.surface.under["mouth"]]]
    assert np.ptp(muzzle[..., 0]) > 1.5 * np.ptp(planned.outlines["mouth"][:, 0])


def test_the_teeth_in_a_loose_muzzle_raise_no_spike_on_the_head():
    before, source = mascot(6025, UPRIGHT)[0], built_in_face().face
    opened, island = open_face(before), mesh.components(*mesh.half_edges(before.triangles), len(before.vertices))
    face, on_head = opened.face, np.isin(opened.originals, np.flatnonzero(island == island[0]))
    alone, mixed = (
        transfer(source, face, keys=["jawOpen"], mixes=mixes).keys["jawOpen"].dense(len(on_head))
        for mixes in ((), typical_mixes(source.keys))
    )
    assert np.linalg.norm(mixed - alone, axis=1)[on_head].max() < 0.2 * np.linalg.norm(alone, axis=1).max()


def test_the_head_beside_a_loose_muzzle_stays_whole():
    before, outlines = mascot(2013, UPRIGHT)
    opened = open_face(before, outlines)
    is_gone = ~np.isin(np.arange(len(before.triangles)), opened.parents)
    shown = front_view(before, outlines["mouth"], reach=3)[1]
    assert is_gone[shown[shown >= 0]].mean() < 0.01


def test_the_head_inside_a_loose_muzzle_does_not_wall_off_the_mouth():
    before, outlines = mascot(1004, UPRIGHT)
    face = open_face(before, outlines).face
    triangles = front_view(face, outlines["mouth"], with_keys(face)["jawOpen"], 1)[1]
    assert share_showing(face, triangles, "part_tongue") > 0.01


def test_a_red_nose_close_over_a_small_mouth_does_not_ride_the_jaw():
    before, outlines = mascot(6008, UPRIGHT)
    face, lips = open_face(before, outlines).face, outlines["mouth"]
    drop, above = -with_keys(face)["jawOpen"][:, 2], face.vertices[:, 2] > lips[:, 2].max() + 0.3 * np.ptp(lips[:, 0])
    assert drop[above].max() < 0.2 * drop.max()


@pytest.mark.parametrize("seed", [8003, 8018])
def test_a_split_lip_on_the_underside_of_a_snout_is_cut(seed):
    assert "lips" in open_face(mascot(seed, UPRIGHT)[0]).made


@pytest.mark.parametrize("key", ["browInnerUp", "browDownLeft"])
def test_the_brows_of_a_round_head_slide_over_its_skull(key):
    before, outlines = mascot(8005, UPRIGHT)
    face = open_face(before, outlines).face
    brow, top = with_keys(face, [key])[key], face.vertices[:, 2].max()
    assert abs((face.vertices + brow)[:, 2].max() - top) < 0.02 and np.abs(brow[:, 2]).max() > 0.03
