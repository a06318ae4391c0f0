"""The acting style: which built-in face is the source, how strong each region is, and where the lids meet."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from ...solver.anatomy.proportions import Proportions
from .. import PRESETS
from ..names.meanings import SMILING_EYES, meaning_of
from ..names.platforms import Recipe, by_plain_spelling, ingredients
from ..names.spellings import ARKIT_NAMES, arkit_name
from ..settings import ANIME, CARTOON, REALISTIC, TransferSettings

FILE = PRESETS / "styles.json"
_ARKIT = by_plain_spelling(ARKIT_NAMES)
_BLINKS = ("eyeBlinkLeft", "eyeBlinkRight")
_SMILING_ABOVE = 0.2  # Smiling eyes shut at least this fraction of the eye's height above a blink.
# These are in face sizes. People have eyes up to 0.18 high, mouths up to 0.8 wide, and noses up to 0.33 long.
_ANIME_EYES, _LARGE_EYES, _WIDE_MOUTH, _LONG_NOSE = 0.18, 0.25, 1.0, 0.45
# A small mouth is narrower than both of these: in face sizes, and in sides of a square with the area of the eye's box.
# People have about 0.75 and 2.7.
_SMALL_MOUTH = 0.65, 1.4
_NO_NOSE = 0.06  # In face sizes. The middle of a face that is a ball or a box stands out less than this.
_FLAT = 0.31  # This is the depth of the lips' arch, in mouth widths. A muzzle has more.


@dataclass(frozen=True)
class Style:
    """An entry of `presets/styles.json`.

    blink, smiling: where the lids meet in a blink and in smiling eyes, from 0 to 1. None keeps the source's.
    mixes:          the style's own recipe for the platform keys of each meaning.
    """

    blink: float | None
    smiling: float | None
    mixes: Mapping[str, Recipe]

    def recipes(self, names: Iterable[str], respelled: Mapping[str, str]) -> dict[str, Recipe]:
        """Return the style's own recipes for these platform keys. An ingredient without a side stands for both."""
        mixes = {name: self.mixes[meaning] for name in names if (meaning := meaning_of(name) or "") in self.mixes}
        return {
            name: {respelled.get(key, key): w for stem, w in mix.items() for key in ingredients(stem, _ARKIT)}
            for name, mix in mixes.items()
        }


@cache
def style_named(name: str | None) -> Style:
    """Return a built-in style, or for None the neutral style of any other source."""
    return Style(**json.loads(FILE.read_bytes())[name]) if name else Style(None, None, {})


def style_for(face: Proportions) -> tuple[str, str]:
    """Return the style that suits a head, and the reason for the report."""
    is_flat = face.mouth_arch < _FLAT * face.mouth_width
    is_small = face.mouth_width < min(_SMALL_MOUTH[0], _SMALL_MOUTH[1] * (face.eye_width * face.eye_height) ** 0.5)
    if is_flat and is_small and face.eye_height > _ANIME_EYES:
        return ANIME, "it has large eyes and a small, flat mouth"
    if is_flat and face.nose < _NO_NOSE and face.mouth_width < _SMALL_MOUTH[0]:  # It has no cheeks to crease.
        return ANIME, "its small mouth is drawn on a flat face"
    drawn = {
        "large eyes": face.eye_height > _LARGE_EYES,
        "a wide mouth": face.mouth_width > _WIDE_MOUTH,
        "a long nose": face.nose > _LONG_NOSE,
    }
    if features := [feature for feature, is_there in drawn.items() if is_there]:
        return CARTOON, f"it has {' and '.join(features)}"
    return REALISTIC, "its proportions are natural"


def regional_strengths(settings: TransferSettings, names: Sequence[str]) -> dict[str, float]:
    """Return the factor on each ARKit key, where that is not 1. Blinks, gaze and the tongue have none."""
    regions = {
        ("brow",): settings.brow_strength,
        ("eyeSquint", "eyeWide", "cheekSquint"): settings.eye_strength,
        ("jaw", "mouth", "cheekPuff", "noseSneer"): settings.mouth_strength,
    }
    return {
        name: strength
        for stems, strength in regions.items()
        for name in names
        if strength != 1 and (arkit_name(name) or "").startswith(stems)
    }


def lid_lines(settings: TransferSettings, style: Style, recipes: Mapping[str, Recipe]) -> dict[str, float]:
    """Return where the lids meet, from 0 to 1, in each key that has a blink in its recipe or in its name."""
    blink = settings.lids_meet / 100 or style.blink
    smiling = style.smiling and min(max(style.smiling, (blink or 0) + _SMILING_ABOVE), 1)
    lines = {}
    for name, recipe in recipes.items():
        meaning = meaning_of(name) or ""
        if any(arkit_name(key) in _BLINKS for key in recipe) or meaning.startswith("blink"):
            lines[name] = smiling if meaning in SMILING_EYES else blink
    return {name: line for name, line in lines.items() if line}
