"""What the names of objects, materials and bones hint at, in English and Japanese."""

from __future__ import annotations

import re
from enum import Enum


class Term(Enum):
    """Each value is a regular expression that finds the term in the `words` of a name."""

    EYE = (
        r"\b(eyes?(?! (brow|lash|lid|line|shadow|wear|glass|blink|patch))|eyeballs?|iris|pupils?|corneas?|sclera)\b"
        r"|[目眼](?!鏡)|瞳"
    )
    LID = r"\b((eye)?lids?|blink)\b|まぶた|瞼"
    LASH_OR_BROW = r"\b((eye)?(lash(es)?|brows?|liner?)|beard|m[ou]+stache|whiskers?)\b|まつ[げ毛]|睫|眉|まゆ|[髭ひ]げ"
    MOUTH = r"\b(mouth|lips?|beak)\b|口|唇"
    JAW = r"\b(jaw|mandible)\b|顎|あご"
    TEETH = r"\b(teeth|tooth|fangs?|tusks?|gums?)\b|歯|牙"
    TONGUE = r"\b(tongue|tounge)\b|舌|べろ|ベロ"
    UPPER = r"\b(up|upper|top|upr)\b|上"
    LOWER = r"\b(down|low|lower|bottom|lwr|dn)\b|下"
    HARD = (
        r"\b((eye|sun)?glasses|eyewear|spectacles|goggles|visor|(ear|nose|lip)?rings?|piercings?|studs?|horns?|tusks?"
        r"|antlers?|cigar(ette)?s?|pipe|straw|toothpick|lollipop)\b|眼鏡|メガネ|めがね|ピアス|煙草|タバコ"
    )
    WORN = (
        r"\b(hair|bangs|(eye|sun)?glasses|eyewear|spectacles|goggles|visor|mask|hat|cap|helmet|hood|cloth(es|ing)?"
        r"|outfit|shirt|jacket|coat|scarf|(neck)?tie|collar|necklace)\b|髪|眼鏡|メガネ|めがね|服|帽子|マスク|襟"
    )

    def is_in(self, name: str) -> bool:
        return bool(re.search(self.value, words(name)))


def words(name: str) -> str:
    """Split a name into lower-case words: `Bip01_LEyeBlinkTop` gives `bip l eye blink top`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W\d_]+", " ", name)
    return " ".join(spaced.lower().split())
