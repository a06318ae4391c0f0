"""The emotions and visemes that come with the controls, as poses."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...names.platforms import Recipe, platform_sets
from .design import DRAGS, TARGET, Binding, ControlChannel, to_channels, whole_of

_EMOTIONS = ("neutral", "happy", "angry", "sad", "relaxed", "surprised")


@dataclass(frozen=True)
class Pose:
    name: str
    kind: str
    channels: dict[ControlChannel, float]


def _pose(name: str, kind: str, recipe: Recipe, roles: list[str]) -> Pose:
    """Set every one of the `roles`, so that a pose replaces the last. A split key takes the weight of the whole."""
    wanted = {Binding(role): np.array(recipe.get(whole_of(role), 0)) for role in roles}
    return Pose(name, kind, {channel: float(value) for channel, value in to_channels(wanted).items()})


def poses() -> list[Pose]:
    """Return the poses. An emotion leaves the gaze alone, and a viseme all but the mouth."""
    face = [role for role, (drag, *_) in DRAGS.items() if drag.control.parent != TARGET.name]
    mouth = [role for role in face if DRAGS[role][0].control.region == "Mouth"]
    emotions = {name: platform_sets()["vrm"].keys.get(name, {}) for name in _EMOTIONS}
    return [
        *(_pose(f"Face {name.title()}", "Emotion", recipe, face) for name, recipe in emotions.items()),
        *(
            _pose(f"Viseme {name.removeprefix('viseme_').upper()}", "Viseme", recipe, mouth)
            for name, recipe in platform_sets()["oculus"].keys.items()
        ),
    ]
