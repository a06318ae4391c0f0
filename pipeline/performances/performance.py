"""The short performance that Play Test runs: blinks, gaze, speech, emotions and extremes."""

from __future__ import annotations

from collections.abc import Mapping

from ...solver.review.mixes import MIXES, both
from ..names.platforms import platform_sets
from .takes import Take, eased

Pose = Mapping[str, float]
# A beat has the seconds to reach a pose, the seconds to hold it, and the pose.
Beat = tuple[float, float, Pose]

_REST: Pose = {}
_MIX = {mix.name: mix.weights for mix in MIXES}
_BLINK, _OPEN = (0.09, 0.06, both(eyeBlink=1)), (0.16, 0.35, _REST)


def _said(visemes: str) -> list[Beat]:
    """Return the beats of spoken visemes. Vowels last longer, and the brows lift on those written in capitals."""
    recipes, stress = platform_sets()["vrchat"].keys, both(browOuterUp=0.35) | {"browInnerUp": 0.35}
    return [
        (
            0.1,
            0.09 if viseme[0] in "aeiouAEIOU" else 0.03,
            {**recipes[f"vrc.v_{viseme.lower()}"], **(stress if viseme.isupper() else {})},
        )
        for viseme in visemes.split()
    ]


def _scenes() -> dict[str, list[Beat]]:
    smile = both(mouthSmile=0.9, cheekSquint=0.5, eyeSquint=0.3)
    anger = both(browDown=1, noseSneer=0.7, eyeSquint=0.4, mouthUpperUp=0.4, mouthFrown=0.3)
    sorrow = both(mouthFrown=0.9, eyeLookDown=0.3) | {"browInnerUp": 1, "mouthShrugLower": 0.4}
    wink = {"eyeBlinkLeft": 1, "cheekSquintLeft": 0.6, "mouthSmileLeft": 0.6}
    looks = [_MIX["Look left"], _MIX["Look right"], both(eyeLookUp=1), both(eyeLookDown=1)]
    emotions = [smile, _MIX["Laugh"], _MIX["Surprise"], anger, sorrow]
    extremes = [
        {"jawOpen": 1},
        {"jawOpen": 1, "mouthClose": 1},
        {"mouthPucker": 1},
        {"cheekPuff": 1},
        _MIX["Pout"],
        _MIX["Smirk to the left"],
        _MIX["Smirk to the right"],
        _MIX["Sucked lips"],
        {"jawOpen": 0.4, "tongueOut": 1},
        _MIX["Scream"],
    ]
    return {
        "Blinks": [(0.3, 0, _REST), _BLINK, _OPEN, (0.5, 0.3, _MIX["Tracked blink"]), _OPEN, (0.15, 0.3, wink), _OPEN],
        "Gaze": [*((0.15, 0.4, look) for look in looks), _BLINK, _OPEN],
        # "Move the five big moths."
        "Speech": [*_said("pp OU ff th e ff AA ih ff pp ih kk pp OH th ss"), _BLINK, _OPEN],
        "Emotions": [*((0.3, 0.55, pose) for pose in emotions), _OPEN],
        "Extremes": [*((0.3, 0.35, pose) for pose in extremes), (0.4, 0.1, _REST)],
    }


def built_in_performance() -> tuple[Take, dict[str, float]]:
    """Return the take, and the start of each of its scenes in seconds."""
    poses, starts = [(0.0, _REST)], {}
    for title, beats in _scenes().items():
        starts[title] = poses[-1][0]
        for reach, hold, pose in beats:
            now = poses[-1][0] + reach
            poses += [(now, pose), (now + hold, pose)] if hold else [(now, pose)]
    return eased("Test", poses), starts
