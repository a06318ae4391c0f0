"""ARKit's keys under the names that people really give them. Needs no numpy."""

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
# Where Unified Expressions has other words than ARKit for the same shape.
_UNIFIED = {
    "eyeclosedleft": "eyeblinkleft",
    "eyeclosedright": "eyeblinkright",
    "mouthclosed": "mouthclose",
    "lipsuckupper": "mouthrollupper",
    "lipsucklower": "mouthrolllower",
    "lipfunnel": "mouthfunnel",
    "lippucker": "mouthpucker",
    "mouthraiserupper": "mouthshrugupper",
    "mouthraiserlower": "mouthshruglower",
}


@lru_cache(maxsize=4096)
def plain_spelling(name: str) -> str:
    """One spelling for `eyeBlinkLeft`, `eye_blink.l`, `AK_09_EyeBlinkLeft`, `mesh.eyeBlink_L` and `EyeClosedLeft`."""
    name = re.sub(r"(?i:[._ -]l)$|(?<=[a-z])L$", "left", name.strip())
    name = re.sub(r"(?i:[._ -]r)$|(?<=[a-z])R$", "right", name)
    name = re.sub(r"^.*[.:|](?!(?i:left|right)$)", "", name)  # the mesh or the deformer
    name = re.sub(r"^[A-Za-z]{0,2}_?\d+[_ -]", "", name)  # its number in a set
    plain = re.sub(r"[\W_]", "", name).lower()
    return _UNIFIED.get(plain, plain)


def arkit_name(name: str) -> str | None:
    """The ARKit key that a key of this name is, if any."""
    return _ARKIT_BY_SPELLING.get(plain_spelling(name))


def by_arkit_name(names: Iterable[str]) -> dict[str, str]:
    """ARKit name to the first of `names` that spells it."""
    return {arkit: name for name in reversed(list(names)) if (arkit := arkit_name(name))}


def own_spellings(names: Iterable[str], own_names: Iterable[str]) -> dict[str, str]:
    """Those of `names` that a character has under another spelling, each with that spelling."""
    wanted, own = dict.fromkeys(names), dict.fromkeys(own_names)
    spelled = by_arkit_name(name for name in own if name not in wanted)
    lacking = by_arkit_name(name for name in wanted if name not in own)
    return {name: spelled[arkit] for arkit, name in lacking.items() if arkit in spelled}


def other_side(name: str, names: Iterable[str] | None = None) -> str | None:
    """The same key for the other side: that among `names`, or with none as ARKit would spell it."""
    plain = plain_spelling(name)
    for side, other in (("Left", "Right"), ("Right", "Left")):
        if plain.endswith(side.lower()):
            if names is None:
                return name.removesuffix(side) + other
            wanted = plain.removesuffix(side.lower()) + other.lower()
            return next((one for one in names if plain_spelling(one) == wanted), None)
    return None
