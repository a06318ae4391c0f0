"""A take on its way to keyframes: resampled, limited and thinned."""

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from scipy.ndimage import gaussian_filter1d

from expression_transfer.pipeline.performances.takes import Take
from expression_transfer.pipeline.performances.thinning import thinned
from expression_transfer.solver import TransferError


def played(keyframes, frames):
    return CubicHermiteSpline(*keyframes.T)(frames)


@pytest.mark.parametrize("tolerance", [0.002, 0.01, 0.05])
@pytest.mark.parametrize("blur", [0.1, 2, 10])
def test_no_sample_is_missed_by_more_than_the_tolerance_and_nothing_overshoots(tolerance, blur):
    values = (0.3 + blur**0.5 * gaussian_filter1d(np.random.default_rng(1).normal(size=2000), blur)).clip(0, 1)
    keyframes = thinned(values, tolerance)
    assert np.abs(played(keyframes, np.arange(2000)) - values).max() <= tolerance + 1e-12
    between = played(keyframes, np.arange(0, 1999, 0.1))
    assert between.min() > -1e-12 and between.max() < 1 + 1e-12


def test_smooth_motion_needs_few_keyframes():
    frames = np.arange(241)
    assert len(thinned(0.5 - 0.5 * np.cos(frames * np.pi / 24))) <= 21
    assert len(thinned(frames / 240)) == len(thinned(np.zeros(241))) == 2
    assert thinned(np.array([0.4])).tolist() == [[0, 0.4, 0]]


def test_blinks_and_lip_closures_are_exact():
    frames = np.arange(100)
    blink = np.exp(-(((frames - 40) / 9) ** 2)) + 0.004 * np.sin(frames * 2.0)
    for values in (blink, 1 - blink):
        assert played(thinned(values, 0.02), blink.argmax()) == pytest.approx(values[blink.argmax()], abs=1e-12)


@pytest.mark.parametrize("moment", range(30, 35))
def test_a_blink_or_a_lip_closure_between_two_frames_is_moved_onto_one(moment):
    samples = np.arange(61)
    spike = np.interp(samples, [moment - 3, moment, moment + 3], [0, 1, 0])
    take = Take("", samples / 60, {"eyeBlinkLeft": spike, "jawOpen": np.full(61, 0.4), "mouthClose": 0.4 * spike[::-1]})
    weights = take.at_rate(24).weights
    assert weights["eyeBlinkLeft"].max() == 1 and weights["mouthClose"].max() == 0.4
    assert abs(weights["eyeBlinkLeft"].argmax() / 24 - moment / 60) <= 1 / 48 + 1e-9


def test_a_take_is_limited_to_regions_at_a_strength():
    ones = np.ones(2)
    weights = dict.fromkeys(("jawOpen", "vrc.v_aa", "eyeBlinkLeft", "browInnerUp"), 0.6 * ones)
    take = Take("Line", np.arange(2.0), weights, angles={"headYaw": ones, "leftEyeYaw": ones})
    assert take.limited("mouth", 0.5).at(0) == {"jawOpen": 0.3, "vrc.v_aa": 0.3}
    assert take.limited(["eyes", "brows"], 2).at(0) == {"eyeBlinkLeft": 1, "browInnerUp": 1}
    assert list(take.limited("brows").angles) == ["headYaw"]
    for regions, strength, message in (("nose", 1, "among mouth"), ([], 1, "not none"), (None, np.nan, "above 0")):
        with pytest.raises(TransferError, match=message):
            take.limited(regions, strength)
    with pytest.raises(TransferError, match='"Line" does not move the eyes'):
        take.limited("mouth").limited("eyes")
