"""The emotions and visemes that come with the controls, as poses."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

import numpy as np

from ....solver.model.arrays import Floats
from ....solver.model.result import Motion
from ....solver.review.quality import Reviewer
from ....solver.review.rig import Rig
from ...built_in import built_in_face
from ...names.platforms import Recipe, platform_sets
from ...names.spellings import by_arkit_name
from ...review.portrait import Portrait
from .design import DRAGS, TARGET, ControlChannel, KeyControl, to_channels, whole_of

THUMBNAIL = 128  # This is in pixels.
_EMOTIONS = ("neutral", "happy", "angry", "sad", "relaxed", "surprised")


@dataclass(frozen=True)
class ControlPose:
    """`channels` has every control that the pose is about, so that it replaces the one before."""

    name: str
    kind: str
    recipe: Recipe
    channels: dict[ControlChannel, float]


def _pose(name: str, kind: str, recipe: Recipe, roles: list[str]) -> ControlPose:
    wanted = {KeyControl(role): np.array(recipe.get(whole_of(role), 0)) for role in roles}
    return ControlPose(name, kind, recipe, {channel: float(value) for channel, value in to_channels(wanted).items()})


def poses() -> list[ControlPose]:
    """Return the poses. An emotion leaves the gaze alone, and a viseme all but the mouth."""
    face = [role for role, (drag, *_) in DRAGS.items() if drag.control.parent != TARGET.name]
    mouth = [role for role in face if DRAGS[role][0].control.region == "Mouth"]
    emotions, visemes = platform_sets()["vrm"].keys, platform_sets()["oculus"].keys
    return [
        *(_pose(f"Face {name.title()}", "Emotion", emotions.get(name, {}), face) for name in _EMOTIONS),
        *(_pose(f"Viseme {name.split('_')[1].upper()}", "Viseme", recipe, mouth) for name, recipe in visemes.items()),
    ]


@cache
def thumbnails() -> dict[str, Floats]:
    """Return a (size, size, 4) picture of each pose on the built-in face, bottom row first."""
    face = built_in_face().face
    stage = Reviewer.of(face).full_stage()
    rig = Rig(stage.head, cache(lambda name: Motion.of(face.keys[name])), by_arkit_name(face.keys))
    portrait, opaque = Portrait(stage, THUMBNAIL), np.ones((THUMBNAIL, THUMBNAIL), np.float32)
    return {pose.name: np.dstack([portrait.posed(rig.motion(pose.recipe)).clip(0, 1), opaque]) for pose in poses()}
