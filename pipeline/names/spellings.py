"""Recognises ARKit's keys under the many spellings that they have in practice. Needs no numpy."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

_SIDED = """browDown browOuterUp cheekSquint eyeBlink eyeLookDown eyeLookIn eyeLookOut eyeLookUp eyeSquint eyeWide jaw
mouth mouthDimple mouthFrown mouthLowerDown mouthPress mouthSmile mouthStretch mouthUpperUp noseSneer"""
_CENTRAL = """browInnerUp cheekPuff jawForward jawOpen mouthClose mouthFunnel mouthPucker mouthRollLower mouthRollUpper
mouthShrugLower mouthShrugUpper tongueOut"""
ARKIT_NAMES = (*(stem + side for stem in _SIDED.split() for side in ("Left", "Right")), *_CENTRAL.split())
_ARKIT_BY_SPELLING = {name.lower(): name for name in ARKIT_NAMES}
# Unified Expressions has these other names for ARKit's shapes.
_UNIFIED = {
    "EyeClosedLeft": "eyeBlinkLeft",
    "EyeClosedRight": "eyeBlinkRight",
    "MouthClosed": "mouthClose",
    "LipSuckUpper": "mouthRollUpper",
    "LipSuckLower": "mouthRollLower",
    "LipFunnel": "mouthFunnel",
    "LipPucker": "mouthPucker",
    "MouthRaiserUpper": "mouthShrugUpper",
    "MouthRaiserLower": "mouthShrugLower",
}
_PLAIN_UNIFIED = {name.lower(): arkit.lower() for name, arkit in _UNIFIED.items()}
# A key's name may start with its mesh or deformer, and with its number in a set.
_OWNER, _NUMBER = r"^.*[.:|](?!(?i:left|right)$)", r"^[A-Za-z]{0,2}_?\d+[_ -]"
# Players know `eyeBlinkLeft` in any case, Apple's `eyeBlink_L`, and Character Creator's `Eye_Blink_L`.
_PLAYED = re.compile(r"[A-Za-z]+(_[LR])?|([A-Z][a-z]+_)+([A-Z][a-z]+|[LR])")


@lru_cache(maxsize=4096)
def plain_spelling(name: str) -> str:
    """Give one spelling to `eye_blink.l`, `AK_09_EyeBlinkLeft`, `mesh.eyeBlink_L`, `EyeClosedLeft` and the like."""
    name = re.sub(r"(?i:[._ -]l)$|(?<=[a-z])L$", "left", name.strip())
    name = re.sub(r"(?i:[._ -]r)$|(?<=[a-z])R$", "right", name)
    plain = re.sub(r"[\W_]", "", _without_prefixes(name)).lower()
    return _PLAIN_UNIFIED.get(plain, plain)


def _without_prefixes(name: str) -> str:
    return re.sub(_NUMBER, "", re.sub(_OWNER, "", name))


def arkit_name(name: str) -> str | None:
    """Return the ARKit name that this name spells, if any."""
    return _ARKIT_BY_SPELLING.get(plain_spelling(name))


@lru_cache(maxsize=4096)
def is_played_spelling(name: str) -> bool:
    """Tell whether trackers and engines know a key of this name as one of ARKit's. They miss `eye closed.L`."""
    stem = _without_prefixes(name)
    in_full = re.sub("_R$", "Right", re.sub("_L$", "Left", stem)).replace("_", "").lower()
    return stem in _UNIFIED or bool(_PLAYED.fullmatch(stem) and in_full in _ARKIT_BY_SPELLING)


def best_spelled_last(names: Iterable[str]) -> list[str]:
    """Sort names so that a dictionary built from them keeps the spelling that players know, or else the first one."""
    return sorted(names, key=lambda name: not is_played_spelling(name))[::-1]


def by_arkit_name(names: Iterable[str]) -> dict[str, str]:
    """Return, for each ARKit name, the one of `names` that spells it."""
    return {arkit: name for name in best_spelled_last(names) if (arkit := arkit_name(name))}


def stand_in_spellings(names: Iterable[str], own_names: Iterable[str]) -> dict[str, str]:
    """Like `own_spellings`, but only with spellings that players know. Only such a key can replace a new one."""
    wanted = dict.fromkeys(names)
    return own_spellings(wanted, (name for name in own_names if name in wanted or is_played_spelling(name)))


def own_spellings(names: Iterable[str], own_names: Iterable[str]) -> dict[str, str]:
    """Map each of `names` that a character has under another spelling to that spelling."""
    wanted, own = dict.fromkeys(names), dict.fromkeys(own_names)
    spelled = by_arkit_name(name for name in own if name not in wanted)
    lacking = by_arkit_name(name for name in wanted if name not in own)
    return {name: spelled[arkit] for arkit, name in lacking.items() if arkit in spelled}


def other_side(name: str, names: Iterable[str] | None = None) -> str | None:
    """Return the same key for the other side, from among `names` if they are given, and else in ARKit's spelling."""
    plain = plain_spelling(name)
    for side, other in (("Left", "Right"), ("Right", "Left")):
        if plain.endswith(side.lower()):
            if names is None:
                return name.removesuffix(side) + other
            wanted = plain.removesuffix(side.lower()) + other.lower()
            return next((one for one in names if plain_spelling(one) == wanted), None)
    return None
