"""Picks the eyes and the mouth among the peaks of one reading, and says how likely it is that they are right."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import expit

from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from . import framing
from .readout import Peak, Reading

# These are in face sizes.
_HEAD_REACH = 2.4  # The head's measures are read within this distance of the head's peak.
_PEAKS_APART = 0.3  # Two peaks that are closer are one feature.
# The deviation of the mouth from the eyes' line of symmetry is the first, plus the second times the sine of the yaw.
_ASYMMETRY, _ASYMMETRY_PER_YAW = 0.1, 0.4

_SIZE_SPREAD = 0.5  # The deviation of the logarithm of the face's size from what the head's look suggests.
_EYE_PEAKS, _MOUTH_PEAKS = 4, 3
_LEAST_CHANCE = 0.01  # No peak counts as less likely than this, so that one cannot outweigh the rest.


@dataclass(frozen=True, eq=False)
class Choice:
    """One eye or two, the left first, and a mouth. `misfit` is 0 if their number and places suit the head."""

    eyes: tuple[Peak, ...]
    mouth: Peak
    misfit: float

    @property
    def score(self) -> float:
        heights = np.array([self.eyes[0].height, self.eyes[-1].height, self.mouth.height])
        return float(np.log(heights + _LEAST_CHANCE).sum() - self.misfit)


@dataclass(frozen=True, eq=False)
class Arrangement:
    """The clearest head of a reading. Places and lengths are in the reading's view space."""

    reading: Reading

    @cached_property
    def head(self) -> Peak:
        return self.reading.peaks("head")[0]

    @cached_property
    def _on_head(self) -> Floats:
        """(k,) weights of the patches. Another head in the picture must not count."""
        reading = self.reading
        reach = _HEAD_REACH * max(reading.span("face size", self.head.weights), reading.patch)
        is_near = length(reading.cells.mean(axis=1) - self.head.place) < reach
        return np.asarray(expit(reading.outputs("head")).mean(axis=1) * is_near + 1e-30)

    @cached_property
    def size(self) -> float:
        """The face's size, as the look of the whole head suggests it."""
        return self.reading.span("face size", self._on_head)

    @cached_property
    def axes(self) -> Floats:
        """The face's left, up and forward, as the look of the whole head suggests them."""
        return framing.axes_towards(*(self.reading.measure(name, self._on_head) for name in ("forward", "up")))

    @cached_property
    def _mouths(self) -> list[Peak]:
        return self.reading.peaks("mouth", _MOUTH_PEAKS, _PEAKS_APART * self.size)

    @cached_property
    def choice(self) -> Choice:
        """The strongest peaks that lie as a face's do."""
        eyes = self.reading.peaks("eye", _EYE_PEAKS, _PEAKS_APART * self.size)
        groups = [some for count in (1, 2) for some in combinations(eyes, count)]
        choices = (self._choice(some, mouth) for some in groups for mouth in self._mouths)
        return max(choices, key=lambda choice: choice.score)

    def _choice(self, eyes: tuple[Peak, ...], mouth: Peak) -> Choice:
        up, rise = unit(self.axes[1, :2]), (eyes[0].place + eyes[-1].place) / 2 - mouth.place
        eyes = tuple(sorted(eyes, key=lambda eye: -float(eye.place @ (rise[1], -rise[0]))))
        between = eyes[0].place - eyes[-1].place
        across = unit(between) if len(eyes) == 2 else up[::-1] * (1, -1)
        span = max(float(length(rise)), float(length(between)), 1e-3 * self.size)
        asymmetry = _ASYMMETRY + _ASYMMETRY_PER_YAW * abs(self.axes[2, 0])
        misfit = (rise @ across / span / asymmetry) ** 2 + (np.log(span / self.size) / _SIZE_SPREAD) ** 2
        lone = expit(self.reading.measure("lone eye", eyes[0].weights + eyes[-1].weights)[0])
        miscount = -np.log((lone if len(eyes) == 1 else 1 - lone) + _LEAST_CHANCE**2)
        return Choice(eyes, mouth, float(misfit / 2 + 1 - unit(rise) @ up + miscount))

    @cached_property
    def promise(self) -> float:
        """From 0 to 1: how much this head is worth a closer look. One that shows its face is worth more."""
        return float(self.head.height + 2 * self.reading.peaks("face")[0].height) / 3

    @cached_property
    def clues(self) -> Floats:
        """What the confidence is fitted on."""
        choice, reading = self.choice, self.reading
        eyes = sorted(eye.height for eye in choice.eyes)
        middle = (choice.eyes[0].place + choice.eyes[-1].place) / 4 + choice.mouth.place / 2
        is_near = length(reading.cells - middle) < max(self.size / 2, reading.patch)
        face = expit(reading.outputs("face"))[is_near].max(initial=0)
        heights = np.log(np.array([eyes[0], eyes[-1], choice.mouth.height, face, self.head.height]) + _LEAST_CHANCE)
        one, other = (unit(eye.weights @ reading.features) for eye in (choice.eyes[0], choice.eyes[-1]))
        # A nose can pass for a beak, and a lower lip for a mouth. The real mouth then has a peak too.
        rival = max((peak.height for peak in self._mouths if peak is not choice.mouth), default=0)
        fit = one @ other, min(choice.misfit, 3), len(eyes), self.axes[1, 1], self.axes[2, 2]
        return np.asarray(np.r_[heights, fit, np.log(rival + _LEAST_CHANCE)])

    @cached_property
    def confidence(self) -> float:
        """The chance that the picture shows a face, and that the choice is its eyes and mouth."""
        return float(expit(np.r_[self.clues, 1] @ self.reading.readout["confidence"][:, 0]))
