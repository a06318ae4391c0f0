"""The three built-in faces, where the lids meet, and the strength of each region."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
from array_transfers import middle, parting, problems, rigged

from expression_transfer.pipeline.shaping.styles import style_for
from expression_transfer.solver import Role
from expression_transfer.solver.anatomy.proportions import Proportions
from tools import heads
from tools.heads.modelled.anime import SKULL

HEADS = {
    "REALISTIC": lambda: heads.make_head(3, mesh="decimated"),
    "CARTOON": lambda: heads.cartoon_head(1),
    "ANIME": lambda: heads.anime_head(1),
}


def meeting(head, offsets):
    """How far up the left eye its lids are, as shares of its height."""
    upper, lower = middle(head, "lid_upper.L"), middle(head, "lid_lower.L")
    return [(middle(head, lid, offsets) - lower) / (upper - lower) for lid in ("lid_upper.L", "lid_lower.L")]


@pytest.mark.parametrize("style", HEADS)
def test_each_head_gets_its_style_and_five_emotions_that_differ(style):
    keys, report = rigged(HEADS[style](), platforms=["vrm"])
    assert report.style == style and f"Chose the {style.lower()} style" in report.notes[0]
    for one, other in combinations([keys[name] for name in ("happy", "relaxed", "angry", "sad", "surprised")], 2):
        assert np.linalg.norm(one - other) > 0.45 * max(np.linalg.norm(one), np.linalg.norm(other))


def test_tall_eyes_make_an_anime_face_even_with_a_mouth_as_wide_as_they_are():
    head = heads.anime_head(1, replace(SKULL, mouth_width=21))
    assert np.ptp(head.vertices[head.marks["lip_lower"], 0]) > 0.9 * np.ptp(head.vertices[head.marks["lid_upper.L"], 0])
    assert rigged(head)[1].style == "ANIME"


def test_a_mouth_is_small_beside_the_eyes_area_and_beside_the_face():
    girl = Proportions(eye_height=0.35, eye_width=0.5, mouth_width=0.55, nose=0.2, mouth_arch=0.15)
    monster = Proportions(eye_height=0.7, eye_width=0.75, mouth_width=0.85, nose=0, mouth_arch=0.15)
    ball = Proportions(eye_height=0.35, eye_width=0.2, mouth_width=0.5, nose=0.02, mouth_arch=0)
    assert [style_for(face)[0] for face in (girl, monster, ball)] == ["ANIME", "CARTOON", "ANIME"]


def test_an_anime_face_keeps_its_chin_still_rounds_its_vowels_and_smiles_with_its_eyes():
    head = HEADS["ANIME"]()
    anime, realistic = (rigged(head, platforms=["vrm"], settings={"style": s})[0] for s in ("ANIME", "REALISTIC"))
    lips = head.vertices[head.marks["lip_lower"]]
    width = np.ptp(lips[:, 0])
    chin = head.having(Role.SKIN) & (head.vertices[:, 2] < lips[:, 2].min() - width)
    assert np.linalg.norm(anime["jawOpen"][chin]) < 0.5 * np.linalg.norm(realistic["jawOpen"][chin])
    assert parting(head, anime["oh"]) > 0.4 * np.ptp((lips + anime["oh"][head.marks["lip_lower"]])[:, 0])
    assert meeting(head, anime["blink"]) == pytest.approx([0.28, 0.28], abs=0.08)
    assert meeting(head, anime["happy"]) == pytest.approx([0.8, 0.8], abs=0.1)


@pytest.mark.parametrize("half_width", [8, 14])
def test_an_anime_mouth_opens_far_enough_to_read_and_not_over_the_skin_below(half_width):
    head = heads.anime_head(3, replace(SKULL, mouth_width=half_width))
    opened = rigged(head, settings={"style": "ANIME"})[0]["jawOpen"]
    assert parting(head, opened) > 0.14 * 2 * SKULL.eye_x / 1000
    lip = head.vertices[head.marks["lip_lower"]]
    x, y, z = (head.vertices - lip[len(lip) // 2]).T
    is_outer = head.having(Role.SKIN) & (head.colours[:, 1] > 0.3)
    below = is_outer & (np.abs(x) < 0.001) & (z < -0.004) & (z > -0.02) & (y < 0.01)
    assert (z + opened[:, 2])[below].max() < opened[head.marks["lip_lower"], 2].min()


@pytest.mark.parametrize(("style", "percent"), [("REALISTIC", 50), ("CARTOON", 20), ("ANIME", 55)])
def test_the_lids_meet_where_the_artist_says(style, percent):
    head = HEADS[style]()
    keys = rigged(head, platforms=["vrchat"], settings={"lids_meet": percent})[0]
    for name in ("eyeBlinkLeft", "vrc.blink"):
        assert meeting(head, keys[name]) == pytest.approx([percent / 100] * 2, abs=0.1)


@pytest.mark.parametrize("strength", [0.5, 1.4])
def test_regional_strengths_bury_no_brow_and_leave_the_blink_shut(strength):
    head = HEADS["ANIME"]()
    plain = rigged(head)[0]
    keys = rigged(head, settings=dict.fromkeys(("brow_strength", "eye_strength", "mouth_strength"), strength))[0]
    for name in ("browInnerUp", "eyeWideLeft", "jawOpen", "mouthSmileLeft"):
        assert np.linalg.norm(keys[name]) / np.linalg.norm(plain[name]) == pytest.approx(strength, rel=0.2), name
    assert abs(np.subtract(*meeting(head, keys["eyeBlinkLeft"]))) < 0.05
    assert problems(head, keys).keys() <= problems(head, plain).keys()
