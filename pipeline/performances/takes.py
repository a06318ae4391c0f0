"""A take is a performance as weights over time. This module filters takes and maps them to a rig's keys."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...solver.model.arrays import Floats, Ints
from ...solver.model.errors import TransferError
from ...solver.review.mixes import MIXES, Mix, extremes
from ..names.meanings import VOWELS, meaning_of, stand_in_mix
from ..names.platforms import platform_sets
from ..names.spellings import ARKIT_NAMES, arkit_name, by_arkit_name
from ..report import counted, listed
from .clips import WeightsClip
from .thinning import peaks

MAX_SECONDS = 4 * 3600
MAX_SMOOTHING = 1.0  # This is in seconds.
MAX_STRENGTH = 2.0
REGIONS = ("mouth", "eyes", "brows")
TURNED = ("head", "leftEye", "rightEye")
AXES = ("Yaw", "Pitch", "Roll")
# These sums of keys are highest where the lids or the lips are shut.
_CLOSING: dict[str, dict[str, float]] = {
    "eyes": {"eyeBlinkLeft": 1, "eyeBlinkRight": 1},
    "mouth": {"mouthClose": 1, "jawOpen": -1, "mouthPressLeft": 0.5, "mouthRollLower": 0.3},
}
_LEAST_CLOSING = 0.1  # A closure changes such a sum by at least this weight.
_ARTICULATORS = (
    *("jaw", "mouthClose", "mouthFunnel", "mouthPucker", "mouthRoll", "mouthPress"),
    *("mouthLowerDown", "mouthUpperUp", "mouthShrug", "mouthStretch"),
)
RATE = 60  # A performance that has no rate of its own gets this many samples a second.
_NEUTRAL_SECONDS = 0.1  # The neutral pose is the median over this long to each side, which removes jitter.
_VISEME = re.compile(r"(?:^|[._])v(?:iseme)?_([a-z]{1,3})$", re.IGNORECASE)  # This matches vrc.v_aa and viseme_PP.


@dataclass(frozen=True, eq=False)
class Take:
    """(k,) `weights` from 0 to 1 for ARKit keys or VRChat's visemes, at (k,) ascending `times` in seconds from 0.

    A capture may have (k,) `angles` in radians, from `headYaw` to `rightEyeRoll`. They apply in the order of `AXES`.
    Yaw turns to the character's left, pitch turns down, and roll tilts to its right. The eyes turn in the head.

    Speech also has its `visemes`, which a face that has them all plays in place of the `weights`.
    """

    name: str
    times: Floats
    weights: Mapping[str, Floats]
    notes: tuple[str, ...] = ()
    angles: Mapping[str, Floats] = field(default_factory=dict)
    visemes: Mapping[str, Floats] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return float(self.times[-1])

    def at(self, seconds: float) -> dict[str, float]:
        return {name: float(np.interp(seconds, self.times, values)) for name, values in self.weights.items()}

    def closures(self, region: str, least: float = -np.inf) -> Ints:
        """Return the samples at which the eyes or the mouth are most shut, the tightest last.

        How shut they are must be at least `least`. It is 0 for open eyes, and for lips that just meet.
        """
        weights, zeros = self.in_arkit_keys(), np.zeros(len(self.times))
        shut = sum((sign * weights.get(name, zeros) for name, sign in _CLOSING[region].items()), zeros)
        found = peaks(shut, _LEAST_CLOSING)
        found = found[(found > 0) & (found < len(shut) - 1) & (shut[found] >= least)]
        return found[np.argsort(shut[found], kind="stable")]

    @property
    def is_lip_sync(self) -> bool:
        return bool(self.visemes) or not self.weights.keys() <= set(ARKIT_NAMES)

    def at_rate(self, rate: float) -> Take:
        """Resample the take at `rate` frames a second. Gaps are interpolated linearly.

        A blink or a lip closure can fall between two frames. The nearest frame then shows that moment.
        """
        times = np.arange(round(self.seconds * rate) + 1) / rate
        moments = {region: times.copy() for region in REGIONS}
        for region in _CLOSING:
            closures = self.closures(region)
            moments[region][np.round(self.times[closures] * rate).astype(int)] = self.times[closures]
        sampled, visemes = (
            {name: np.interp(moments[region_of(name)], self.times, values) for name, values in curves.items()}
            for curves in (self.weights, self.visemes)
        )
        return replace(
            self,
            times=times,
            weights=sampled,
            visemes=visemes,
            angles={name: np.interp(times, self.times, values) for name, values in self.angles.items()},
        )

    def from_neutral(self, seconds: float) -> Take:
        """Rescale the weights so that the pose at this time becomes the rest pose, while a weight of 1 stays 1."""
        if not 0 <= seconds <= self.seconds + _NEUTRAL_SECONDS:
            raise TransferError(
                f'The neutral frame is {seconds:g} s into "{self.name}", which lasts {self.seconds:.1f} s'
            )
        around = np.linspace(seconds - _NEUTRAL_SECONDS, seconds + _NEUTRAL_SECONDS, 13)
        curves = {**self.weights, **self.angles}
        rests = {name: np.median(np.interp(around, self.times, values)) for name, values in curves.items()}
        return replace(
            self,
            weights={
                name: ((values - rests[name]) / max(1 - rests[name], 0.1)).clip(0, 1)
                for name, values in self.weights.items()
            },
            angles={name: values - rests[name] for name, values in self.angles.items()},
        )

    def smoothed(self, seconds: float) -> Take:
        """Smooth with a centred window of about this length. Blinks are skipped, as a smoothed one would not shut."""
        if not 0 <= seconds <= MAX_SMOOTHING:
            raise TransferError(f"Smoothing must be from 0 to {MAX_SMOOTHING:g} seconds, not {seconds:g}")
        if not (radius := round(seconds * RATE / 2)):
            return self
        even, window = self.at_rate(RATE), np.hanning(2 * radius + 3)[1:-1]

        def smooth(curves: Mapping[str, Floats]) -> dict[str, Floats]:
            return {
                name: values
                if name.startswith("eyeBlink")
                else np.convolve(np.pad(values, radius, "edge"), window / window.sum(), "valid")
                for name, values in curves.items()
            }

        return replace(even, weights=smooth(even.weights), visemes=smooth(even.visemes), angles=smooth(even.angles))

    def limited(self, regions: str | Iterable[str] | None = None, strength: float = 1.0) -> Take:
        """Return the take's motion in these `REGIONS`, or in all, times `strength`. The head's angles always stay."""
        chosen = REGIONS if regions is None else [regions] if isinstance(regions, str) else list(regions)
        if not chosen or not set(chosen) <= set(REGIONS):
            raise TransferError(f"The regions must be among {', '.join(REGIONS)}, not {list(chosen) or 'none'}")
        if not 0 < strength <= MAX_STRENGTH:
            raise TransferError(f"The strength must be above 0 and at most {MAX_STRENGTH:g}, not {strength:g}")
        weights, visemes = (
            {name: (strength * values).clip(0, 1) for name, values in curves.items() if region_of(name) in chosen}
            for curves in (self.weights, self.visemes)
        )
        if not weights:
            raise TransferError(f'"{self.name}" does not move the {" or the ".join(chosen)}')
        return replace(
            self,
            weights=weights,
            visemes=visemes,
            angles={
                name: strength * values
                for name, values in self.angles.items()
                if "eyes" in chosen or name.startswith("head")
            },
        )

    def in_arkit_keys(self) -> dict[str, Floats]:
        """Return the weights with each viseme replaced by its mix of ARKit keys."""
        recipes = platform_sets()["vrchat"].keys
        found: dict[str, Floats] = {}
        for name, values in self.weights.items():
            for key, weight in ({name: 1.0} if name in ARKIT_NAMES else recipes[name]).items():
                found[key] = found.get(key, 0) + weight * values
        return found

    def as_clip(self, key_names: Sequence[Sequence[str]], head: str, rate: float) -> tuple[WeightsClip, list[str]]:
        """Return the take as a clip at `rate` frames a second, and notes for the user.

        `key_names` has the keys of a head and then of each of its parts. The clip uses their spellings.
        """
        take = self.at_rate(rate)
        weights = take._weights_for(key_names[0])
        spelled = [by_arkit_name(names) | _visemes(weights, names) for names in key_names]
        curves = {own: weights[name] for names in spelled for name, own in names.items() if name in weights}
        if not curves:
            raise TransferError(
                f'"{head}" has none of the ARKit keys that "{self.name}" moves. Transfer expressions first'
            )
        lacking = [name for name, values in weights.items() if values.any() and not any(name in own for own in spelled)]
        notes = [*self.notes, *([f"The face lacks {listed(lacking)}"] if lacking else [])]
        return WeightsClip(self.name, take.times, curves), notes

    def _weights_for(self, key_names: Sequence[str]) -> Mapping[str, Floats]:
        """Return the visemes if these keys include them all, or else ARKit weights, or failing that the five vowels."""
        spoken = self.visemes or self.weights
        visemes = [name for name in spoken if name not in ARKIT_NAMES]
        if visemes and len(_visemes(visemes, key_names)) == len(visemes):
            return spoken
        if not visemes or "jawOpen" in by_arkit_name(key_names) or len(_visemes(VOWELS, key_names)) < len(VOWELS):
            return self.in_arkit_keys()
        found: dict[str, Floats] = {}
        for name, values in spoken.items():
            meaning = meaning_of(name) or name
            for vowel, weight in (stand_in_mix(meaning) or {meaning: 1.0}).items():
                found[vowel] = found.get(vowel, 0) + weight * values
        return found

    def mixes(self) -> list[Mix]:
        """Return the mixes to review: the take's most extreme frames, and the standard tests of gaze and lip seal."""
        weights = self.in_arkit_keys()
        frames = extremes(list(weights), np.column_stack(list(weights.values())), self.times)
        return [*frames, *(mix for mix in MIXES if mix.seals or mix.looks_aside)]


