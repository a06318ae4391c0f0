"""A beak that is stuck on the head opens, whether it is two halves or one piece."""

from dataclasses import replace

import numpy as np
import pytest
from opening_checks import front_view, is_like, with_keys

from expression_transfer.opening import open_face
from expression_transfer.pipeline.opening import plan
from expression_transfer.solver import Role
from expression_transfer.solver.surgery.pieces import LINING
from tools.heads.head import joined, piece
from tools.heads.sealing import sealed, true_outlines
from tools.seeing.mascots import mascot
from tools.seeing.subjects import UPRIGHT


@pytest.mark.parametrize("droop", [0, 0.3])
def test_a_beak_of_two_loose_halves_is_not_cut_and_its_lower_half_turns(make_head, droop):
    head = make_head(2)
    outlines = true_outlines(head)
    lips, size = outlines["mouth"], np.ptp(outlines["mouth"][:, 0])
    corners = size * np.array([(-0.5, 0.3, 0.01), (0.5, 0.3, 0.01), (0.5, 0.3, 0.4), (-0.5, 0.3, 0.4), (0, -1.5, 0.01)])
    sides = np.array([(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)])
    middles = lips[1] - size * np.outer(np.arange(5) == 4, (0, 0, droop))
    halves = [piece(middles + corners * (way, 1, way), sides, "head", Role.FOLLOWER, (1, 1, 0)) for way in (1, -1)]
    before = joined(replace(sealed(head), texturing=None), *halves).face()
    on_beak = lips[1] + size * np.array([(-0.4, -0.06, 0), (0, -1.5, -droop), (0.4, -0.06, 0)])
    opened = open_face(before, outlines | {"mouth": on_beak})
    drops = -with_keys(opened.face)["jawOpen"][opened.originals >= len(before.vertices) - 10, 2]
    upper, lower = np.split(drops, 2)
    assert "teeth" not in opened.made and opened.is_intact[opened.parents >= len(before.triangles) - 8].all()
    assert lower[-1] - upper[-1] > 0.15 * size and lower[-1] > 2 * lower[:-1].max()


def with_pyramid(head, droop):
    """A sealed face with a beak of one piece, its outlines, and the beak's tip."""
    outlines = true_outlines(head)
    lips, size = outlines["mouth"], np.ptp(outlines["mouth"][:, 0])
    root = [(-0.5, 0.3, -0.3), (0.5, 0.3, -0.3), (0.5, 0.3, 0.3), (-0.5, 0.3, 0.3)]
    corners, sides = lips[1] + size * np.array([*root, (0, -1.5, -droop)]), [(i, (i + 1) % 4, 4) for i in range(4)]
    face = joined(
        replace(sealed(head), texturing=None), piece(corners, np.array(sides), "head", Role.FOLLOWER, (1, 1, 0))
    )
    on_beak = lips[1] + size * np.array([(-0.4, -0.06, 0), (0, -1.5, -droop), (0.4, -0.06, 0)])
    return face.face(), outlines | {"mouth": on_beak}, corners[-1]


@pytest.mark.parametrize("droop", [0, 0.3])
def test_a_beak_of_one_piece_is_split_and_opens_on_a_dark_inside(make_head, droop):
    before, outlines, tip = with_pyramid(make_head(2), droop)
    opened, size = open_face(before, outlines), np.ptp(outlines["mouth"][:, 0])
    face, jaw = opened.face, with_keys(opened.face)["jawOpen"]
    at_tip = np.linalg.norm(face.vertices - tip, axis=1) < 0.02 * size
    is_upper = face.vertices[at_tip, 2] > tip[2]
    assert np.abs(jaw[at_tip][is_upper]).max() < 0.1 * size < -jaw[at_tip][~is_upper, 2].max() / 3
    shut, wide = (opened.materials[front_view(face, outlines["mouth"], offsets)[1]] == LINING for offsets in (0, jaw))
    assert "teeth" not in opened.made and shut.mean() < 0.01 and wide.mean() > 0.05
    assert is_like(*(front_view(each, outlines["mouth"])[0] for each in (before, face)), 0.1).mean() > 0.98


def test_a_split_beak_keeps_the_artists_key_and_its_inside_follows(make_head):
    before, outlines, tip = with_pyramid(make_head(2), 0)
    longer = np.zeros_like(before.vertices)
    longer[-1, 1] = -0.01
    face = open_face(replace(before, keys={"longer": longer}), outlines).face
    at_tip = np.linalg.norm(face.vertices - tip, axis=1) < 0.001
    assert at_tip.sum() == 4 and np.allclose(face.keys["longer"][at_tip], longer[-1])


def test_a_split_beak_keeps_its_flat_shading(make_head):
    before, outlines, _ = with_pyramid(make_head(2), 0)
    opened = open_face(before, outlines)
    normals = np.zeros((len(before.triangles), 3, 3)) + (0, 0, 1)
    on_beak = opened.parents >= len(before.triangles) - 4
    assert on_beak.sum() > 4 and np.allclose(opened.corner_normals(normals)[on_beak], (0, 0, 1))


def test_a_beak_in_another_object_is_not_split(make_head):
    before, outlines, _ = with_pyramid(make_head(2), 0)
    object_of = 1 * (np.arange(len(before.vertices)) >= len(before.vertices) - 5)
    apart = replace(before, evidence=replace(before.evidence, objects=("head", "beak"), object_of=object_of))
    assert plan(before, outlines).beak and not plan(apart, outlines).beak


@pytest.mark.parametrize("seed", [3000, 3003, 3006], ids=["a cone", "a cone over a wattle", "two short halves"])
def test_a_birds_head_is_slit_between_the_halves_of_its_beak(seed):
    before, outlines = mascot(seed, UPRIGHT, "bird")
    face, line = open_face(before).face, outlines["mouth"]
    assert np.abs(face.vertices[face.marks["lip_upper"], 2] - line[1, 2]).max() < 0.1 * np.ptp(line[:, 0])


@pytest.mark.parametrize("seed", [2021, 3001], ids=["under a ball nose", "with a layer of teeth"])
def test_a_mouth_that_is_drawn_on_a_loose_muzzle_is_no_beak(seed):
    assert plan(*mascot(seed, UPRIGHT)).beak is None
