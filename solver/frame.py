"""The face's own axes and size, from its marks. No world axis or unit is assumed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, length, unit
from .curves import resample
from .errors import MarkError
from .marks import MOUTH, Loop
from .names import LIPS

# The columns of every array in face space. Left is the character's.
LEFT, UP, FORWARD = 0, 1, 2


@dataclass(frozen=True, eq=False)
class Frame:
    """Face space: the origin is between the mouth's corners, and one unit is about mouth to eyes."""

    origin: Floats
    axes: Floats  # rows: left, up, forward
    size: float

    def points_in(self, points: Floats) -> Floats:
        return np.asarray((points - self.origin) @ self.inward)

    @property
    def inward(self) -> Floats:
        """Row vectors times this are in face space."""
        return np.asarray(self.axes.T / self.size)

    @property
    def outward(self) -> Floats:
        """Row vectors in face space times this are in the mesh's space."""
        return np.asarray(self.axes * self.size)


def face_size(mouth: Floats, eyes: Floats) -> float:
    """Mouth to eyes, or eye to eye where that is more, from the centres of the openings."""
    return float(max(length(eyes.mean(axis=0) - mouth), length(eyes[0] - eyes[-1])))


def find_frame(points: Floats, loops: Mapping[str, Loop], bulk: Floats) -> Frame:
    """The frame of a head whose skin has its centre of area at `bulk`."""
    mouth = loops[MOUTH]
    lips = (resample(points[mouth.upper], 9) + resample(points[mouth.lower], 9)) / 2
    origin = lips[[0, -1]].mean(axis=0)
    eyes = np.array([points[loop.upper[[0, -1]]].mean(axis=0) for name, loop in loops.items() if name != MOUTH])
    across, rise = lips[-1] - lips[0], eyes.mean(axis=0) - origin
    width, between_eyes = length(across), eyes[-1] - eyes[0]
    left = unit(across + between_eyes * np.sign(between_eyes @ across))
    rise -= left * (rise @ left)
    if length(rise) < 0.1 * width:
        raise MarkError("The lips are marked level with the eyes: mark each on its own loop", LIPS[0], mouth.upper)
    up = unit(rise)
    forward = np.cross(left, up)
    if forward @ (origin + rise / 2 - bulk) < 0:
        left, forward = -left, -forward

    # The line from mouth to eyes leans back on a snout, whose long lips show its direction better.
    arch = lips[3:6].mean(axis=0) - origin
    depth = max(arch @ forward, 0)
    pitch = np.arctan2(arch @ up, depth) * depth**2 / (depth**2 + (0.3 * width) ** 2)
    up, forward = up * np.cos(pitch) - forward * np.sin(pitch), forward * np.cos(pitch) + up * np.sin(pitch)
    return Frame(origin, np.array([left, up, forward]), face_size(origin, eyes))
