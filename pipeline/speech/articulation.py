"""Turns phones into the motion of the jaw and the lips, after Cohen and Massaro's model of coarticulation.

Each phone has a pose, which is a mix of visemes, and pulls the jaw and the lips towards it with a dominance for each.
A key's weight is the mean of the poses nearby, weighted by probability, dominance and nearness in time. So a K takes
its neighbours' lips, and a W rounds those before it. Contacts are laid over that, as averaging would leave them ajar.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ...solver.geometry.fields import product
from ...solver.model.arrays import Floats
from ..names.platforms import platform_sets
from .acoustics import NOISES, PHONES, SILENCE
from .sound import FRAME_RATE

# Each group of phones has its visemes, and its dominance over the jaw and over the lips.
_POSES: dict[str, tuple[Mapping[str, float], float, float]] = {
    "SIL +NSN+ +SPN+": ({}, 0.4, 0.3),
    "AA": ({"aa": 0.85}, 1.5, 0.8),
    "AE": ({"aa": 0.55, "e": 0.55}, 1.5, 1),
    "AY": ({"aa": 0.65, "e": 0.25}, 1.5, 1),
    "AW": ({"aa": 0.6, "oh": 0.25}, 1.5, 1),
    "AH": ({"aa": 0.4}, 0.8, 0.4),
    "EH": ({"e": 0.8, "aa": 0.15}, 1, 1),
    "EY": ({"e": 0.65, "ih": 0.3}, 1, 1),
    "IH": ({"ih": 0.6, "e": 0.15}, 1, 0.8),
    "IY Y": ({"ih": 0.85}, 1, 1),
    "AO": ({"oh": 0.85}, 1, 1.5),
    "OW OY": ({"oh": 0.65, "ou": 0.3}, 1, 1.5),
    "UH": ({"ou": 0.5, "oh": 0.25}, 1, 1),
    "UW": ({"ou": 0.9}, 1, 2),
    "W": ({"ou": 1.0}, 1, 3),
    "ER R": ({"rr": 0.7, "aa": 0.05}, 0.6, 0.6),
    "P B M": ({"nn": 0.5}, 0.6, 0.1),
    "F V": ({"nn": 0.5}, 0.8, 0.1),
    "TH DH": ({"th": 0.9}, 0.6, 0.6),
    "T D": ({"dd": 0.8}, 0.6, 0.2),
    "N": ({"nn": 1.0}, 0.5, 0.2),
    "L": ({"nn": 0.8, "aa": 0.2}, 0.4, 0.2),
    "K G NG": ({"kk": 0.8}, 0.3, 0.1),
    "HH": ({"aa": 0.35}, 0.1, 0.05),
    "S Z": ({"ss": 0.8}, 1.2, 0.4),
    "SH ZH CH JH": ({"ch": 0.85}, 1.2, 0.8),
}
_JAW_SECONDS, _LIP_SECONDS = 0.028, 0.036  # Each is the standard deviation of a phone's reach in time.
_JAW_LEAD, _LIP_LEAD = 1, 2  # The mouth takes its shape this many frames before the sound comes out.
_LOUDNESS_PER_DB, _LOUDNESS_RANGE = 0.025, (0.6, 1.25)  # A decibel widens the jaw by this share, within these factors.
_PAUSE_FRAMES = 17  # The mouth stays ajar in a silence of fewer frames.
_CONTACT_SECONDS = 0.015  # A contact's probability is smoothed over this long.
# A contact is a closure (P, B, M) or a bite (F, V). Each has a least probability, and a least ratio to the other's.
# A closure needs little, since a missed one shows more than a false one. Noise makes many consonants sound like F.
_SHUT_ODDS, _BITE_ODDS = (0.06, 0.1), (0.2, 0.3)
_HELD_SECONDS, _APPROACH_SECONDS = 0.01, 0.09  # A contact is held, and then eased, this long to each side.
_JAW_FOLLOWS = 0.4  # The jaw closes by this share for a contact.
_PRESS_POWER = 8  # Lips press and roll only once they have all but met, so they follow this power of the contact.
# These keys join the viseme FF. They bare the upper teeth, and bring the lip up to them in a mouth that stands open.
_FIRM_BITE = {"mouthUpperUpLeft": 0.45, "mouthUpperUpRight": 0.45, "mouthPressLeft": 0.4, "mouthPressRight": 0.4}
_VOWELS = [phone for phone, name in enumerate(PHONES) if name[0] in "AEIOU"]


@dataclass(frozen=True, eq=False)
class Articulation:
    """The same speech as (frames,) weights of ARKit `keys` and of VRChat's `visemes`.

    `contact` is how fully the lips are shut in each frame, or the lower one is against the teeth.
    """

    keys: dict[str, Floats]
    visemes: dict[str, Floats]
    contact: Floats


def vowel_share(probabilities: Floats) -> Floats:
    """Return the (frames,) probability of a vowel, from (frames, phones) probabilities."""
    return np.asarray(probabilities[:, _VOWELS].sum(axis=1))


def articulate(probabilities: Floats, loudness: Floats, strength: float) -> Articulation:
    """Take (frames, phones) `probabilities` and the (frames,) `loudness` in dB. `strength` scales all but contacts."""
    recipes = platform_sets()["vrchat"].keys
    rows = [next(row for group, row in _POSES.items() if phone in group.split()) for phone in PHONES]
    poses = [{f"vrc.v_{viseme}": weight for viseme, weight in pose.items()} for pose, _, _ in rows]
    jaw, lips = (np.array([row[column] for row in rows]) for column in (1, 2))
    effort, pulling = _effort(probabilities, loudness), _without_short_pauses(probabilities)

    def blended(targets: list[float], moves_jaw: bool, dominance: Floats) -> Floats:
        seconds, lead = (_JAW_SECONDS, _JAW_LEAD) if moves_jaw else (_LIP_SECONDS, _LIP_LEAD)
        pulls = _smoothed(product(pulling, np.c_[dominance * targets, dominance]), seconds)
        weights = strength * pulls[:, 0] / pulls[:, 1] * (effort if moves_jaw else 1)
        return np.pad(weights, (0, lead), "edge")[lead:]

    visemes = {
        name: blended([pose.get(name, 0) for pose in poses], name == "vrc.v_aa", (jaw + lips) / 2)
        for name in dict.fromkeys(name for pose in poses for name in pose)
    }
    keys = {}
    for key in dict.fromkeys(key for name in visemes for key in recipes[name]):
        targets = [sum(weight * recipes[name].get(key, 0) for name, weight in pose.items()) for pose in poses]
        keys[key] = blended(targets, key == "jawOpen", jaw if key == "jawOpen" else lips)

    shut_odds, bite_odds = (_contact_odds(probabilities, phones) for phones in ("P B M", "F V"))
    shut, bite = _contacts(shut_odds, bite_odds, *_SHUT_ODDS), _contacts(bite_odds, shut_odds, *_BITE_ODDS)
    contact = np.maximum(shut, bite)
    # Two visemes cannot be mixed into one contact, so the likelier one gets it.
    is_bite = _smoothed((bite_odds > shut_odds).astype(np.float32), _CONTACT_SECONDS)
    pressed = shut - is_bite * np.minimum(shut, bite)
    visemes = {name: (1 - contact) * weights for name, weights in visemes.items()}
    visemes |= {"vrc.v_pp": pressed, "vrc.v_ff": contact - pressed}
    return Articulation(_with_contacts(keys, shut, bite), visemes, contact)


def _with_contacts(keys: dict[str, Floats], shut: Floats, bite: Floats) -> dict[str, Floats]:
    """Lay the (frames,) contacts over the keys. If a B cannot be told from a V, the lips shut with the lower one in."""
    recipes, contact = platform_sets()["vrchat"].keys, np.maximum(shut, bite)
    press, tuck = recipes["vrc.v_pp"], {**recipes["vrc.v_ff"], **_FIRM_BITE}
    # The jaw is too heavy to follow a closure, so the lips close over it.
    opening = np.minimum(keys["jawOpen"], 1) * (1 - _JAW_FOLLOWS * contact)
    found = {key: weights * (1 - contact) for key, weights in keys.items()}
    found["mouthPucker"] = keys["mouthPucker"] * (1 - bite) * (1 - shut**2)  # On many rigs a pucker parts the lips.
    # A mouth that stands open at rest needs the full press of the viseme PP to shut.
    pressed, tucked = shut**_PRESS_POWER, bite**_PRESS_POWER
    for key, weight in press.items():
        found[key] = found.get(key, 0) + weight * pressed * (1 - tucked if key.startswith("mouthRoll") else 1)
    for key, weight in tuck.items():
        found[key] = found.get(key, 0) + weight * tucked * (1 if key == "mouthRollLower" else 1 - shut)
    ajar = np.minimum(opening, tuck["jawOpen"]) * (contact - shut)
    return found | {"jawOpen": opening, "mouthClose": opening * contact - ajar}


def _smoothed(values: Floats, seconds: float) -> Floats:
    return np.asarray(ndimage.gaussian_filter1d(values, seconds * FRAME_RATE, axis=0, mode="nearest"))


def _without_short_pauses(probabilities: Floats) -> Floats:
    """Return the (frames, phones) probabilities with almost none for a silence too short to close the mouth in."""
    found, silent = probabilities.copy(), [SILENCE, *NOISES]
    found[:, silent] = 0
    found[:, SILENCE] = ndimage.grey_opening(probabilities[:, silent].sum(axis=1), _PAUSE_FRAMES) + 1e-3
    return found


def _effort(probabilities: Floats, loudness: Floats) -> Floats:
    """Return the (frames,) factor on the jaw's opening, from how loud the nearby vowels are against the usual one."""
    vowels = vowel_share(probabilities) + 1e-6
    louder = loudness - np.median(loudness[vowels >= vowels.max() / 2])
    nearby = _smoothed(vowels * louder, _JAW_SECONDS) / _smoothed(vowels, _JAW_SECONDS)
    return np.asarray(np.clip(1 + _LOUDNESS_PER_DB * nearby, *_LOUDNESS_RANGE))


