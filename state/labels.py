"""The labels and colours that the interface uses for marks and roles."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ..pipeline.names.platforms import platform_sets
from ..pipeline.names.spellings import arkit_name
from ..solver.model.names import LIPS, Role, lids

Color = tuple[float, float, float, float]

TAB = "Expressions"

# Each opening's identifier maps to its label and the names of its upper and lower mark.
OPENINGS = {"L": ("Left Eye", lids("L")), "R": ("Right Eye", lids("R")), "LIPS": ("Lips", LIPS)}

# Yellow and blue stay distinct with red-green colour blindness, and differ from the orange of a selection.
UPPER: Color = (1.0, 0.92, 0.05, 1.0)
LOWER: Color = (0.1, 0.65, 1.0, 1.0)
PAIR: Color = (1.0, 0.2, 0.95, 1.0)
LANDMARK: Color = (0.2, 1.0, 0.55, 1.0)
TROUBLE: Color = (1.0, 0.05, 0.2, 1.0)

# Each role has a label, a tooltip and an overlay colour.
ROLES: dict[Role, tuple[str, str, Color]] = {
    Role.SKIN: ("Skin", "Deforms with the face", (0.9, 0.7, 0.55, 1.0)),
    Role.EYEBALL: ("Eyeball", "Keeps its shape and turns about its centre; lids slide over it", (0.2, 0.9, 0.3, 1.0)),
    Role.UPPER_TEETH: ("Upper Teeth", "Stays with the skull", UPPER),
    Role.LOWER_TEETH: ("Lower Teeth", "Rides the jaw and keeps its shape", LOWER),
    Role.MOUTH: ("Whole Mouth", "Both rows of teeth, gums or the mouth's lining in one piece", (1.0, 0.5, 0.1, 1.0)),
    Role.TONGUE: ("Tongue", "Rides the jaw and takes the tongue's keys", (1.0, 0.3, 0.6, 1.0)),
    Role.FOLLOWER: ("Follows Skin", "Lashes, brows, tear lines and beards follow their roots", (0.6, 0.35, 1.0, 1.0)),
    Role.BLINK_LINE: (
        "Blink Line",
        "Waits under the skin, and shows as a blink squashes its eye",
        (0.1, 0.5, 0.5, 1.0),
    ),
    Role.STILL: ("Stays Still", "Hair and clothes get no keys", (0.5, 0.5, 0.5, 1.0)),
}

# These short names describe an object with several roles. A role that is not listed uses its label.
_NOUNS = {
    Role.SKIN: "Face",
    Role.EYEBALL: "Eyes",
    Role.UPPER_TEETH: "Teeth",
    Role.LOWER_TEETH: "Teeth",
    Role.MOUTH: "Teeth",
    Role.FOLLOWER: "Lashes",
}

# The review lists ARKit's keys from the top of the face down. Each name starts with its region.
_REGIONS = {
    "brow": "Brows",
    "eye": "Eyes",
    "cheek": "Cheeks",
    "nose": "Nose",
    "jaw": "Jaw",
    "mouth": "Mouth",
    "tongue": "Tongue",
}


def group_of(key: str, platforms: Sequence[str]) -> tuple[int, str]:
    """Return the rank and the heading of a key's group: its region, or else the first of `platforms` that has it."""
    groups = [(heading, (arkit_name(key) or "").startswith(stem)) for stem, heading in _REGIONS.items()]
    groups += [(platform_sets()[name].label, key in platform_sets()[name].keys) for name in platforms]
    return next(((rank, heading) for rank, (heading, has) in enumerate(groups) if has), (len(groups), "Other"))


def contents_of(roles: Collection[Role]) -> str:
    """Return a word or two for an object with these roles. "Stays Still" is used only if nothing in it moves."""
    moving = [role for role in ROLES if role in roles and role is not Role.STILL]
    if len(moving) < 2 and Role.SKIN not in moving:
        return ROLES[moving[0] if moving else Role.STILL][0]
    nouns = list(dict.fromkeys(_NOUNS.get(role, ROLES[role][0]) for role in moving))
    return "Whole Face" if Role.SKIN in moving and len(nouns) > 2 else ", ".join(nouns)


def place_of(opening: str) -> str:
    """Return the opening's name as it reads in a sentence, such as "character's left eye"."""
    return "mouth" if opening == "LIPS" else f"character's {OPENINGS[opening][0].lower()}"
