"""The sums of ARKit keys that a review looks at: its own, or the extremes of a performance."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..model.arrays import Floats

BLINKS = {"L": "eyeBlinkLeft", "R": "eyeBlinkRight"}
_TAKE_BLINKS, _TAKE_OTHERS = 6, 18  # This many blinks, and other frames, are picked from a take.
_BLINKING = 0.8  # A frame is a blink above this weight.
_UNSEEN = 0.01  # A smaller weight is ignored.


@dataclass(frozen=True, eq=False)
class Mix:
    """ARKit key names to weights. `seals` and `looks_aside` are what a viewer expects of it."""

    name: str
    weights: Mapping[str, float]
    seals: bool = False
    looks_aside: bool = False


def both(**stems: float) -> dict[str, float]:
    """Return weights for the left and the right key of each stem."""
    return {stem + side: weight for stem, weight in stems.items() for side in ("Left", "Right")}


# A tracker never sends one key: a blink comes with a look down and a squint, and speech with half the mouth's keys.
MIXES = (
    Mix("Half blink", both(eyeBlink=0.5)),
    Mix("Tracked blink", both(eyeBlink=1, eyeLookDown=0.5, eyeSquint=0.45, cheekSquint=0.5)),
    Mix(
        "Blink with a frown",
        both(eyeBlink=1, eyeLookDown=0.3, eyeSquint=0.6, browDown=0.9, noseSneer=0.7, cheekSquint=0.6),
    ),
    Mix("Blink with raised brows", both(eyeBlink=1, eyeLookDown=0.3, browOuterUp=0.8) | {"browInnerUp": 0.8}),
    Mix("Look left", {"eyeLookOutLeft": 1, "eyeLookInRight": 1}, looks_aside=True),
    Mix("Look right", {"eyeLookInLeft": 1, "eyeLookOutRight": 1}, looks_aside=True),
    Mix("Surprise", both(eyeWide=0.9, eyeLookUp=0.3, browOuterUp=0.9) | {"browInnerUp": 0.9, "jawOpen": 0.45}),
    Mix("Chewing", {"jawOpen": 0.4, "mouthClose": 0.4}, seals=True),
    Mix(
        "Saying M",
        both(mouthPress=0.5) | {"mouthRollLower": 0.35, "mouthRollUpper": 0.3, "mouthShrugLower": 0.3},
        seals=True,
    ),
    Mix("Saying O", {"jawOpen": 0.45, "mouthFunnel": 0.7, "mouthPucker": 0.45, "mouthClose": 0.15}),
    Mix("Sucked lips", {"jawOpen": 0.25, "mouthClose": 0.25, "mouthRollLower": 0.8, "mouthRollUpper": 0.7}),
    Mix(
        "Laugh",
        both(mouthSmile=0.9, mouthUpperUp=0.45, mouthLowerDown=0.5, mouthDimple=0.3, cheekSquint=0.6, eyeSquint=0.5)
        | {"jawOpen": 0.3},
    ),
    Mix("Scream", both(mouthStretch=0.7, mouthLowerDown=0.7, mouthUpperUp=0.4, noseSneer=0.4) | {"jawOpen": 0.9}),
    Mix(
        "Pout",
        both(mouthFrown=0.8, mouthPress=0.25) | {"mouthShrugLower": 0.7, "mouthShrugUpper": 0.4, "mouthPucker": 0.3},
    ),
    Mix(
        "Smirk to the left",
        {"mouthLeft": 0.8, "jawLeft": 0.5, "mouthSmileLeft": 0.5, "mouthPucker": 0.3, "jawOpen": 0.15},
    ),
    Mix(
        "Smirk to the right",
        {"mouthRight": 0.8, "jawRight": 0.5, "mouthSmileRight": 0.5, "mouthPucker": 0.3, "jawOpen": 0.15},
    ),
)
# These keys are meant to look broken alone, so each is shown with other keys.
SHOWN_WITH = {"mouthClose": {"jawOpen": 1.0}, "tongueOut": {"jawOpen": 0.4}}


def extremes(names: Sequence[str], weights: Floats, times: Floats) -> list[Mix]:
    """Pick the frames of the (times, names) `weights` that are least like each other, including some blinks."""
    moves_lids = "eyeBlink", "eyeSquint", "eyeLookDown", "cheekSquint", "browDown"
    lids = [column for column, name in enumerate(names) if name.startswith(moves_lids)]
    blinks = [column for column, name in enumerate(names) if name in BLINKS.values()]
    blinking = weights[:, blinks].max(axis=1, initial=0) > _BLINKING
    frames = _far_apart(weights[:, lids] * blinking[:, None], _TAKE_BLINKS) | _far_apart(weights, _TAKE_OTHERS)
    mixes = []
    for frame in sorted(frames):
        seen = {name: round(float(w), 3) for name, w in zip(names, weights[frame], strict=True) if w > _UNSEEN}
        mixes.append(Mix(f"Take at {times[frame]:.2f} s", seen))
    return mixes


def _far_apart(rows: Floats, count: int) -> set[int]:
    """Pick up to `count` rows by farthest-point sampling, starting from the face at rest."""
    chosen: set[int] = set()
    distance = np.linalg.norm(rows, axis=1)
    while len(chosen) < count and distance.max(initial=0) > _UNSEEN:
        chosen.add(row := int(distance.argmax()))
        distance = np.minimum(distance, np.linalg.norm(rows - rows[row], axis=1))
    return chosen
