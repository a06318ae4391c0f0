"""What the names of objects, materials, bones and keys hint at, in English and Japanese."""

from __future__ import annotations

import re
from enum import Enum

from .evidence import OPENS_JAW, SHUTS_EYES


class Term(Enum):
    """Each value finds the term in a name's `words`."""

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
    WORN = (
        r"\b(hair|bangs|(eye|sun)?glasses|eyewear|spectacles|goggles|visor|mask|hat|cap|helmet|hood|cloth(es|ing)?"
        r"|outfit|shirt|jacket|coat|scarf|(neck)?tie|collar|necklace)\b|髪|眼鏡|メガネ|めがね|服|帽子|マスク|襟"
    )

    def is_in(self, name: str) -> bool:
        return bool(re.search(self.value, words(name)))


_KEY_MEANINGS = {
    SHUTS_EYES: r"blink|\beye(lid)?s? (closed?|shut|down)\b|まばたき|瞬き",
    OPENS_JAW: r"\b(jaw|mouth) (open|drop)\b|\baa\b|^((fcl )?mth )?a$|^あ$",
}


def words(name: str) -> str:
    """`bip l eye blink top` for `Bip01_LEyeBlinkTop`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W\d_]+", " ", name)
    return " ".join(spaced.lower().split())


def key_meaning(name: str) -> str | None:
    """What a character's own key is said to do, where that shows its lids or its jaw."""
    return next((meaning for meaning, pattern in _KEY_MEANINGS.items() if re.search(pattern, words(name))), None)
