"""A performance as weights over time, and what it comes to on the keys of one rig."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..solver.model.arrays import Floats
from ..solver.model.errors import TransferError
from ..solver.review.mixes import MIXES, Mix, extremes
from .platforms import platform_sets
from .spellings import ARKIT_NAMES, by_arkit_name

MAX_SECONDS = 4 * 3600
MAX_SMOOTHING = 1.0  # seconds
RATE = 60  # samples a second, where a performance has none of its own
_NEUTRAL_SECONDS = 0.1  # to each side of a neutral frame, to even out the tracker's jitter
# A viseme of VRChat's also goes by these names.
_VISEME_PREFIXES = ("vrc.v_", "viseme_", "v_")


@dataclass(frozen=True, eq=False)
class Take:
    """`weights` from 0 to 1 at ascending `times`, in seconds from 0. They are of ARKit keys or of VRChat's visemes."""

    name: str
    times: Floats
    weights: Mapping[str, Floats]
    notes: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return float(self.times[-1])

    def at(self, seconds: float) -> dict[str, float]:
        return {name: float(np.interp(seconds, self.times, values)) for name, values in self.weights.items()}

    def at_rate(self, rate: float) -> Take:
        """One sample for each frame. A frame in a gap is blended from both its ends."""
        times = np.arange(round(self.seconds * rate) + 1) / rate
        return replace(
            self,
            times=times,
            weights={name: np.interp(times, self.times, values) for name, values in self.weights.items()},
        )

    def from_neutral(self, seconds: float) -> Take:
        """The face at that time becomes the face at rest, and a full weight stays full."""
        if not 0 <= seconds <= self.seconds + _NEUTRAL_SECONDS:
            raise TransferError(
                f'The neutral frame is {seconds:g} s into "{self.name}", which lasts {self.seconds:.1f} s'
            )
        around = np.linspace(seconds - _NEUTRAL_SECONDS, seconds + _NEUTRAL_SECONDS, 13)
        rests = {name: np.median(np.interp(around, self.times, values)) for name, values in self.weights.items()}
        return replace(
            self,
            weights={
                name: ((values - rests[name]) / max(1 - rests[name], 0.1)).clip(0, 1)
                for name, values in self.weights.items()
            },
        )

    def smoothed(self, seconds: float) -> Take:
        """Blurred over about this long, without delay. Blinks are left, as a blurred one never shuts."""
        if not 0 <= seconds <= MAX_SMOOTHING:
            raise TransferError(f"Smoothing must be from 0 to {MAX_SMOOTHING:g} seconds, not {seconds:g}")
        if not (reach := round(seconds * RATE / 2)):
            return self
        even, window = self.at_rate(RATE), np.hanning(2 * reach + 3)[1:-1]
        weights = {
            name: values
            if name.startswith("eyeBlink")
            else np.convolve(np.pad(values, reach, "edge"), window / window.sum(), "valid")
            for name, values in even.weights.items()
        }
        return replace(even, weights=weights)

    def in_arkit_keys(self) -> dict[str, Floats]:
        """The weights, with each viseme as its mix of ARKit keys."""
        recipes = platform_sets()["vrchat"].keys
        found: dict[str, Floats] = {}
        for name, values in self.weights.items():
            for key, share in ({name: 1.0} if name in ARKIT_NAMES else recipes[name]).items():
                found[key] = found.get(key, 0) + share * values
        return found

    def on_keys(self, key_names: Sequence[str], owner: str | None) -> tuple[dict[str, Floats], list[str]]:
        """The weights under a rig's own key names, and the keys that the take moves and the rig lacks.

        The rig of a named `owner` must have some.
        """
        spelled = {
            name.lower().rpartition(prefix)[2]: name
            for prefix in _VISEME_PREFIXES
            for name in key_names
            if prefix in name.lower()
        }
        visemes = {name: spelled.get(name.removeprefix(_VISEME_PREFIXES[0])) for name in self.weights}
        if all(visemes.values()):
            return {str(visemes[name]): values for name, values in self.weights.items()}, []
        own, weights = by_arkit_name(key_names), self.in_arkit_keys()
        if owner and not own.keys() & weights.keys():
            raise TransferError(
                f'"{owner}" has none of the ARKit keys that "{self.name}" moves. Transfer expressions first'
            )
        lacking = [name for name, values in weights.items() if name not in own and values.any()]
        return {own[name]: values for name, values in weights.items() if name in own}, lacking

    def mixes(self) -> list[Mix]:
        """For a review: the take's most extreme frames, and the review's own tests of gaze and of sealed lips."""
        weights = self.in_arkit_keys()
        frames = extremes(list(weights), np.column_stack(list(weights.values())), self.times)
        return [*frames, *(mix for mix in MIXES if mix.seals or mix.looks_aside)]


def eased(name: str, poses: Sequence[tuple[float, Mapping[str, float]]]) -> Take:
    """A take that eases from each pose to the next. Each is reached at its time, in seconds."""
    reached = np.array([seconds for seconds, _ in poses])
    times = np.union1d(np.arange(0, reached[-1], 1 / RATE).round(4), reached.round(4))
    place = np.interp(times, reached, np.arange(len(poses)))
    part = place % 1
    place += part * part * (3 - 2 * part) - part
    keys = dict.fromkeys(key for _, pose in poses for key in pose)
    return Take(
        name,
        times,
        {key: np.interp(place, np.arange(len(poses)), [pose.get(key, 0.0) for _, pose in poses]) for key in keys},
    )
