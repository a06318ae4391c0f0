from dataclasses import replace

import numpy as np
import pytest
from face_checks import dense, in_view, lid_gap, norms, strain, width

from expression_transfer.solver import Role, transfer

EYE = [Role.EYEBALL]
LID = "lid_upper.L"


@pytest.mark.parametrize(
    ("seed", "shape", "mesh"),
    [
        (1, "human", "remeshed"),
        (2, "anime", "triangles"),
        (3, "huge_eyes", "decimated"),
        (4, "bulging_eyes", "quads"),
        (5, "narrow_eyes", "subdivided"),
        (6, "flat_eyes", "remeshed"),
        (7, "side_eyes", "quads"),
        (8, "one_eye", "quads"),
    ],
)
def test_a_blink_hides_the_eye_and_leaves_the_eyeball_alone(make_head, keys_on, seed, shape, mesh):
    head = make_head(seed, shape, mesh)
    blink = keys_on(head, "eyeBlinkLeft")["eyeBlinkLeft"]
    ahead = 1.0 if shape == "side_eyes" else 0.0
    is_open = in_view(head, 0, EYE, LID, ahead).sum()
    assert is_open > 100
    assert max(in_view(head, blink, EYE, LID, ahead + yaw).sum() for yaw in (-0.3, 0, 0.4)) <= 0.01 * is_open
    assert lid_gap(head, blink) < 0.02
    assert not blink[head.having(Role.EYEBALL)].any()


def test_half_a_blink_shows_no_eye_that_the_open_lids_hid_or_have_passed(make_head, keys_on):
    head = make_head(4, "bulging_eyes", "quads")
    blink = keys_on(head, "eyeBlinkLeft")["eyeBlinkLeft"]
    edge = (head.vertices + blink / 2)[head.marks[LID]] - head.vertices[head.marks[LID]].mean(axis=0)
    columns, rows = np.nonzero(in_view(head, blink / 2, EYE, LID))
    edge = edge[np.argsort(edge[:, 0])] / width(head, LID) * 55 + 50
    assert len(rows) > 100
    assert (rows > np.interp(columns, edge[:, 0], edge[:, 2]) + 1.5).sum() == 0


@pytest.mark.parametrize("strength", [0.9, 1.4])
def test_a_source_that_nearly_shuts_or_overshoots_shuts_the_target_exactly(built_in, make_head, strength):
    head = make_head(1, "human", "remeshed")
    source = replace(built_in.face(), keys={"any name": strength * built_in.keys["eyeBlinkLeft"]})
    assert lid_gap(built_in, source.keys["any name"]) > 0.015
    assert lid_gap(head, dense(transfer(source, head.face()), head)["any name"]) < 0.012


def test_a_squint_stays_a_squint_and_scales_to_the_eye(built_in, make_head, keys_on):
    head = make_head(3, "huge_eyes", "decimated")
    ours = lid_gap(head, keys_on(head, "eyeSquintLeft")["eyeSquintLeft"]) / lid_gap(head, 0)
    assert ours == pytest.approx(lid_gap(built_in, built_in.keys["eyeSquintLeft"]) / lid_gap(built_in, 0), abs=0.1)


def test_lids_that_are_shut_at_rest_stay_shut(make_head, keys_on):
    head = make_head(9, "shut_eyes")
    blink = keys_on(head, "eyeBlinkLeft")["eyeBlinkLeft"]
    assert lid_gap(head, blink) < 0.02
    assert norms(blink[head.marks[LID]]).max() < 0.15 * width(head, LID)


def test_eyes_that_are_sculpted_shut_are_reported(built_in, make_head):
    for shape, is_shut in (("shut_eyes", True), ("narrow_eyes", False)):
        warnings = transfer(built_in.face(), make_head(9, shape).face(), keys=["eyeBlinkLeft"]).warnings
        assert any("eyes are sculpted shut" in warning for warning in warnings) == is_shut


def test_one_eye_follows_its_own_side_only(make_head, keys_on):
    keys = keys_on(make_head(8, "one_eye", "quads"))
    eye_keys = [name for name in keys if name.startswith("eye")]
    assert [name for name in eye_keys if keys[name].any()] == [name for name in eye_keys if name.endswith("Left")]


def test_a_round_eyeball_turns_rigidly_about_its_centre(make_head, keys_on):
    head = make_head(3, "huge_eyes", "decimated")
    gaze = keys_on(head, "eyeLookOutLeft")["eyeLookOutLeft"]
    ball = head.having(Role.EYEBALL) & (head.vertices[:, 0] > 0)
    before, after = head.vertices[ball], (head.vertices + gaze)[ball]
    radius = np.ptp(before[:, 0]) / 2
    assert gaze[ball][before[:, 1].argmin(), 0] > 0.2 * radius
    assert norms(after.min(axis=0) + after.max(axis=0) - before.min(axis=0) - before.max(axis=0)) < 0.12 * radius
    assert strain(head, gaze, Role.EYEBALL) < 1e-3


def test_a_pupil_key_reshapes_the_eyeball_and_a_dent_from_the_lids_does_not(built_in, make_head):
    head, ball = make_head(3, "huge_eyes", "decimated"), built_in.having(Role.EYEBALL) & (built_in.vertices[:, 0] > 0)
    from_pupil = built_in.vertices - built_in.vertices[ball][built_in.vertices[ball, 1].argmin()]
    dilate = from_pupil * (0.5, 0, 0.5) * (ball * np.exp(-((norms(from_pupil) / 0.004) ** 2)))[:, None]
    source = replace(built_in.face(), keys={"dilate": dilate, "blink": dilate + built_in.keys["eyeBlinkLeft"]})
    keys = dense(transfer(source, head.face()), head)
    assert strain(head, keys["dilate"], Role.EYEBALL) > 0.1
    assert not keys["blink"][head.having(Role.EYEBALL)].any()


def test_lashes_keep_their_roots_on_the_lid(make_head, keys_on):
    head = make_head(2, "anime", "triangles")
    blink = keys_on(head, "eyeBlinkLeft")["eyeBlinkLeft"]
    lashes, lid = np.flatnonzero(head.objects == "lashes"), head.marks[LID][4:-4]
    roots = lashes[norms(head.vertices[lid, None] - head.vertices[lashes]).argmin(axis=1)]
    assert (norms(blink[roots] - blink[lid]) < 0.2 * norms(blink[lid])).all()
