"""What one picture says about a face in space: where its features are, and from where to look next."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.camera import Camera
from ..geometry.vectors import length, unit
from ..model.arrays import Floats
from ..model.names import EYE_OUTLINES, MOUTH_OUTLINE
from . import framing
from .arrangement import Arrangement
from .drawing import Picture

FACE_AHEAD = 0.4  # The face lies this many face sizes before the point that the head's map peaks at.
_LEAST_FOR_AIMING = 0.15  # Below this confidence, the next picture is aimed by the head and not by the features.
_LEAST_PATCHES = 1.5  # It is also aimed by the head if the face's size is below this many patches.
_RIM_RADIUS = 0.6  # The skin round a feature is sampled this many of its widths from its middle.
# The eyes give the face's left, unless the head's own look is squarer to the line up from the mouth by this sine.
_ASKEW = 0.25
_UPRIGHT = np.cos(np.radians(25))  # A face that leans by less from the character's up axis is taken to stand upright.


@dataclass(frozen=True, eq=False)
class Spot:
    """The middle of an eye or of the lips, as deep as its rim or the surface in view, and the feature's width."""

    centre: Floats
    width: float


@dataclass(frozen=True, eq=False)
class Glimpse:
    """A picture with what was read in it. `standing` is the character's unit up axis, if it is known."""

    picture: Picture
    seen: Arrangement
    standing: Floats | None

    @cached_property
    def spots(self) -> dict[str, Spot]:
        """By the names of their outlines. A lone eye is the left."""
        choice, reading = self.seen.choice, self.seen.reading
        width = reading.span("eye width", choice.eyes[0].weights + choice.eyes[-1].weights)
        found = {name: (eye, width) for name, eye in zip(EYE_OUTLINES, choice.eyes, strict=False)}
        found[MOUTH_OUTLINE] = choice.mouth, reading.span("mouth width", choice.mouth.weights)
        return {name: self._spot(peak.place, width) for name, (peak, width) in found.items()}

    def _spot(self, place: Floats, width: float) -> Spot:
        """An empty socket or an open mouth shows what is far behind it, so the spot is no deeper than its rim."""
        picture, turns = self.picture, np.linspace(0, 2 * np.pi, 12, endpoint=False)
        around = picture.nearness[picture.pixels_at(place + _RIM_RADIUS * width * np.c_[np.cos(turns), np.sin(turns)])]
        nearness = max(picture.nearness[picture.pixels_at(place)], np.median(around))
        return Spot(picture.camera.from_view(np.r_[place, nearness]), width)

    @cached_property
    def next_camera(self) -> Camera:
        """The portrait that would face the head squarely."""
        camera, seen = self.picture.camera, self.seen
        left, up, forward = seen.axes @ camera.axes
        if seen.confidence < _LEAST_FOR_AIMING or seen.size < _LEAST_PATCHES * seen.reading.patch:
            # The point in view lies on the head's near side, which is not the face if the head is turned away.
            behind = (1 - forward @ camera.axes[2]) / 2
            centre = self.picture.surface_at(seen.head.place)
            centre = centre + seen.size * behind * (2 * FACE_AHEAD * forward - camera.axes[2])
            return framing.portrait(centre, self._levelled(forward, up), seen.size)
        *eyes, mouth = (spot.centre for spot in self.spots.values())
        between, rise = (eyes[0] + eyes[-1]) / 2, (eyes[0] + eyes[-1]) / 2 - mouth
        # An eye at the side of a head is grazed by the view, so its depth may be that of the neck behind it.
        if len(eyes) == 2 and abs(unit(eyes[0] - eyes[1]) @ unit(rise)) - abs(left @ unit(rise)) < _ASKEW:
            left = unit(eyes[0] - eyes[1])
        # The line from a snout's mouth to its eyes leans back, so it counts for less than the head's own look.
        up = unit(up + unit(rise - forward * (rise @ forward))) if len(eyes) == 1 else up + unit(rise) / 3
        axes = self._levelled(np.cross(left, up), up)
        size = float(max(length(eyes[0] - eyes[-1]), length(axes[:2] @ rise)))
        # If a nose was taken for the mouth, a picture of that size would leave the real mouth out.
        size = max(size, (size * seen.size) ** 0.5)
        return framing.portrait((between + mouth) / 2, axes * [[-1], [1], [-1]] if self._is_hollow else axes, size)

    @property
    def _is_hollow(self) -> bool:
        """Whether the face is seen from inside, where it looks much the same. Neither sign is enough alone."""
        picture, choice = self.picture, self.seen.choice
        middle = (choice.eyes[0].place + choice.eyes[-1].place) / 4 + choice.mouth.place / 2
        places = picture.cells.reshape(-1, 2)
        radii, pixels = length(places - middle) / self.seen.size, picture.pixels_at(places)
        on_face = (radii < 1) & (picture.triangles[pixels] >= 0)
        if picture.is_back[pixels][on_face].sum() <= max(on_face.sum() / 2, 1):
            return False
        return bool(np.cov(radii[on_face], picture.nearness[pixels][on_face])[0, 1] > 0)

    def _levelled(self, forward: Floats, up: Floats) -> Floats:
        axes = framing.axes_towards(forward, up)
        if self.standing is None or axes[1] @ self.standing < _UPRIGHT:
            return axes
        return framing.axes_towards(axes[2] - self.standing * (axes[2] @ self.standing), self.standing)
