"""A character's own blinks: which of them stand in for ARKit's, and one that is left half way."""

import pytest
from array_transfers import middle, rigged

from expression_transfer.pipeline.names.spellings import by_arkit_name, stand_in_spellings

BLINKS = ["eyeBlinkLeft", "eyeBlinkRight"]


@pytest.fixture(scope="module")
def head(make_head):
    return make_head(3, mesh="decimated")


@pytest.fixture(scope="module")
def blinks(head):
    return rigged(head, keys=BLINKS)[0]


def gap(head, offsets=0):
    return middle(head, "lid_upper.L", offsets) - middle(head, "lid_lower.L", offsets)


@pytest.mark.parametrize(
    "name", ["EyeBlinkLeft", "eyeBlink_L", "Eye_Blink_L", "AK_09_EyeBlinkLeft", "face.eyeBlinkLeft", "EyeClosedLeft"]
)
def test_a_spelling_that_players_know_stands_in(name):
    assert stand_in_spellings(BLINKS, [name]) == {"eyeBlinkLeft": name}


@pytest.mark.parametrize("name", ["eye closed.L", "eye_blink.l", "eye blink left", "eyeClosed_L", "eye_blink_left"])
def test_any_other_does_not(name):
    assert not stand_in_spellings(BLINKS, [name])
    assert by_arkit_name([name]) == {"eyeBlinkLeft": name}
    assert by_arkit_name([name, "eyeBlinkLeft"]) == {"eyeBlinkLeft": "eyeBlinkLeft"}


@pytest.mark.parametrize("side", BLINKS)
def test_it_is_an_example_for_the_eye_that_it_shuts(head, blinks, side):
    keys, report = rigged(head, {"eye closed.L": blinks[side]}, keys=BLINKS)
    assert list(keys) == BLINKS and report.own_keys["eye closed.L"].taken_for == side


def test_a_new_blink_on_top_of_a_sleepy_look_ends_shut(head, blinks):
    own = sum(blinks.values())
    keys, report = rigged(head, {"Blink": own}, values={"Blink": 0.4}, keys=BLINKS)
    assert abs(gap(head, 0.4 * own + keys["eyeBlinkLeft"])) < 0.1 * gap(head)
    assert report.own_keys["Blink"].taken_for == "blink"


def test_a_blink_and_an_open_jaw_are_known_by_their_motion_under_any_name(head):
    keys = rigged(head, settings={"style": "CARTOON"})[0]
    own = {"EYE_blk": keys["eyeBlinkLeft"] + keys["eyeBlinkRight"], "MTH_drop": keys["jawOpen"]}
    own |= {"EYE_sq": keys["eyeSquintLeft"], "MTH_tube": keys["mouthFunnel"] + 0.1 * keys["jawOpen"]}
    taken = {name: key.taken_for for name, key in rigged(head, own)[1].own_keys.items()}
    assert taken == {"EYE_blk": "blink", "MTH_drop": "mouthOpen", "EYE_sq": None, "MTH_tube": None}