def _contact_odds(probabilities: Floats, phones: str) -> Floats:
    return _smoothed(probabilities[:, list(map(PHONES.index, phones.split()))].sum(axis=1), _CONTACT_SECONDS)


def _contacts(odds: Floats, rival: Floats, least: float, least_share: float) -> Floats:
    """Return (frames,) weights that reach 1 in each run of (frames,) `odds` over `least`.

    A run is skipped if its peak is less than `least_share` of the (frames,) odds of its `rival`.
    """
    weights = np.zeros(len(odds), np.float32)
    approach = _APPROACH_SECONDS * FRAME_RATE
    for (run,) in ndimage.find_objects(ndimage.label(odds > least)[0]):
        peak = run.start + odds[run].argmax()
        if odds[peak] < least_share * rival[peak]:
            continue
        core = run.start + np.flatnonzero(odds[run] >= odds[run].max() / 2)
        middle = (core[0] + core[-1]) / 2
        held = max((core[-1] - core[0]) / 4, _HELD_SECONDS * FRAME_RATE)
        near = np.arange(max(int(middle - held - approach), 0), min(int(middle + held + approach) + 1, len(odds)))
        away = ((np.abs(near - middle) - held) / approach).clip(0, 1)
        weights[near] = np.maximum(weights[near], (1 + np.cos(np.pi * away)) / 2)
    return weights
