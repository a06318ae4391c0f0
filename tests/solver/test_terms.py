"""Each term removes its own defect, on a face that has it."""

from dataclasses import replace

import numpy as np
import pytest
from face_checks import dense, in_view, lid_gap, lip_shift, norms

from expression_transfer.solver import Role, Settings, Solver, TransferError, transfer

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
    faces, solver, source = (
        [make_head(seed, "anime", "remeshed").face() for seed in (11, 12)],
        Solver(),
        built_in.face(),
    )

    def folds(face, settings):
        keys = solver.transfer(source, face, settings).keys
        return sum(quality.folds for quality in solver.measure(source, face, keys, settings).values())

    rough, smooth = (sum(folds(face, Settings(smoothing=on)) for face in faces) for on in (False, True))
    assert rough > 40
    assert smooth < 0.25 * rough


@pytest.mark.parametrize("wrong", [{"eyelids": "UPPER"}, {"lip_weight": -1}, {"lid_gap": float("nan")}, {"lips": "no"}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(TransferError, match=next(iter(wrong))):
        Settings(**wrong)


def test_deformation_transfer_swings_a_long_nose_farther_than_the_short_one_that_it_copies(built_in):
    tip = built_in.vertices[:, 1].argmin()
    on_nose = np.exp(-((norms(built_in.vertices - built_in.vertices[tip]) / 0.016) ** 4)) * built_in.having(Role.SKIN)
    ahead = (built_in.vertices[tip, 1] + 0.012 - built_in.vertices[:, 1]).clip(0) * on_nose
    source = replace(built_in.face(), keys={"wiggle": np.outer(ahead, (0.3, 0, 0))})
    head = replace(built_in, vertices=built_in.vertices - np.outer(ahead, (0, 2, 0)))
    swing = dense(transfer(source, head.face()), head)["wiggle"][tip, 0] / source.keys["wiggle"][tip, 0]
    assert 1.5 < swing < 3


def test_the_laplacian_takes_a_scans_noise_out_of_a_key(built_in, make_head):
    head, puff = make_head(1, "human", "remeshed"), built_in.keys["cheekPuff"]
    noise = puff * np.random.default_rng(0).normal(0, 0.2, (len(puff), 1))
    source = replace(built_in.face(), keys={"clean": puff, "noisy": puff + noise})
    without, smoothed = (dense(transfer(source, head.face(), Settings(smoothing=on)), head) for on in (False, True))
    assert norms(smoothed["noisy"] - smoothed["clean"]).sum() < 0.8 * norms(without["noisy"] - without["clean"]).sum()


def test_a_closing_lid_loses_a_fold_that_it_has_at_rest(make_head, keys_on):
    plain = make_head(2, "anime", "subdivided")
    lid, (x, _, z) = plain.vertices[plain.marks["lid_upper.L"]], plain.vertices.T
    above = norms(plain.vertices[:, None] - lid).min(axis=1)
    groove = np.exp(-(((above - 0.005) / 0.001) ** 2)) * (z > lid[:, 2].max()) * (np.abs(x - lid[:, 0].mean()) < 0.008)
    groove *= plain.having(Role.SKIN) & (plain.vertices[:, 1] < lid[:, 1].min() + 0.002)
    folded = replace(plain, vertices=plain.vertices + np.outer(groove, (0, 0.001, 0)))
    shut = [head.vertices + keys_on(head, BLINKS[0])[BLINKS[0]] for head in (plain, folded)]
    assert (groove > 0.7).sum() > 5
    assert (shut[1] - shut[0])[groove > 0.7, 1].mean() < 0.0005


def test_the_lip_term_alone_keeps_the_bite(make_head, keys_on):
    head, name = make_head(12, "anime", "remeshed"), "mouthFunnel"

    def shift(**settings):
        return lip_shift(head, keys_on(head, name, **settings)[name])

    exact = shift(lip_weight=100.0, lip_tolerance=0.0)
    assert np.abs(shift(lips=False) - exact).max() > 0.015
    assert np.abs(shift(lip_tolerance=20.0) - exact).max() < 0.008


def test_teeth_that_hold_one_lip_out_part_the_two_by_no_more_than_the_tolerance(built_in, make_head):
    head = make_head(25, "human", "triangles")
    lips = built_in.vertices[built_in.marks["lip_upper"]].mean(axis=0)
    near = np.exp(-((norms(built_in.vertices - lips) / 0.04) ** 4)) * built_in.having(Role.SKIN)
    source = replace(built_in.face(), keys={"back": np.outer(near, (0, 0.018, 0))})
    loose, bounded = (
        lip_shift(
            head, dense(transfer(source, head.face(), Settings(lip_weight=0.01, lip_tolerance=most)), head)["back"]
        )
        for most in (20.0, 0.1)
    )
    assert abs(bounded[1]) < 0.5 * abs(loose[1])
