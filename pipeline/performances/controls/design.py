"""Which channel of which control gives which key, and the inverse.

Every control has the face's axes: X points to the character's left, Y up and Z forward. The armature is scaled to the
face, so the same locations give the same weights on any character.

Two opposing keys, such as a smile and a frown, share an axis. With location x and scale s along it,

    one = max(x, 0) + (s - 1)        other = max(-x, 0) + (s - 1)

so x is their difference and s - 1 is what they have in common. Any weights can therefore be posed exactly.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ....solver.model.arrays import Floats
from ...names.spellings import ARKIT_NAMES, best_spelled_last, plain_spelling

PREFIX = "ctl_"
SLIDER = "slider"  # This is the role of every key that has no control on the face.
X, Y, Z = range(3)
_DIRECTIONS = {"left": (X, 1), "right": (X, -1), "up": (Y, 1), "down": (Y, -1), "forward": (Z, 1), "back": (Z, -1)}
# A control gives a full key at one of these locations, so that it stays about on the skin that it moves. The jaw, the
# tongue and sliders go far, and the eyes' target, which floats well in front of the face, goes further still.
TRAVEL, LONG_TRAVEL, GAZE_TRAVEL = 0.5, 1.0, 4.0


@dataclass(frozen=True, eq=False)
class Control:
    """One bone. `keys` has the key that each direction gives, and `at` the keys whose motion may show its place.

    A control with a `parent` rides on it. Only the eyes' target adds to its children's keys.
    """

    name: str
    region: str
    shape: str
    keys: Mapping[str, str] = field(default_factory=dict)
    at: tuple[str, ...] = ()
    parent: str = ""
    travel: float = TRAVEL


def _both(name: str, region: str, shape: str, at: str = "", parent: str = "", **keys: str) -> list[Control]:
    """Return a left and a right control. A `*` in a key stands for the side, and `out` points away from the nose."""
    return [
        Control(
            f"{PREFIX}{name}.{side[0]}",
            region,
            shape,
            {{"out": out, "inward": inward}.get(way, way): key.replace("*", side) for way, key in keys.items()},
            tuple(at.replace("*", side).split()),
            parent and PREFIX + parent,
        )
        for side, out, inward in (("Left", "left", "right"), ("Right", "right", "left"))
    ]


def _one(name: str, region: str, shape: str, at: str = "", parent: str = "", **keys: str) -> Control:
    return Control(PREFIX + name, region, shape, keys, tuple(at.split()), parent and PREFIX + parent)


_GAZE = {"out": "eyeLookOut*", "inward": "eyeLookIn*", "up": "eyeLookUp*", "down": "eyeLookDown*"}
_JAW = {"down": "jawOpen", "left": "jawLeft", "right": "jawRight", "forward": "jawForward"}
_MOUTH = {"left": "mouthLeft", "right": "mouthRight", "forward": "mouthPucker", "up": "mouthClose"}
_CORNER = {"up": "mouthSmile*", "down": "mouthFrown*", "out": "mouthStretch*", "back": "mouthDimple*"}
_UPPER_LIP = {"up": "mouthShrugUpper", "forward": "mouthFunnel", "back": "mouthRollUpper"}
TARGET = replace(_one("eyes", "Eyes", "target"), travel=GAZE_TRAVEL)
# Parents come before their children. Some rigs split ARKit's browInnerUp and cheekPuff by side.
CONTROLS = (
    replace(_one("jaw", "Mouth", "jaw", **_JAW), travel=LONG_TRAVEL),
    _one("mouth", "Mouth", "mouth", "", "jaw", **_MOUTH),
    _one("lip_upper", "Mouth", "square", "mouthRollUpper", **_UPPER_LIP),
    _one("lip_lower", "Mouth", "square", "mouthRollLower", "jaw", up="mouthShrugLower", back="mouthRollLower"),
    replace(_one("tongue", "Mouth", "tongue", "", "jaw", forward="tongueOut"), travel=LONG_TRAVEL),
    *_both("lip_upper", "Mouth", "dot", up="mouthUpperUp*"),
    *_both("lip_lower", "Mouth", "dot", "", "jaw", down="mouthLowerDown*", up="mouthPress*"),
    *_both("corner", "Mouth", "diamond", **_CORNER),
    *_both("puff", "Cheeks", "ring", out="cheekPuff"),
    *_both("puff_half", "Cheeks", "ring", out="cheekPuff*"),
    *_both("cheek", "Cheeks", "up", up="cheekSquint*"),
    *_both("nose", "Cheeks", "dot", up="noseSneer*"),
    _one("brow_inner", "Brows", "up", up="browInnerUp"),
    *_both("brow_inner", "Brows", "up", up="browInnerUp*"),
    *_both("brow", "Brows", "brow", up="browOuterUp*", down="browDown*"),
    *_both("lid_upper", "Eyes", "upper lid", down="eyeBlink*", up="eyeWide*"),
    *_both("lid_lower", "Eyes", "lower lid", up="eyeSquint*"),
    TARGET,
    *(replace(eye, travel=GAZE_TRAVEL) for eye in _both("eye", "Eyes", "eye", "eyeBlink*", "eyes", **_GAZE)),
)


class Drag(NamedTuple):
    """A way to raise a key: move a control along an axis. `is_opposed` if the other way gives a key too."""

    control: Control
    axis: int
    sign: int
    is_opposed: bool

    @property
    def bones(self) -> tuple[str, ...]:
        """The controls whose locations add up to the drag."""
        return (self.control.name, TARGET.name) if self.control.parent == TARGET.name else (self.control.name,)


def _drags() -> dict[str, list[Drag]]:
    found: dict[str, list[Drag]] = {}
    for control in CONTROLS:
        ways = [_DIRECTIONS[way] for way in control.keys]
        for (axis, sign), key in zip(ways, control.keys.values(), strict=True):
            found.setdefault(key, []).append(Drag(control, axis, sign, (axis, -sign) in ways))
    return found


# A key's role is its name in `CONTROLS`. A key that several controls give follows the one that is dragged furthest.
DRAGS = _drags()


class KeyControl(NamedTuple):
    """What drives a key: its role, and for a slider that slider's bone."""

    role: str
    slider: str = ""

    @property
    def drags(self) -> list[Drag]:
        return DRAGS.get(self.role) or [Drag(Control(self.slider, "Sliders", SLIDER, travel=LONG_TRAVEL), Y, 1, False)]


