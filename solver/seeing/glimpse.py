"""What one picture says about a face: how sure it is, where the features are, and from where to look next."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
from scipy.special import expit

from ..geometry.camera import Camera
from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE
from . import framing
from .drawing import Picture
from .readout import Peak, Reading

# These are in face sizes.
_HEAD_RADIUS = 1.2  # The head's measures are read within this distance of the head's peak.
_FACE_AHEAD = 0.4  # The face lies this far before the point that the head's map peaks at.
_EYES_APART = 0.3  # Two peaks that are closer are one eye.
_ASYMMETRY = 0.25  # The deviation of the mouth from the eyes' line of symmetry.
_LEAST_RISE = 0.1  # The eyes are at least this far above the mouth.

_EYE_PEAKS, _MOUTH_PEAKS = 4, 3
_LONE_EYE = 0.25  # A pair is preferred if its weaker eye has more than this share of a lone eye's peak.
_LEAST_FOR_AIMING = 0.12  # Below this confidence, the next picture is aimed by the head and not by the features.
_UPRIGHT = np.cos(np.radians(25))  # A face that leans by less from the character's up axis is taken to stand upright.


@dataclass(frozen=True, eq=False)
class Spot:
    """The middle of an eye or of the lips, on the surface in view, and the feature's width."""

    centre: Floats
    width: float


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A picture with its reading. `standing` is the character's unit up axis, if it is known."""

    picture: Picture
    reading: Reading
    standing: Floats | None

    @cached_property
    def head(self) -> Peak:
        return self.reading.peaks("head")[0]

    @cached_property
    def _on_head(self) -> Floats:
        """(k,) weights of the patches. Another head in the picture must not count."""
        reading = self.reading
        reach = max(_HEAD_RADIUS * reading.span("face size", self.head.weights), 1.5 * reading.patch)
        is_near = length(reading.cells.mean(axis=1) - self.head.place) < 2 * reach
        return np.asarray(expit(reading.outputs("head")).mean(axis=1) * is_near + 1e-30)

    @cached_property
    def _head_size(self) -> float:
        return self.reading.span("face size", self._on_head)

    @cached_property
    def _head_axes(self) -> Floats:
        """The face's axes in view space, as the look of the whole head suggests them."""
        return framing.axes_towards(*(self.reading.measure(name, self._on_head) for name in ("forward", "up")))

    @cached_property
    def _peaks(self) -> tuple[float, tuple[Peak, ...], Peak]:
        """The strongest peaks that lie as a face's do: their score, one eye or two, and the mouth."""
        size = self._head_size
        eyes = self.reading.peaks("eye", _EYE_PEAKS, _EYES_APART * size)
        mouths = self.reading.peaks("mouth", _MOUTH_PEAKS, _EYES_APART * size)
        up = unit(self._head_axes[1, :2])

        def score(chosen: tuple[Peak, ...], mouth: Peak) -> float:
            rise = (chosen[0].place + chosen[-1].place) / 2 - mouth.place
            across = unit(chosen[0].place - chosen[1].place) if len(chosen) == 2 else up[::-1] * (1, -1)
            if length(rise) < _LEAST_RISE * size:
                return 0.0
            strength = chosen[0].height * chosen[-1].height * (1 if len(chosen) == 2 else _LONE_EYE) * mouth.height
            span = max(length(rise), length(chosen[0].place - chosen[-1].place))
            misfit = (rise @ across / span / _ASYMMETRY) ** 2 + (np.log(span / size) / 0.5) ** 2
            return float(strength * np.exp(-misfit / 2 + unit(rise) @ up - 1))

        choices = [(chosen, mouth) for count in (1, 2) for chosen in combinations(eyes, count) for mouth in mouths]
        return max(((score(*choice), *choice) for choice in choices), key=lambda scored: scored[0])

    @cached_property
    def confidence(self) -> float:
        """From 0 to 1: the geometric mean of the peaks of the eyes, the mouth and the face as a whole."""
        score, eyes, mouth = self._peaks
        middle = (eyes[0].place + eyes[-1].place) / 4 + mouth.place / 2
        is_near = length(self.reading.cells - middle) < max(self._head_size / 2, self.reading.patch)
        face = expit(self.reading.outputs("face"))[is_near].max(initial=0)
        return float((score / (1 if len(eyes) == 2 else _LONE_EYE) * face) ** (1 / 4))

    @cached_property
    def spots(self) -> dict[str, Spot]:
        """By the names of their outlines. A lone eye is the left."""
        _, eyes, mouth = self._peaks
        rise = eyes[0].place + eyes[-1].place - 2 * mouth.place
        eyes = tuple(sorted(eyes, key=lambda eye: -float(eye.place @ (rise[1], -rise[0]))))
        width = self.reading.span("eye width", sum(eye.weights for eye in eyes) + np.zeros(1))
        spots = {name: Spot(self.picture.surface_at(eye.place), width) for name, eye in zip(EYE_OUTLINES, eyes, strict=False)}
        spots[MOUTH_OUTLINE] = Spot(self.picture.surface_at(mouth.place), self.reading.span("mouth width", mouth.weights))
        return spots

    @cached_property
    def next_camera(self) -> Camera:
        """The portrait that would face the head squarely."""
        camera = self.picture.camera
        left, up, forward = self._head_axes @ camera.axes
        if self.confidence < _LEAST_FOR_AIMING or self._head_size < 1.5 * self.reading.patch:
            # The point in view lies on the head's near side, which is not the face if the head is turned away.
            behind = (1 - forward @ camera.axes[2]) / 2
            centre = self.picture.surface_at(self.head.place)
            centre = centre + self._head_size * behind * (2 * _FACE_AHEAD * forward - camera.axes[2])
            return framing.portrait(centre, self._levelled(forward, up), self._head_size)
        *eyes, mouth = (spot.centre for spot in self.spots.values())
        between, rise = (eyes[0] + eyes[-1]) / 2, (eyes[0] + eyes[-1]) / 2 - mouth
        if len(eyes) == 2:
            left = unit(unit(eyes[0] - eyes[1]) + left / 2)
        # The line from a snout's mouth to its eyes leans back, so it only counts as much as the head's own look.
        up = unit(up + unit(rise - forward * (rise @ forward))) if len(eyes) == 1 else up + unit(rise) / 3
        axes = self._levelled(np.cross(left, up), up)
        size = max(length(eyes[0] - eyes[-1]), length(axes[:2] @ rise))
        return framing.portrait((between + mouth) / 2, axes, float(size))

    def _levelled(self, forward: Floats, up: Floats) -> Floats:
        axes = framing.axes_towards(forward, up)
        if self.standing is None or axes[1] @ self.standing < _UPRIGHT:
            return axes
        return framing.axes_towards(axes[2] - self.standing * (axes[2] @ self.standing), self.standing)
