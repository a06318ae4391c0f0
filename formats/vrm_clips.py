"""Plans which keys each expression clip of a VRM plays. Players use only these binds, and ignore key names."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from ..pipeline.names.platforms import by_plain_spelling, ingredients, mix_recipes
from ..pipeline.names.spellings import ARKIT_NAMES, plain_spelling

Mesh = TypeVar("Mesh")
Group = TypeVar("Group")

# Each preset of VRM 1.0 has this `presetName` and usual `name` in VRM 0.x, which has no preset for surprise.
VRM0_PRESETS = {
    "happy": ("joy", "Joy"),
    "angry": ("angry", "Angry"),
    "sad": ("sorrow", "Sorrow"),
    "relaxed": ("fun", "Fun"),
    "aa": ("a", "A"),
    "ih": ("i", "I"),
    "ou": ("u", "U"),
    "ee": ("e", "E"),
    "oh": ("o", "O"),
    "blink": ("blink", "Blink"),
    "blinkLeft": ("blink_l", "Blink_L"),
    "blinkRight": ("blink_r", "Blink_R"),
    "lookUp": ("lookup", "LookUp"),
    "lookDown": ("lookdown", "LookDown"),
    "lookLeft": ("lookleft", "LookLeft"),
    "lookRight": ("lookright", "LookRight"),
}
VRM1_NAMES = {old: name for name, (old, _) in VRM0_PRESETS.items()}
PRESETS = (*VRM0_PRESETS, "surprised")
# These emotions fade out blinking or lip sync, which would otherwise add to them on the same lids or jaw.
OVERRIDES = {"happy": ("Blink",), "surprised": ("Blink", "Mouth")}
# VSeeFace uses these beside the five vowels, if an avatar has all ten.
CONSONANTS = ("SIL", "CH", "DD", "FF", "KK", "NN", "PP", "RR", "SS", "TH")
# VSeeFace's webcam tracking moves the brows through these clips. Each plays what the MMD key beside it plays.
_BROWS = {"Brows up": "上", "Brows down": "下"}
LOOKS = ("lookUp", "lookDown", "lookLeft", "lookRight")


@dataclass(frozen=True)
class VrmClip(Generic[Mesh]):
    """An expression clip, under its VRM 1.0 `name`. Each bind is a mesh, one of its keys, and a weight from 0 to 1."""

    name: str
    binds: Sequence[tuple[Mesh, str, float]] = field(default_factory=list)

    @property
    def is_preset(self) -> bool:
        return self.name in PRESETS

    @property
    def custom_name(self) -> str:
        """Its name as a custom clip. Players such as VMagicMirror look for a capital first letter."""
        return self.name[0].upper() + self.name[1:]

    @property
    def vrm0_names(self) -> tuple[str, str]:
        """Its `presetName` and `name` in VRM 0.x."""
        return VRM0_PRESETS.get(self.name, ("unknown", self.custom_name))

    def vrm0_groups(self, groups: Sequence[tuple[Group, str, str]]) -> list[Group]:
        """Return the groups that are this clip, by `presetName` or else by `name`. Each is given with those two."""
        presets = [group for group, preset, _ in groups if preset == self.vrm0_names[0] != "unknown"]
        return presets or [group for group, _, name in groups if self.is_called(name)]

    def is_called(self, name: str) -> bool:
        """Whether a clip of this name is this one. Players find a custom clip by name, so only its case may differ."""
        if self.is_preset:
            return plain_spelling(name) in map(plain_spelling, (self.name, self.vrm0_names[1]))
        return name.lower() == self.name.lower()


def plan_clips(keys: Mapping[Mesh, Sequence[str]], looks_by_bones: bool = False) -> list[VrmClip[Mesh]]:
    """Return the presets and custom clips that a face can play, given the key names of each of its meshes.

    A preset plays the key of its name, or else its mix of ARKit keys. Perfect sync needs all 52 clips, even if empty.
    A model that `looks_by_bones` gets no look presets, because no player would play them.
    """
    names = list(dict.fromkeys(name for own in keys.values() for name in own))
    by_spelling = by_plain_spelling(names)

    def clip(name: str, recipe: Mapping[str, float]) -> VrmClip[Mesh]:
        return VrmClip(name, [(mesh, key, recipe[key]) for mesh, own in keys.items() for key in recipe if key in own])

    mixes = mix_recipes(["vrm", "mmd"], names)[0] | {name: {name: 1.0} for name in names}
    presets = [clip(name, mixes.get(name, {})) for name in PRESETS if not (looks_by_bones and name in LOOKS)]
    brows = [clip(name, mixes.get(key, {})) for name, key in _BROWS.items()]
    perfect_sync = [clip(name, dict.fromkeys(ingredients(name, by_spelling), 1.0)) for name in ARKIT_NAMES]
    consonants = [clip(name, {f"vrc.v_{name.lower()}": 1.0}) for name in CONSONANTS]
    return [
        *(one for one in (*presets, *brows) if one.binds),
        *(perfect_sync if any(one.binds for one in perfect_sync) else ()),
        *(consonants if all(one.binds for one in consonants) else ()),
    ]
