"""Add Life's timing."""

import numpy as np
import pytest

from expression_transfer.pipeline.performances.life import life, with_life
from expression_transfer.pipeline.performances.takes import Take
from expression_transfer.solver import TransferError


def starts(is_on):
    return np.flatnonzero(np.diff(is_on.astype(int)) > 0)


@pytest.mark.parametrize("rate", [12, 24, 60])
def test_blinks_come_unevenly_at_a_human_rate_and_all_shut_at_any_frame_rate(rate):
    weights = life(600, 1).at_rate(rate).weights
    blink = weights["eyeBlinkLeft"]
    pauses = np.diff(starts(blink == 1)) / rate
    assert 12 < len(pauses) / 10 < 22 and pauses.std() > 0.4 * pauses.mean()
    assert len(starts(blink == 1)) == len(starts(blink > 0.5)) and (blink == weights["eyeBlinkRight"]).all()
    assert (np.diff(blink) > 0).sum() < (np.diff(blink) < 0).sum(), "lids fall faster than they rise"


def test_the_eyes_dart_together_between_fixations_and_the_brows_move_a_little():
    weights = life(600, 2).weights
    left = weights["eyeLookOutLeft"] - weights["eyeLookInLeft"]
    np.testing.assert_allclose(left, weights["eyeLookInRight"] - weights["eyeLookOutRight"])
    is_moving = np.abs(np.diff(left)) > 1e-9
    assert is_moving.mean() < 0.05 and 20 < len(starts(is_moving)) / 10 < 60 and np.abs(left).max() < 0.6
    assert 0.1 < max(values.max() for name, values in weights.items() if name.startswith("brow")) < 0.35


@pytest.mark.parametrize("seconds", [1, 2.5, 9])
def test_life_starts_and_ends_at_rest(seconds):
    for seed in range(30):
        take = life(seconds, seed)
        assert take.seconds == seconds and max([*take.at(0).values(), *take.at(seconds).values()]) < 1e-3


def test_a_seed_decides_the_performance():
    assert life(20, 5).at(7) == life(20, 5).at(7)
    assert not np.array_equal(life(20, 5).weights["eyeBlinkLeft"], life(20, 6).weights["eyeBlinkLeft"])
    with pytest.raises(TransferError, match="from 1 second"):
        life(-3)


def test_life_is_added_to_a_take():
    take = with_life(Take("Line", np.array([0, 20.0]), {"jawOpen": np.array([0, 1.0])}))
    assert take.name == "Line" and take.at(10)["jawOpen"] == 0.5 and take.weights["eyeBlinkLeft"].max() == 1
