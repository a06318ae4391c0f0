"""A character's own keys shape the new ones."""

from dataclasses import replace

import numpy as np
import pytest
from array_transfers import mix, parting, problems, rigged
from scipy.spatial import cKDTree

from expression_transfer.pipeline.built_in import built_in_face
from expression_transfer.pipeline.names.meanings import VOWELS, usual_mixes
from expression_transfer.pipeline.names.platforms import platform_sets
from expression_transfer.solver import Role, TransferError
from expression_transfer.solver.examples.sharing import distributed
from expression_transfer.solver.geometry.vectors import smoothstep
from tools.heads.head import joined, piece
from tools.heads.modelled.anime import anime_head
from tools.heads.parts import grid_quads

EMOTIONS = ("happy", "angry", "sad", "surprised")


@pytest.fixture(scope="module")
def head(make_head):
    return make_head(3, mesh="decimated")


@pytest.fixture(scope="module")
def artist(head):
    """A rig that acts unlike the default one."""
    return rigged(head, settings={"style": "CARTOON", "mouth_strength": 0.7, "lids_meet": 45})[0]


@pytest.fixture(scope="module")
def plain(head):
    return rigged(head, platforms=["vrchat"])[0]


def own_keys(artist, meanings, seed=0):
    """Each mixed up to a quarter off the usual way."""
    random, own = np.random.default_rng(seed), {}
    for meaning in meanings:
        factors = {name.removesuffix("Left").removesuffix("Right"): 0 for name in usual_mixes()[meaning]}
        factors = {stem: 1 if meaning == "blink" else random.uniform(0.75, 1.25) for stem in factors}
        usual = usual_mixes()[meaning].items()
        own[meaning] = mix(artist, {k: w * factors[k.removesuffix("Left").removesuffix("Right")] for k, w in usual})
    return own


def test_a_difference_goes_to_the_key_that_moves_there():
    residuals, variances = np.ones((2, 3, 1), np.float32), np.array([[1.0, 0.0], [0.0, 1.0]])
    changes = distributed(residuals, np.array([[1.0, 0.5]]), variances, np.zeros((1, 2)))[:, 0]
    assert changes == pytest.approx(np.array([[1 / 1.09, 0], [0, 0.5 / 0.28]]), abs=1e-4)


def test_the_halves_of_its_blink_add_up_to_it_and_platforms_reuse_it(head, artist):
    own = own_keys(artist, ["blink", "aa"])
    keys, report = rigged(head, {"まばたき": own["blink"], "Fcl_MTH_A": own["aa"]}, platforms=["vrchat"])
    assert np.allclose(keys["eyeBlinkLeft"] + keys["eyeBlinkRight"], own["blink"], atol=1e-6)
    assert not keys["eyeBlinkLeft"][head.marks["lid_upper.R"]].any()
    assert np.allclose(keys["vrc.blink"], own["blink"], atol=1e-6)
    assert np.allclose(keys["vrc.v_aa"], own["aa"], atol=1e-6)
    assert {name: key.taken_for for name, key in report.own_keys.items()} == {"まばたき": "blink", "Fcl_MTH_A": "aa"}
    assert report.shaped_by["eyeBlinkLeft"] == ["まばたき"] and report.shaped_by["jawOpen"] == ["Fcl_MTH_A"]


@pytest.mark.parametrize("seed", [0, 1])
def test_ten_keys_bring_the_rig_near_the_artists_and_it_still_holds_in_mixes(head, artist, plain, seed):
    keys = rigged(head, own_keys(artist, ["blink", *VOWELS, *EMOTIONS], seed))[0]
    before, after = (np.linalg.norm([rig[name] - artist[name] for name in artist]) for rig in (plain, keys))
    assert after < 0.65 * before
    assert abs(parting(head, keys["jawOpen"] + keys["mouthClose"])) < 0.05 * parting(head, keys["jawOpen"])
    assert problems(head, keys).keys() <= problems(head, artist).keys()


def test_vowels_that_drop_the_teeth_behind_a_still_chin_do_not_push_them_through_it():
    head = anime_head(1)
    plain, lips = rigged(head)[0], head.vertices[np.r_[head.marks["lip_upper"], head.marks["lip_lower"]]]
    near_lips = smoothstep(0.5, 0.02, cKDTree(lips).query(head.vertices)[0] / np.ptp(lips[:, 0]))
    gains = np.where(head.having(Role.LOWER_TEETH) | head.having(Role.TONGUE), 2.3, near_lips)[:, None]
    own = {vowel: gains * mix(plain, usual_mixes()[vowel]) for vowel in VOWELS}
    assert not problems(head, {"jawOpen": own["aa"]})
    assert not problems(head, rigged(head, own)[0])


def test_vowels_that_only_stretch_a_stuck_on_mouth_leave_the_jaw_as_it_was(head):
    lip = head.vertices[head.marks["lip_lower"]]
    points = np.r_[lip + (0, -0.003, -0.001), lip + (0, -0.003, -0.012)]
    drawn = joined(head, piece(points, grid_quads(2, len(lip), False), "head", Role.FOLLOWER, (0, 0, 0)))
    before, on_piece = rigged(drawn)[0], np.arange(len(drawn.vertices))[:, None] >= len(head.vertices)
    keys = rigged(drawn, {vowel: on_piece * mix(before, usual_mixes()[vowel]) for vowel in VOWELS})[0]
    assert parting(drawn, keys["jawOpen"]) == pytest.approx(parting(drawn, before["jawOpen"]), rel=0.05)


