"""Clay pictures of a face in any pose, coloured by what each part was taken for."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..solver.anatomy.classify import classify
from ..solver.anatomy.head import Cutout, Head
from ..solver.anatomy.inspection import listed_parts
from ..solver.anatomy.openings import Opening
from ..solver.geometry import mesh
from ..solver.geometry.raster import rasterize
from ..solver.geometry.vectors import length, smoothstep, unit
from ..solver.model.arrays import Floats, Ints
from ..solver.model.face import Face
from ..solver.model.names import Role
from ..solver.model.result import Motion

BACKGROUND = (0.17, 0.18, 0.2)
IRIS = (0.12, 0.2, 0.28)
TEETH = (0.97, 0.95, 0.88)
COLOURS = {
    Role.SKIN: (0.86, 0.72, 0.63),
    Role.EYEBALL: (1.0, 1.0, 1.0),
    Role.UPPER_TEETH: TEETH,
    Role.LOWER_TEETH: TEETH,
    Role.MOUTH: TEETH,
    Role.TONGUE: (0.82, 0.38, 0.4),
    Role.FOLLOWER: (0.3, 0.22, 0.18),
}
LIGHT = unit(np.array([-0.35, 0.5, 0.8], np.float32))
# Seen a little from the side, so that a jaw's or a lip's push forward shows.
TURN = np.radians(15)
VIEW = np.array([[np.cos(TURN), 0, np.sin(TURN)], [0, 1, 0], [-np.sin(TURN), 0, np.cos(TURN)]])
# Room around the eyes and lips, as a multiple of their extent.
MARGIN = 2.3
UNSEEN = 0.05  # pixels


class Portrait:
    """Square pictures of `size` pixels, bottom row first. Hair and clothes are left out, as they would hide brows."""

    def __init__(self, face: Face, size: int) -> None:
        cutout = Cutout.of(face)
        head = Head.of(cutout, cutout.twins)
        self._colours = np.zeros((len(face.vertices), 3), np.float32)
        self._is_eyeball = np.zeros(len(face.vertices), bool)
        for part in listed_parts(head, classify(head), len(face.vertices)):
            self._colours[part.vertices] = COLOURS.get(part.role, 0)
            self._is_eyeball[part.vertices] = part.role is Role.EYEBALL
        self._triangles = face.triangles[self._colours[face.triangles[:, 0]].any(axis=1)]
        # Twins along a seam share a normal.
        self._welded = np.zeros(len(face.vertices), int)
        self._welded[head.vertices] = head.welded

        seen = np.concatenate([opening.points for opening in head.skin.openings.values()]) @ VIEW
        low, high = seen.min(axis=0), seen.max(axis=0)
        scale = size / max(MARGIN * (high - low)[1], 1.5 * (high - low)[0])
        in_frame = head.frame.points_in(face.vertices)
        self._to_pixels = head.frame.inward @ VIEW * scale
        self._rest = ((in_frame @ VIEW - (low + high) / 2) * scale + size / 2).astype(np.float32)
        self._off_gaze = _off_gaze(in_frame, head.skin.eyes.values()).astype(np.float32)
        self._sums = mesh.corner_sums(self._welded[self._triangles], self._welded.max() + 1)
        self.at_rest = np.empty((size, size, 3), np.float32)
        self._draw(self.at_rest, self._rest, np.zeros(2, int), np.full(2, size - 1))

    def posed(self, motion: Motion) -> Floats:
        """Only the part of the picture that the motion touches is drawn again."""
        picture, points = self.at_rest.copy(), self._rest.copy()
        points[motion.vertices] += motion.offsets @ self._to_pixels
        touched = self._triangles[(length(points - self._rest) > UNSEEN)[self._triangles].any(axis=1)].ravel()
        if len(touched):
            swept = np.r_[points[touched, :2], self._rest[touched, :2]]
            low, high = np.clip([swept.min(axis=0) - 4, swept.max(axis=0) + 4], 0, len(picture) - 1).astype(int)
            self._draw(picture, points, low, high)
        return picture

    def _draw(self, picture: Floats, points: Floats, low: Ints, high: Ints) -> None:
        normals = unit(self._sums @ mesh.area_normals(points, self._triangles))[self._welded]
        pixels = rasterize(points, self._triangles, low, high)
        facing = unit(pixels.blend(normals))
        facing *= np.where(facing[:, 2:] < 0, -1, 1)
        colours = self._colours.take(pixels.corners[:, 0], axis=0)
        eye = np.flatnonzero(self._is_eyeball[pixels.corners[:, 0]])
        iris = smoothstep(1.05, 0.95, length(pixels.only(eye).blend(self._off_gaze)))
        colours[eye] += iris[:, None] * (IRIS - colours[eye])
        light = 0.25 + 0.6 * np.maximum(facing @ LIGHT, 0) + 0.2 * facing[:, 2]
        picture[low[1] : high[1] + 1, low[0] : high[0] + 1] = BACKGROUND
        picture[pixels.rows, pixels.columns] = colours * light[:, None]


def _off_gaze(points: Floats, eyes: Iterable[Opening]) -> Floats:
    """Each point's offset from the axis of the nearest eye, in iris radii. An iris shows where an eyeball turns."""
    offsets = np.zeros_like(points)
    nearest = np.full(len(points), np.inf)
    for eye in eyes:
        low, high, gaze = eye.points.min(axis=0), eye.points.max(axis=0), eye.axes[2]
        from_centre = points - (low + high) / 2
        is_nearer = length(from_centre) < nearest
        nearest = np.minimum(nearest, length(from_centre))
        sideways = from_centre - np.outer(from_centre @ gaze, gaze)
        offsets[is_nearer] = sideways[is_nearer] / (0.2 * length(high - low))
    return offsets
