"""Each term removes its own defect, on a face that has it."""

import numpy as np
import pytest
from face_checks import in_view, lid_gap, lip_shift

from expression_transfer.solver import Role, Settings, Solver, TransferError

BLINKS = ("eyeBlinkLeft", "eyeBlinkRight")


@pytest.mark.parametrize(("eyelids", "shut"), [("BOTH", "LR"), ("LEFT", "L"), ("RIGHT", "R"), ("NONE", "")])
def test_the_eyelid_term_shuts_the_chosen_eyes(make_head, keys_on, eyelids, shut):
    head = make_head(2, "anime", "triangles")
    blink = sum(keys_on(head, *BLINKS, eyelids=eyelids, lips=False, smoothing=False).values())
    for side in "LR":
        showing = in_view(head, blink, [Role.EYEBALL], f"lid_upper.{side}").sum()
        assert showing < 5 if side in shut else showing > 30


def test_the_lid_gap_is_kept(make_head, keys_on):
    head = make_head(2, "anime", "triangles")
    assert lid_gap(head, keys_on(head, BLINKS[0], lid_gap=8.0)[BLINKS[0]]) == pytest.approx(0.065, abs=0.02)


def test_a_weight_of_zero_is_off_and_a_small_one_is_between(make_head, keys_on):
    head = make_head(2, "anime", "triangles")
    off, zero, weak, full = (
        lid_gap(head, keys_on(head, BLINKS[0], **settings)[BLINKS[0]])
        for settings in ({"eyelids": "NONE"}, {"eyelid_weight": 0.0}, {"eyelid_weight": 1e-3}, {})
    )
    assert zero == pytest.approx(off, abs=0.01)
    assert off > weak > full


def test_the_lip_term_keeps_the_bite(built_in, make_head):
    head, solver, source = make_head(10, "muzzle", "remeshed"), Solver(), built_in.face()

    def worst(settings):
        keys = solver.transfer(source, head.face(), settings, ["jawOpen", "mouthFunnel", "mouthSmileLeft"]).keys
        return max(quality.lip_error for quality in solver.measure(source, head.face(), keys, settings).values())

    alone = {"eyelids": "NONE", "smoothing": False}
    assert worst(Settings(lip_tolerance=0.1, **alone)) < 0.5 < worst(Settings(lips=False, **alone))


def test_the_lip_term_seals_an_open_jaw_with_a_closed_mouth(built_in, make_head, keys_on):
    head = make_head(10, "muzzle", "remeshed")
    wanted = lip_shift(built_in, built_in.keys["jawOpen"] + built_in.keys["mouthClose"])
    found = lip_shift(head, sum(keys_on(head, "jawOpen", "mouthClose").values()))
    assert np.abs(found - wanted).max() < 0.03


def test_smoothing_opens_folds(built_in, make_head):
    head, solver, source = make_head(11, "anime", "remeshed"), Solver(), built_in.face()

    def folds(settings):
        keys = solver.transfer(source, head.face(), settings).keys
        return sum(quality.folds for quality in solver.measure(source, head.face(), keys, settings).values())

    rough = folds(Settings(smoothing=False))
    assert rough > 20
    assert folds(Settings()) < 0.1 * rough


@pytest.mark.parametrize("wrong", [{"eyelids": "UPPER"}, {"lip_weight": -1}, {"lid_gap": float("nan")}, {"lips": "no"}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(TransferError, match=next(iter(wrong))):
        Settings(**wrong)
