"""Animals with a long snout, which are one closed surface. None of these seeds took part in the fit."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from expression_transfer.pipeline.opening import open_face, plan
from expression_transfer.solver.anatomy.head import Cutout, Head
from expression_transfer.solver.anatomy.joined_lips import joined_lips
from expression_transfer.solver.geometry.camera import Camera
from expression_transfer.solver.memo import Memo
from expression_transfer.solver.model.names import LIPS
from expression_transfer.solver.seeing import see_face
from expression_transfer.solver.seeing.drawing import Studio
from expression_transfer.solver.seeing.snout import droop
from tools.heads.beasts import beast
from tools.seeing.mascots import mascot
from tools.seeing.subjects import UPRIGHT

OVER_A_CHEST, THIN_AND_DROOPING, LEVEL = 104, 105, 109


@cache
def animal(seed):
    return beast(seed, UPRIGHT)


@cache
def opened(seed):
    return open_face(*animal(seed)[:2]).face


@pytest.mark.parametrize("seed", [OVER_A_CHEST, LEVEL])
def test_the_neck_is_not_taken_for_open_jaws(seed):
    assert "mouth" in plan(*animal(seed)[:2]).outlines


@pytest.mark.parametrize("seed", [3000, 3001, 3007])
def test_no_bridge_of_skin_is_left_between_lips_that_nearly_touched(seed):
    face = open_face(animal(seed)[0]).face
    skin = Memo().anatomy(face, "target").head.skin
    assert skin.lining.any() and not len(joined_lips(skin))


@pytest.mark.parametrize("seed", [3020, 3039], ids=["in a wide ring of paint", "at the head's silhouette"])
def test_a_painted_eye_is_cut_within_the_skin_that_there_is(seed):
    assert "eyes that blink to a line" in open_face(animal(seed)[0]).made


def test_the_groove_in_a_round_bill_is_a_mouth():
    assert "mouth" in plan(animal(3013)[0]).outlines


def test_a_head_whose_eyes_lie_behind_its_snout_looks_along_it():
    cutout = Cutout.of(opened(LEVEL))
    assert Head.of(cutout, cutout.twins).frame.axes[2] @ animal(LEVEL)[2][2] > np.cos(np.radians(20))


def test_the_new_mouth_stays_inside_a_drooping_snout():
    before, outlines, axes = animal(THIN_AND_DROOPING)
    side = Camera(outlines["mouth"].mean(axis=0), axes, 1.5, 140).orbited(90)
    old, new = (Studio(face).shoot(side).triangles >= 0 for face in (before, opened(THIN_AND_DROOPING)))
    assert (new & ~old).sum() < 0.001 * old.sum()


@pytest.mark.parametrize("seed", [THIN_AND_DROOPING, 112])
def test_the_lips_are_outlined_under_the_nostrils(seed):
    face, outlines, axes = animal(seed)
    miss = (see_face(face).outlines["mouth"][1] - outlines["mouth"][1]) @ axes[:2].T
    assert np.linalg.norm(miss) < 0.15 * np.ptp(outlines["mouth"][:, 0])


def test_a_snout_droops_and_a_flat_face_does_not():
    def measured(face, outlines):
        eyes = np.mean([outlines["eye.L"], outlines["eye.R"]], axis=(0, 1))
        return droop(Studio(face), outlines["mouth"][1], eyes, UPRIGHT)

    face, outlines, axes = animal(THIN_AND_DROOPING)
    true_droop = np.degrees(np.arcsin(-axes[2, 2])) / 0.75
    assert measured(face, outlines) == pytest.approx(true_droop, abs=12)
    assert measured(*mascot(0, UPRIGHT, "doll")) == 0


def test_empty_eyes_count_as_modelled_on_a_sealed_head_that_is_inside_out(make_head):
    head = make_head(3, holes=True, without=("eyes", "lashes", "brows", "teeth", "tongue"))
    face = head.face(marked=False)
    lips = face.vertices[head.marks[LIPS[0]]]
    # An outline on the chin stands for a mouth that is only sculpted.
    chin = lips[np.argsort(lips[:, 0])[[0, len(lips) // 2, -1]]] - (0, 0, np.ptp(lips[:, 0]))
    planned = plan(replace(face, triangles=face.triangles[:, ::-1]), {"mouth": chin})
    assert planned.modelled.keys() == {"eye.L", "eye.R"}
