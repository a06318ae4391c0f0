"""A head's proportions, and the smooth surface that they give."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.interpolate import PchipInterpolator

from expression_transfer.solver.geometry.vectors import smoothstep
from expression_transfer.solver.model.arrays import Floats

# How far a seed changes each length, as a share of it.
VARIATION = {
    "crown": 0.1, "eye_x": 0.05, "eye_width": 0.07, "eye_height": 0.15, "nose_length": 0.25, "nose_width": 0.15,
    "mouth_z": 0.04, "mouth_width": 0.12, "lip_height": 0.25, "smile": 0.6, "ear_size": 0.2,
}  # fmt: skip


@dataclass(frozen=True, eq=False)
class Skull:
    """Lengths in millimetres. Widths, and the eye's height, are measured from the middle.

    sections: level cuts from the bottom up: z, width, y of the front, y of the back. A dome closes the last.
    flatness: from 0 for a round face to about 0.4 for a flat one.
    eye_box:  width and height of the patch that holds an eye's loops.
    smile:    how far the mouth's corners lie above its middle.
    """

    sections: Floats
    crown: float
    chin_z: float
    flatness: float
    eye_x: float
    eye_width: float
    eye_height: float
    eye_box: tuple[float, float]
    eye_hollow: float
    nose_z: float
    nose_length: float
    nose_width: float
    mouth_z: float
    mouth_width: float
    lip_height: float
    smile: float
    ear_size: float

    def varied(self, seed: int) -> Skull:
        random = np.random.default_rng(seed)
        lengths = {name: getattr(self, name) * (1 + random.uniform(-by, by)) for name, by in VARIATION.items()}
        skull_width, jaw_width, depth, jut = random.uniform((0.97, 0.92, 0.93, -5), (1.07, 1.12, 1.07, 5))
        z, width, front, back = self.sections.T
        jaw = smoothstep(0, self.mouth_z, z)
        width = width * (skull_width + (jaw_width - skull_width) * jaw)
        return replace(self, sections=np.c_[z, width, front * depth + jut * jaw, back * depth], **lengths)

    @cached_property
    def _section_at(self) -> PchipInterpolator:
        return PchipInterpolator(self.sections[:, 0], self.sections[:, 1:])

    def _section(self, z: Floats) -> Floats:
        """Width, y of the middle, and depth from there."""
        brow = self.sections[-1, 0]
        width, front, back = np.moveaxis(self._section_at(np.minimum(z, brow)), -1, 0)
        dome = np.sqrt(1 - np.clip((z - brow) / (self.crown - brow), 0, 1) ** 2)
        return np.array([width * dome, (front + back) / 2, (back - front) / 2 * dome])

    def _relief(self, x: Floats, z: Floats) -> Floats:
        """How far the nose stands out of the face, and the eyes sink into it."""
        ridge = np.interp(z, [self.nose_z - 0.8 * self.nose_width, self.nose_z, 0, 20], [0, 1, 0.1, 0])
        width = self.nose_width * np.interp(z, [self.nose_z, 0], [1, 0.6])
        hollow = np.exp(-(((np.abs(x) - self.eye_x) / self.eye_box[0]) ** 2) - (z / self.eye_box[1]) ** 2)
        return np.asarray(self.nose_length * ridge * np.exp(-(np.abs(x / width) ** 2.5)) - self.eye_hollow * hollow)

    def around(self, azimuth: Floats, z: Floats) -> Floats:
        """(..., 3) points of the surface. The azimuth is in radians from the nose towards the left ear."""
        azimuth, z = np.broadcast_arrays(azimuth, z)
        width, middle, depth = self._section(z)
        x, ahead = width * np.sin(azimuth), np.cos(azimuth)
        forward = np.where(ahead > 0, np.abs(ahead) ** (1 - self.flatness), ahead)
        return np.stack([x, middle - depth * forward - self._relief(x, z) * (ahead > 0), z], -1)

    def azimuth(self, x: Floats | float, z: Floats | float) -> Floats:
        return np.asarray(np.arcsin(np.clip(x / self._section(np.asarray(z))[0], -1, 1)))

    def front(self, x: Floats, z: Floats, depth: Floats | float = 0) -> Floats:
        """(..., 3) points that lie `depth` behind the face, seen from the front."""
        points = self.around(self.azimuth(x, z), z)
        points[..., 1] += depth
        return points

    def mouth_line(self, x: Floats) -> Floats:
        """The height at which the lips meet."""
        return np.asarray(self.mouth_z + self.smile * np.minimum((x / self.mouth_width) ** 2, 1.2))

    def in_mouth(self, across: Floats, depth: Floats | float, height: Floats | float) -> Floats:
        """(..., 3) points `depth` inside the lips and `height` above them. `across` is 1 at the left corner."""
        x = across * self.mouth_width
        x, y, z = np.moveaxis(self.front(x, self.mouth_line(x)), -1, 0)
        _, middle, reach = self._section(z)
        shrink = 1 - depth / reach
        return np.stack(np.broadcast_arrays(x * (1 + shrink) / 2, middle + (y - middle) * shrink, z + height), -1)