class ControlChannel(NamedTuple):
    """A control's "location" or "scale" along one axis."""

    bone: str
    kind: str
    axis: int

    @property
    def rest(self) -> float:
        return float(self.kind == "scale")


def roles_of(*meshes: Iterable[str]) -> dict[str, str]:
    """Return the role of each key that has one, given the names of each mesh's keys.

    Of a mesh's keys that spell one role, the best gets it. The halves of a key have a role only in place of the whole.
    """
    known = {plain_spelling(role): role for role in DRAGS}
    found: dict[str, str] = {}
    for names in meshes:
        spelled = {known[plain]: name for name in best_spelled_last(names) if (plain := plain_spelling(name)) in known}
        found |= {name: role for role, name in spelled.items()}
    return {name: role for name, role in found.items() if role in ARKIT_NAMES or whole_of(role) not in found.values()}


def whole_of(role: str) -> str:
    """Return the ARKit key that a role is, or is one side of."""
    return role if role in ARKIT_NAMES else role.removesuffix("Left").removesuffix("Right")


def formula(binding: KeyControl) -> tuple[str, dict[str, ControlChannel]]:
    """Return a key's weight as an expression that Blender evaluates without Python, and what its variables read.

    The first variable is named for the role, so that a driver says by itself what it is.
    """
    variables: dict[str, ControlChannel] = {}

    def read(bone: str, kind: str, axis: int) -> str:
        name = "abc"[len(variables) - 1] if variables else PREFIX + binding.role
        variables[name] = ControlChannel(bone, kind, axis)
        return name

    terms = []
    for drag in binding.drags:
        term = " + ".join(read(bone, "location", drag.axis) for bone in drag.bones)
        if drag.control.travel != 1:
            term = f"({term}) / {drag.control.travel:g}"
        term = term if drag.sign > 0 else f"-{term}"
        terms.append(f"max({term}, 0) + {read(drag.control.name, 'scale', drag.axis)} - 1" if drag.is_opposed else term)
    weight = terms[0] if len(terms) == 1 else f"max({', '.join(terms)})"
    # A bone's matrix is noisy in its last digits, and Blender skips a key only if its weight is exactly 0.
    return f"round(({weight}) * 1e4) / 1e4", variables


def to_channels(weights: Mapping[KeyControl, Floats]) -> dict[ControlChannel, Floats]:
    """Return the (k,) values of the channels that give these (k,) weights. This inverts `formula`.

    A key that is not given, but opposes one that is, is taken to be 0. The target takes the mean of the eyes' gaze.
    """
    by_axis: dict[tuple[str, int], dict[int, Floats]] = {}
    drags: dict[tuple[str, int], Drag] = {}
    for binding, values in weights.items():
        for drag in binding.drags:
            by_axis.setdefault((drag.control.name, drag.axis), {})[drag.sign] = values
            drags[drag.control.name, drag.axis] = drag
    found: dict[ControlChannel, Floats] = {}
    for (bone, axis), ways in by_axis.items():
        control, ahead, behind = drags[bone, axis].control, ways.get(1, 0.0), ways.get(-1, 0.0)
        found[ControlChannel(bone, "location", axis)] = np.subtract(ahead, behind) * control.travel
        if drags[bone, axis].is_opposed:
            found[ControlChannel(bone, "scale", axis)] = 1 + np.minimum(ahead, behind)
    for axis in (X, Y):
        eyes = [ControlChannel(eye.name, "location", axis) for eye in CONTROLS if eye.parent == TARGET.name]
        if given := [eye for eye in eyes if eye in found]:
            shared = np.mean([found[eye] for eye in given], axis=0)
            found |= {eye: found[eye] - shared for eye in given}
            found[ControlChannel(TARGET.name, "location", axis)] = shared
    return found


def travel_of(channel: ControlChannel) -> float:
    """Return how much a channel changes for a key's full weight."""
    travels = (control.travel for control in CONTROLS if control.name == channel.bone and channel.kind == "location")
    return next(travels, LONG_TRAVEL)


def limits(ranges: Mapping[KeyControl, tuple[float, float]]) -> dict[ControlChannel, tuple[float, float]]:
    """Return how far each channel may go, for keys whose sliders have these ranges. Other channels are locked."""
    found: dict[ControlChannel, tuple[float, float]] = {}

    def widen(channel: ControlChannel, *values: float) -> None:
        known = (*found.get(channel, ()), *values, channel.rest)
        found[channel] = min(known), max(known)

    for binding, (low, high) in ranges.items():
        for drag in binding.drags:
            reach = drag.sign * drag.control.travel
            for bone in drag.bones:
                widen(ControlChannel(bone, "location", drag.axis), reach * low, reach * high)
            if drag.is_opposed:
                widen(ControlChannel(drag.control.name, "scale", drag.axis), 1 + low, 1 + high)
    return found
