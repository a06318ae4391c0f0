"""A face with no mouth gets its eyes and brows, and nothing is cut below them."""

from dataclasses import replace

import numpy as np
import pytest

from expression_transfer.opening import open_face
from expression_transfer.solver import Solver
from expression_transfer.solver.model.errors import NothingSealed
from expression_transfer.solver.surgery.mouths.blank_mouth import is_blank
from expression_transfer.solver.surgery.paint import Paint
from expression_transfer.solver.surgery.sheets import Sheets
from expression_transfer.solver.surgery.surface import Surface
from tools.heads.sealing import sealed, true_outlines
from tools.seeing import mascots


@pytest.fixture
def mouthless():
    return mascots.mascot(2030, np.eye(3), has_mouth=False)


def seems_blank(face, outlines):
    surface, paint = Surface.of(Sheets(face), outlines), Paint(face.evidence, np.arange(len(face.triangles)))
    return is_blank(face, surface, paint, outlines["mouth"])


def test_paint_a_crease_or_a_piece_is_a_mouth(make_head):
    head = make_head(2)
    assert not seems_blank(sealed(head).face(), true_outlines(head))
    assert not seems_blank(replace(sealed(head), texturing=None).face(), true_outlines(head))
    assert not seems_blank(*mascots.mascot(1011, np.eye(3)))


def test_a_face_with_no_mouth_gets_its_eyes_and_brows(mouthless, built_in):
    opened, solver, source = open_face(mouthless[0]), Solver(), built_in.face()
    face, names = opened.face, ["eyeBlinkLeft", "browInnerUp", "jawOpen", "mouthSmileLeft", "tongueOut"]
    assert "mouth" not in opened.outlines and not {"part_tongue", "part_upper_teeth"} & face.marks.keys()
    result = solver.transfer(source, face, keys=names)
    assert set(result.keys) == set(names[:2]) and set(result.skipped) == set(names[2:])
    assert any("no mouth" in warning for warning in result.warnings)
    for key in result.keys.values():
        travel = np.abs(key.dense(len(face.vertices)))
        assert travel.max() > 0.02 > 10 * travel[face.marks["lip_upper"]].max()
    assert solver.measure(source, face, result.keys).keys() == result.keys.keys()
    with pytest.raises(NothingSealed):
        open_face(face)


def test_a_face_whose_only_opening_is_the_likeliest_for_every_feature_gets_its_eye():
    made = open_face(mascots.mascot(1019, np.eye(3), has_mouth=False)[0]).made
    assert "eyes that blink to a line" in made and "a mouth" not in made


@pytest.mark.parametrize("seed", [2000, 2005, 2015, 2020])
def test_the_edge_of_a_nose_or_a_muzzle_is_no_mouth(seed):
    with_mouth, without = (mascots.mascot(seed, np.eye(3), has_mouth=has_mouth)[0] for has_mouth in (True, False))
    assert "a mouth" in open_face(with_mouth).made
    assert "a mouth" not in open_face(without).made


def test_an_outline_gives_it_a_mouth_after_all(mouthless):
    assert "a mouth" in open_face(*mouthless).made
