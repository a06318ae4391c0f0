"""The face's own axes and size, from its marks. No world axis or unit is assumed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..geometry.curves import resample
from ..geometry.fields import product
from ..geometry.vectors import length, smoothstep, unit
from ..marks.tracing import MOUTH, Loop
from ..model.arrays import Floats
from ..model.errors import MarkError
from ..model.names import LIPS

# The columns of every array in face space. Left is the character's.
LEFT, UP, FORWARD = 0, 1, 2
# Measured on a level human head: the pitch of the mouth-to-eyes line, and the rise of the lining behind the lips.
_BY_EYES, _LINING_RISES = np.radians(-6), np.radians(4)
# In mouth widths: how far the lips' middle is above their corners, and the depths over which their arch gains trust.
_BOW, _ARCHED = 0.02, (0.05, 0.2)
_SNOUT = np.radians(4), np.radians(9)  # a head has a snout if both other cues differ this much from the eyes'
_LINING_PITCHES = np.radians([-80, 63])  # a steeper lining gives no cue. On a snout it points far down in this frame
_LEEWAY = np.radians(5)  # how far the pitch may go beyond the two cues that no expression at rest affects
_LEAST_RISE = 0.1  # the least height of the eyes above the mouth, in mouth widths
_LIP_SAMPLES = 9


@dataclass(frozen=True, eq=False)
class Frame:
    """Face space: the origin is between the mouth's corners, and one unit is about mouth to eyes."""

    origin: Floats
    axes: Floats  # rows: left, up, forward
    size: float

    def points_in(self, points: Floats) -> Floats:
        return product(points - self.origin, self.inward)

    def points_out(self, points: Floats) -> Floats:
        """Undo `points_in`."""
        return np.asarray(points @ self.outward + self.origin)

    def turned(self, rotation: Floats) -> Frame:
        """Return the frame in which coordinates are this frame's times the (3, 3) `rotation`."""
        return Frame(self.origin, rotation.T @ self.axes, self.size)

    @property
    def inward(self) -> Floats:
        """Row vectors times this are in face space."""
        return np.asarray(self.axes.T / self.size)

    @property
    def outward(self) -> Floats:
        """Row vectors in face space times this are in the mesh's space."""
        return np.asarray(self.axes * self.size)


def face_size(mouth: Floats, eyes: Floats) -> float:
    """Return the larger of mouth to eyes and eye to eye, from the (3,) mouth's and the (eyes, 3) eyes' centres."""
    return float(max(length(eyes.mean(axis=0) - mouth), length(eyes[0] - eyes[-1])))


def find_frame(points: Floats, loops: Mapping[str, Loop], centroid: Floats) -> Frame:
    """Return a head's frame before `levelling`. `centroid` is that of the skin, and tells front from back."""
    mouth = loops[MOUTH]
    lips = (resample(points[mouth.upper], _LIP_SAMPLES) + resample(points[mouth.lower], _LIP_SAMPLES)) / 2
    origin = lips[[0, -1]].mean(axis=0)
    eyes = np.array([points[loop.upper[[0, -1]]].mean(axis=0) for name, loop in loops.items() if name != MOUTH])
    across, rise = lips[-1] - lips[0], eyes.mean(axis=0) - origin
    width, between_eyes = length(across), eyes[-1] - eyes[0]
    left = unit(across + between_eyes * np.sign(between_eyes @ across))
    rise -= left * (rise @ left)
    if length(rise) < _LEAST_RISE * width:
        raise MarkError("The lips are marked level with the eyes: mark each on its own loop", LIPS[0], mouth.upper)
    up = unit(rise)
    forward = np.cross(left, up)
    # The corners of a long snout lie behind the eyes, so the middle of the lips stands for the mouth.
    if forward @ ((lips[_LIP_SAMPLES // 2] + eyes.mean(axis=0)) / 2 - centroid) < 0:
        left, forward = -left, -forward
    return Frame(origin, np.array([left, up, forward]), face_size(origin, eyes))


def levelling(arch: Floats, width: float, lining: Floats | None) -> Floats:
    """Return the (3, 3) rotation, for row vectors, that levels a frame whose up runs from the mouth to the eyes.

    That line leans far back on a snout, so two more cues estimate the pitch: the (3,) `arch` from the lips' corners to
    their middle, and the first of the (2, 3) `lining` directions of `Skin.mouth_directions`. A smile or a frown at rest
    biases both. The second `lining` direction is coarser but unbiased, so it bounds the result.
    """
    by_arch, arched = np.arctan2(arch[UP] - _BOW * width, arch[FORWARD]), smoothstep(*_ARCHED, arch[FORWARD] / width)
    by_lining, bounds = _BY_EYES + arched * (by_arch - _BY_EYES) / 2, np.array([-np.pi, np.pi])
    pitches = None if lining is None else np.arctan2(lining[:, UP], lining[:, FORWARD])
    if pitches is not None and (pitches == pitches.clip(*_LINING_PITCHES)).all():
        by_lining, by_midline = pitches + _LINING_RISES
        bounds = np.sort([_BY_EYES, by_midline]) + np.array([-_LEEWAY, _LEEWAY])
    by_arch = arched * by_arch + (1 - arched) * (_BY_EYES + by_lining) / 2
    snout = smoothstep(*_SNOUT, _BY_EYES - max(by_arch, by_lining))
    pitch = (1 - snout) * np.median([_BY_EYES, by_arch, by_lining]) + snout * (by_arch + by_lining) / 2
    pitch = np.clip(pitch, *bounds)
    cos, sin = np.cos(pitch), np.sin(pitch)
    return np.array([[1, 0, 0], [0, cos, sin], [0, -sin, cos]])