def test_emotions_without_a_squint_leave_the_squint_in_the_rig(head, plain):
    keys = rigged(head, own_keys(plain | {name: 0 * key for name, key in plain.items() if "Squint" in name}, EMOTIONS))[
        0
    ]
    assert np.linalg.norm(keys["eyeSquintLeft"]) > 0.5 * np.linalg.norm(plain["eyeSquintLeft"])


def test_smiling_eyes_are_no_example_of_a_blink(head, plain):
    arched = rigged(head, settings={"lids_meet": 70})[0]
    keys, report = rigged(head, {"Fcl_EYE_Joy": arched["eyeBlinkLeft"] + arched["eyeBlinkRight"]})
    assert report.own_keys["Fcl_EYE_Joy"].taken_for == "smilingEyes"
    assert np.abs(keys["eyeBlinkLeft"] - plain["eyeBlinkLeft"]).max() < 0.1 * np.abs(plain["eyeBlinkLeft"]).max()


def test_a_key_does_not_depend_on_which_others_are_asked_for(head, artist):
    own = own_keys(artist, VOWELS)
    alone = rigged(head, own, keys=["mouthClose"])[0]
    assert list(alone) == ["mouthClose"] and np.array_equal(alone["mouthClose"], rigged(head, own)[0]["mouthClose"])


def test_keys_that_do_not_do_what_they_are_called_shape_nothing(head, artist):
    low = head.vertices[:, 2:] < np.percentile(head.vertices[:, 2], 3)
    own = {
        "blink": artist["eyeSquintLeft"] + artist["eyeSquintRight"],
        "aa": artist["mouthClose"],
        "oh": 0 * head.vertices,
        "happy": low * np.array([0, 0.02, 0]),
        "Nose_Big": artist["noseSneerLeft"],
    }
    keys, report = rigged(head, own)
    assert not any(key.taken_for for key in report.own_keys.values()) and not report.shaped_by
    assert report.own_keys["blink"].note == "it does not bring the lids together"
    plain = rigged(head, own, settings={"match_own_keys": False})[0]
    assert all(np.array_equal(keys[name], plain[name]) for name in keys)


def test_the_artist_names_a_key_or_leaves_it_out(head, artist, plain):
    own = {"Zzz": artist["eyeBlinkLeft"], "aa": 0.6 * artist["jawOpen"]}
    keys, report = rigged(head, own, own_keys={"Zzz": "blinkRight", "aa": "none"})
    assert report.own_keys["Zzz"].taken_for == "blinkLeft", "the side that it really shuts"
    assert np.allclose(keys["eyeBlinkLeft"], own["Zzz"], atol=1e-6)
    assert np.array_equal(keys["jawOpen"], plain["jawOpen"])
    assert not rigged(head, own, settings={"match_own_keys": False})[1].shaped_by
    half = rigged(head, {"Half": own["Zzz"] / 2}, own_keys={"Half": "blinkLeft"})
    assert (
        np.allclose(half[0]["eyeBlinkLeft"], own["Zzz"] / 2, atol=1e-6) and "although" in half[1].own_keys["Half"].note
    )
    with pytest.raises(TransferError, match="Zzz cannot be taken for 'yawn'"):
        rigged(head, own, own_keys={"Zzz": "yawn"})


def test_keys_that_lost_their_names_are_known_by_their_motion(head, artist):
    own = own_keys(artist, ["angry", "ou", "blink", "aa", "ih"])
    report = rigged(head, {f"target_{number}": key for number, key in enumerate(own.values())})[1]
    assert [key.taken_for for key in report.own_keys.values()] == [None, "ou", "blink", "aa", "ih"]


def test_the_vowels_follow_a_weaker_jaw(head, plain):
    keys = rigged(head, platforms=["vrchat"], strengths={"jawOpen": 0.5, "vrc.v_oh": 1})[0]
    lost = parting(head, plain["vrc.v_aa"] - 0.3 * plain["jawOpen"])
    assert parting(head, keys["vrc.v_aa"]) == pytest.approx(lost, rel=0.1)
    assert np.array_equal(keys["vrc.v_oh"], plain["vrc.v_oh"])


def test_a_source_with_only_a_blink_and_vowels_gives_visemes_and_winks(head, plain):
    face = built_in_face().face
    names = {"Blink": "blink", "A": "aa", "I": "ih", "U": "ou", "E": "ee", "O": "oh"}
    face = replace(face, keys={name: mix(face.keys, usual_mixes()[meaning]) for name, meaning in names.items()})
    keys, report = rigged(head, source=replace(built_in_face(), face=face, style=None), platforms=["oculus", "vrm"])
    assert platform_sets()["oculus"].keys.keys() <= keys.keys() and "happy" in report.skipped
    assert 0 < parting(head, keys["viseme_SS"]) < parting(head, keys["viseme_aa"]) / 2
    assert np.abs(keys["blinkLeft"] - plain["eyeBlinkLeft"]).max() < 0.25 * np.abs(plain["eyeBlinkLeft"]).max()
