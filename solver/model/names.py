"""Names of marks and part roles. In Blender a mark is the vertex group `expr_` + its name."""

from __future__ import annotations

from enum import Enum, StrEnum

GROUP_PREFIX = "expr_"
SIDES = ("L", "R")
LIPS = ("lip_upper", "lip_lower")
LIP_PAIR_PREFIX = "lip_pair_"
ENOUGH_LIP_PAIRS = 3  # this many pairs can stand in for a lip loop
POINT_PREFIX = "point_"
PART_PREFIX = "part_"
PROTECT = "protect"
NO_MOUTH = "no_mouth"  # on lips that only stand in for a mouth that the face lacks
# In Blender an outline is the curve object `expr_outline_` + its name.
OUTLINE_PREFIX = "expr_outline_"
EYE_OUTLINES, MOUTH_OUTLINE = ("eye.L", "eye.R"), "mouth"
LEAST_OUTLINE_POINTS = {EYE_OUTLINES[0]: 4, EYE_OUTLINES[1]: 4, MOUTH_OUTLINE: 3}
FEATURE_WORDS = {EYE_OUTLINES[0]: "the left eye", EYE_OUTLINES[1]: "the right eye", MOUTH_OUTLINE: "the mouth"}


class Teeth(StrEnum):
    """The kinds of teeth that Open Face can add."""

    HUMAN = "human"
    FANGS = "fangs"
    RODENT = "rodent"
    BAND = "band"
    NONE = "none"


def lids(side: str) -> tuple[str, str]:
    """The upper and the lower lid mark of the eye on the character's side `L` or `R`."""
    return f"lid_upper.{side}", f"lid_lower.{side}"


def mark_words(name: str) -> str:
    """Return what a message calls a mark of the lids or lips, such as "the left upper lid's mark"."""
    if name.startswith(LIP_PAIR_PREFIX):
        return f"lip pair {name.removeprefix(LIP_PAIR_PREFIX)}"
    feature, half, *side = name.replace(".", "_").split("_")
    return " ".join(["the", *({"L": "left", "R": "right"}[one] for one in side), half, f"{feature}'s mark"])


# At rest, a dot eye's line has these fractions of the width and the thickness that it has in a blink.
LINE_AT_REST = 0.8, 0.06


class Role(Enum):
    """What a part is taken for, which decides how it moves."""

    SKIN = "skin"
    EYEBALL = "eyeball"
    UPPER_TEETH = "upper_teeth"
    LOWER_TEETH = "lower_teeth"
    MOUTH = "mouth"  # both rows of teeth, gums or the mouth's lining in one piece
    TONGUE = "tongue"
    FOLLOWER = "follower"  # lashes, brows, tear lines, beards
    BLINK_LINE = "blink_line"  # the arc that a dot eye becomes in a blink
    STILL = "still"  # hair, clothes

    @property
    def mark(self) -> str:
        """The mark whose vertices the artist has given this role."""
        return PART_PREFIX + self.value
