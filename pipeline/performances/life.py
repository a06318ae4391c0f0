"""Add Life: the blinks, eye darts and small brow moves of a face that is awake but doing nothing."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...solver.model.arrays import Floats
from ...solver.model.errors import TransferError
from ...solver.review.mixes import both
from .takes import MAX_SECONDS, RATE, Take, eased

Poses = list[tuple[float, dict[str, float]]]

# Pauses are log-normal. Each has its median in seconds, and the standard deviation of its logarithm.
_BLINK_PAUSE, _FIXATION, _BROW_PAUSE = (3.2, 0.55), (1.1, 0.6), (5.0, 0.5)
_CLOSING, _SHUT, _OPENING = 0.08, 0.04, 0.2  # These are a blink's seconds. Lids fall faster than they rise.
_DOUBLE_BLINKS = 0.08  # This fraction of blinks is followed at once by another.
_GAZE_SPREAD = (0.13, 0.06)  # These are standard deviations sideways and upwards, in weights of about 35 degrees.
_DART_SECONDS, _DART_SECONDS_PER_WEIGHT = 0.025, 0.08  # A saccade lasts longer the further it goes.
_BLINKING_DART = 0.3  # A dart that is longer than this weight comes with a blink.
_BROW_WEIGHTS = (0.08, 0.25)


def life(seconds: float, seed: int = 0) -> Take:
    """Return a take that starts and ends at rest. A longer one of the same seed begins in the same way."""
    if not 1 <= seconds <= MAX_SECONDS:
        raise TransferError(f"Life needs a range from 1 second to {MAX_SECONDS // 3600} hours, not {seconds:.2g} s")
    if seed < 0:
        raise TransferError(f"The seed must be 0 or more, not {seed}")
    for_gaze, for_blinks, for_brows = (np.random.default_rng([seed, stream]) for stream in range(3))
    gaze, long_darts = _gaze(for_gaze, seconds)
    layers = [gaze, list(_blinks(for_blinks, seconds, long_darts)), list(_brows(for_brows, seconds))]
    times = np.linspace(0, seconds, round(seconds * RATE) + 1)
    takes = [eased("", [(0.0, {}), *poses, (seconds, {})]) for poses in layers]
    weights = {name: np.interp(times, take.times, values) for take in takes for name, values in take.weights.items()}
    # A short range may end before the first blink or brow move.
    return Take("Life", times, dict.fromkeys(("eyeBlinkLeft", "browInnerUp"), 0 * times) | weights)


def with_life(take: Take, seed: int = 0) -> Take:
    """Return the take with life added to it."""
    alive, take = life(max(take.seconds, 1), seed), take.at_rate(RATE)
    added = {name: np.interp(take.times, alive.times, values) for name, values in alive.weights.items()}

    def summed(curves: Mapping[str, Floats]) -> dict[str, Floats]:
        return {**curves, **{name: (values + curves.get(name, 0)).clip(0, 1) for name, values in added.items()}}

    return replace(take, weights=summed(take.weights), visemes=summed(take.visemes) if take.visemes else {})


def _pause(random: np.random.Generator, pause: tuple[float, float]) -> float:
    return float(random.lognormal(np.log(pause[0]), pause[1]))


def _looking(point: Floats) -> dict[str, float]:
    """Return the weights that make both eyes look at a (2,) point, which is to the character's left and up."""
    left, up = point.tolist()
    aside = ("eyeLookOutLeft", "eyeLookInRight") if left > 0 else ("eyeLookInLeft", "eyeLookOutRight")
    return dict.fromkeys(aside, abs(left)) | (both(eyeLookUp=up) if up > 0 else both(eyeLookDown=-up))


def _gaze(random: np.random.Generator, seconds: float) -> tuple[Poses, list[float]]:
    """Return fixations that are joined by darts, and the times of the long darts. The last dart returns to rest."""
    poses: Poses = []
    long_darts, now, point = [], _pause(random, _FIXATION), np.zeros(2)
    while now < seconds - _OPENING:
        following = now + _OPENING + _pause(random, _FIXATION)
        aim = random.normal(0, _GAZE_SPREAD) * (following < seconds - _OPENING)
        distance = float(np.linalg.norm(aim - point))
        poses += [(now, _looking(point)), (now + _DART_SECONDS + _DART_SECONDS_PER_WEIGHT * distance, _looking(aim))]
        long_darts += [now] * (distance > _BLINKING_DART)
        now, point = following, aim
    return poses, long_darts


def _blinks(
    random: np.random.Generator, seconds: float, long_darts: list[float]
) -> Iterator[tuple[float, dict[str, float]]]:
    """Yield the poses of blinks. One that is due in the next second comes early, with a long dart."""
    shut, length, opened = both(eyeBlink=1), _CLOSING + _SHUT + _OPENING, 0.0
    due = _pause(random, _BLINK_PAUSE) / 2  # The take starts in the middle of a pause.
    while True:
        now = next((dart for dart in long_darts if max(opened, due - 1) < dart < due), due)
        if (opened := now + length) >= seconds:
            return
        yield from ((now, {}), (now + _CLOSING, shut), (now + _CLOSING + _SHUT, shut), (opened, {}))
        due = opened + (_SHUT if random.random() < _DOUBLE_BLINKS else _pause(random, _BLINK_PAUSE))


def _brows(random: np.random.Generator, seconds: float) -> Iterator[tuple[float, dict[str, float]]]:
    """Yield the poses of brows that lift, or now and then lower, a little unevenly, and then settle slowly."""
    now = _pause(random, _BROW_PAUSE) / 2
    while True:
        weight, left = random.uniform(*_BROW_WEIGHTS), random.uniform(0.35, 0.65)
        stem, inner = ("browOuterUp", weight) if random.random() < 0.75 else ("browDown", 0.0)
        pose = {f"{stem}Left": 2 * weight * left, f"{stem}Right": 2 * weight * (1 - left), "browInnerUp": inner}
        reached, left_at, settled = now + np.cumsum(random.uniform((0.2, 0.2, 0.5), (0.4, 1.2, 1.0)))
        if settled >= seconds:
            return
        yield from ((now, {}), (reached, pose), (left_at, pose), (settled, {}))
        now = settled + _pause(random, _BROW_PAUSE)
