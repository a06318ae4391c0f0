"""Loose meshes that follow the skin under them, with no marks."""

from dataclasses import replace

import numpy as np
import pytest
from face_checks import norms

from expression_transfer.solver import Motion, Role
from expression_transfer.solver.rig.attachment import attached_motions
from tools.heads import decimated, flat_split, joined, shuffled, subdivided, with_glasses
from tools.heads.accessories import shell_over
from tools.heads.head import piece

KEYS = ["jawOpen", "eyeBlinkLeft", "mouthSmileLeft", "browInnerUp", "mouthFunnel"]


@pytest.fixture(scope="module")
def skin(built_in):
    return replace(built_in, keys={name: built_in.keys[name] for name in KEYS}).only_object("head")


def fitted(skin, loose, name="thing"):
    """Each key's offsets on the loose head's vertices."""
    count = len(skin.vertices)
    face = joined(skin, loose.labelled(name, Role.STILL, (0, 0, 0))).face(marked=False)
    face = replace(face, evidence=replace(face.evidence, objects=("head", name), object_of=on_loose(face, count) * 1))
    keys = {name: Motion.of(offsets) for name, offsets in skin.keys.items()}
    motions = attached_motions(face, ~on_loose(face, count), on_loose(face, count), keys)
    return {name: motion.dense(len(face.vertices))[count:] for name, motion in motions.items()}


def on_loose(face, count):
    return np.arange(len(face.vertices)) >= count


def middle(head, mark):
    return head.marks[mark][len(head.marks[mark]) // 2]


def strip(start, end, width=0.004, steps=6):
    line = np.linspace(start, end, steps)
    vertices = np.concatenate([line - (width / 2, 0, 0), line + (width / 2, 0, 0)])
    quads = np.array([(i, i + 1, i + 1 + steps, i + steps) for i in range(steps - 1)])
    return piece(vertices, quads, "card", Role.STILL, (0, 0, 0))


@pytest.mark.parametrize("change", [subdivided, lambda head: flat_split(shuffled(decimated(head, 1500), 1))])
def test_another_level_of_detail_moves_as_the_head_and_its_lips_part(skin, change):
    other = change(skin)
    keys, wanted = fitted(skin, other), other.keys["jawOpen"]
    for name in KEYS:
        assert np.linalg.norm(keys[name] - other.keys[name]) < 0.12 * np.linalg.norm(other.keys[name]), name
    for lip in ("lip_upper", "lip_lower"):
        assert norms(keys["jawOpen"] - wanted)[other.marks[lip]].max() < 0.15 * norms(wanted).max()


def test_a_beard_stays_on_the_chin_and_the_forehead_s_keys_leave_it_still(skin):
    near = norms(skin.vertices - skin.vertices[middle(skin, "lip_lower")] + (0, 0.005, 0.035)) < 0.015
    beard = shell_over(skin, near, 0.002)
    keys = fitted(skin, beard)
    assert norms(keys["jawOpen"] - beard.keys["jawOpen"]).max() < 0.002 < 0.02 < norms(keys["jawOpen"]).max()
    assert not keys["browInnerUp"].any()


def test_a_moustache_that_hangs_over_the_lower_lip_stays_with_the_upper(skin):
    upper = skin.vertices[middle(skin, "lip_upper")]
    front = skin.vertices[norms(skin.vertices - upper) < 0.015, 1].min()
    card = strip((0, front + 0.001, upper[2] + 0.012), (0, front - 0.003, upper[2] - 0.008))
    drop = norms(skin.keys["jawOpen"]).max()
    assert norms(fitted(skin, card)["jawOpen"]).max() < 0.15 * drop


def test_a_strand_that_hangs_from_the_chin_goes_with_its_root(skin):
    root = norms(skin.keys["jawOpen"]).argmax()
    card = strip(skin.vertices[root], skin.vertices[root] + (0, -0.02, -0.06))
    wanted = skin.keys["jawOpen"][root]
    lag = norms(fitted(skin, card)["jawOpen"] - wanted) / norms(wanted)
    assert lag[0] < 0.05 and lag.max() < 0.33


def test_a_stud_keeps_its_shape_and_its_place_on_the_lip(skin):
    below = skin.vertices[middle(skin, "lip_lower")] - (0, 0.02, 0.012)
    spot = norms(skin.vertices - below).argmin()
    corners = skin.vertices[spot] + 0.003 * np.r_[np.eye(3), -np.eye(3)] - (0, 0.003, 0)
    faces = np.array([(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)])
    for name, offsets in fitted(skin, piece(corners, faces, "", Role.STILL, (0, 0, 0))).items():
        before, after = (norms(points[:, None] - points) for points in (corners, corners + offsets))
        assert np.abs(after - before).max() < 1e-5
        assert norms(offsets[1] - skin.keys[name][spot]) < 0.001


def test_glasses_neither_bend_nor_ride_a_blink(built_in, skin):
    glasses = with_glasses(built_in).only_object("glasses")
    for name, offsets in fitted(skin, replace(glasses, keys={}), "Glasses").items():
        moved = glasses.vertices + offsets
        assert np.abs(norms(moved - moved[0]) - norms(glasses.vertices - glasses.vertices[0])).max() < 1e-4
        assert norms(offsets).max() < 0.002, name


def test_what_lies_apart_stays_still(skin):
    chin = skin.vertices[norms(skin.keys["jawOpen"]).argmax()]
    assert not fitted(skin, strip(chin - (0, 0.12, 0), chin - (0, 0.15, 0)))["jawOpen"].any()