@dataclass(frozen=True)
class ImportedTake:
    """The new `action`'s name, its first and last `frames`, and the `keys` that it animates."""

    action: str
    frames: tuple[int, int]
    keys: list[str]
    warnings: list[str]
    notes: list[str]

    def summary(self) -> str:
        return (
            f'"{self.action}" animates {counted(len(self.keys), "key")} from frame {self.frames[0]} to {self.frames[1]}'
        )


def region_of(key: str) -> str:
    """Return which of the `REGIONS` an ARKit key, in any spelling, or a viseme moves."""
    name = arkit_name(key) or ""
    return "brows" if name.startswith("brow") else "eyes" if name.startswith(("eye", "cheekSquint")) else "mouth"


def is_articulation(key: str) -> bool:
    """Whether a key is a viseme, or one of the ARKit keys that shape speech. Smiles and frowns are not."""
    return bool(_VISEME.search(key)) or meaning_of(key) in VOWELS or (arkit_name(key) or "").startswith(_ARTICULATORS)


def _visemes(wanted: Iterable[str], key_names: Iterable[str]) -> dict[str, str]:
    """Map each viseme among the `wanted` to the key that means it. A key that is named as a viseme is preferred."""
    own = {meaning_of(name): name for name in sorted(key_names, key=lambda name: bool(_VISEME.search(name)))}
    return {name: own[meaning_of(name)] for name in wanted if name not in ARKIT_NAMES and meaning_of(name) in own}


def review_mixes(take: Take | None) -> Sequence[Mix]:
    return take.mixes() if take else MIXES


def eased(name: str, poses: Sequence[tuple[float, Mapping[str, float]]]) -> Take:
    """Return a take that reaches each pose at its time in seconds, with a smoothstep from one pose to the next."""
    reached = np.array([seconds for seconds, _ in poses])
    times = np.union1d(np.arange(0, reached[-1], 1 / RATE).round(4), reached.round(4))
    index = np.interp(times, reached, np.arange(len(poses)))
    t = index % 1
    index += t * t * (3 - 2 * t) - t
    keys = dict.fromkeys(key for _, pose in poses for key in pose)
    return Take(
        name,
        times,
        {key: np.interp(index, np.arange(len(poses)), [pose.get(key, 0.0) for _, pose in poses]) for key in keys},
    )
