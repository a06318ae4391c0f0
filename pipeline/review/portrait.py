"""Renders a face in any pose with its textures. Untextured parts are drawn as clay, coloured by their role."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ...solver.anatomy.frame import FORWARD, UP
from ...solver.anatomy.openings import Opening
from ...solver.geometry import mesh
from ...solver.geometry.camera import Camera
from ...solver.geometry.raster import Fragments, rasterize
from ...solver.geometry.vectors import length, mask_of, smoothstep, unit
from ...solver.marks.tracing import MOUTH
from ...solver.model.arrays import Bools, Floats, Ints
from ...solver.model.names import Role
from ...solver.review.stage import Stage

BACKGROUND = (0.17, 0.18, 0.2)
IRIS = (0.12, 0.2, 0.28)
TEETH = (0.97, 0.95, 0.88)
LINING = (0.42, 0.18, 0.2)
COLOURS = {
    Role.SKIN: (0.86, 0.72, 0.63),
    Role.EYEBALL: (1.0, 1.0, 1.0),
    Role.UPPER_TEETH: TEETH,
    Role.LOWER_TEETH: TEETH,
    Role.MOUTH: TEETH,
    Role.TONGUE: (0.82, 0.38, 0.4),
    Role.FOLLOWER: (0.3, 0.22, 0.18),
    Role.BLINK_LINE: (0.3, 0.22, 0.18),
    Role.STILL: (0.5, 0.52, 0.56),
}
LIGHT = unit(np.array([-0.35, 0.5, 0.8], np.float32))
YAW = 15  # The camera turns by this many degrees, so that a jaw or a lip that pushes forward shows.
MARGINS = (1.5, 2.3)  # The picture covers at least these multiples of the features' width and height.
LEAST_MOTION = 0.05  # A vertex that moves by fewer pixels than this is not redrawn.
HAIRLINE = 0.45  # A still part that reaches this many face sizes above the eyes is hair or a hat.
TRANSPARENT_PASSES = 5
PAINTED_SHADING = 0.5  # This exponent softens the light on textures, which have their own shadows.


class Portrait:
    """Square pictures of `size` pixels, bottom row first. Hair is left out, as it would hide the brows."""

    def __init__(self, stage: Stage, size: int) -> None:
        self._stage, head = stage, stage.head
        self._clay = np.zeros((len(stage.triangles), 3), np.float32)
        for role, colour in COLOURS.items():
            self._clay[stage.taken_for(role)] = colour
        self._clay[stage.inside[MOUTH] & (head.skin.mouth.centre[FORWARD] - stage.centres[:, FORWARD] > 0.2)] = LINING
        self._is_eyeball, self._is_painted = stage.taken_for(Role.EYEBALL), _is_painted(stage)

        camera = Camera(np.zeros(3), np.eye(3), 1, size).orbited(YAW)
        rims = camera.to_view(np.concatenate([opening.points for opening in head.skin.openings.values()]))
        low, high = rims.min(axis=0), rims.max(axis=0)
        half = float((MARGINS * (high - low)[:2]).max()) / 2
        self._camera = replace(camera, centre=camera.from_view((low + high) / 2), half=half)
        self._rest = self._camera.project(stage.points)
        self._off_gaze = _off_gaze(stage.points, head.skin.eyes.values()).astype(np.float32)
        self._sums = mesh.corner_sums(stage.triangles, len(stage.points))
        self._layers = _layers(stage, self._is_painted)
        self.at_rest = np.empty((size, size, 3), np.float32)
        self._draw(self.at_rest, self._rest, np.zeros(2, int), np.full(2, size - 1))

    def posed(self, motion: Floats) -> Floats:
        """Return the (size, size, 3) picture for the head's (n, 3) `motion`. Only the part that moves is redrawn."""
        picture, points = self.at_rest.copy(), self._rest + self._camera.project_offsets(motion)
        triangles = self._stage.triangles[self._stage.touching(length(points - self._rest) > LEAST_MOTION)]
        if len(touched := np.flatnonzero(mask_of(triangles, len(points)))):
            swept = np.r_[points[touched, :2], self._rest[touched, :2]]
            low, high = np.clip([swept.min(axis=0) - 4, swept.max(axis=0) + 4], 0, len(picture) - 1).astype(int)
            self._draw(picture, points, low, high)
        return picture

    def _draw(self, picture: Floats, points: Floats, low: Ints, high: Ints) -> None:
        stage = self._stage
        normals = unit(self._sums @ mesh.area_normals(points, stage.triangles))
        nearest = np.full(picture.shape[:2], -np.inf, np.float32)
        picture[low[1] : high[1] + 1, low[0] : high[0] + 1] = BACKGROUND
        for layer in self._layers:
            pixels = rasterize(points, stage.triangles[layer], low, high)
            pixels = pixels.only(np.flatnonzero(pixels.nearness > nearest[pixels.rows, pixels.columns]))
            triangles, nearness = layer[pixels.triangles], pixels.nearness
            colours = self._colours(pixels, triangles)
            facing = unit(pixels.blend(normals))
            facing *= np.where(facing[:, 2:] < 0, -1, 1)
            light = 0.25 + 0.6 * np.maximum(facing @ LIGHT, 0) + 0.2 * facing[:, 2]
            light[self._is_painted[triangles]] **= PAINTED_SHADING
            at, alpha = (pixels.rows, pixels.columns), colours[:, 3:]
            picture[at] += alpha * (colours[:, :3] * light[:, None] - picture[at])
            nearest[at] = np.where(alpha[:, 0] > 0.5, nearness, nearest[at])

    def _colours(self, pixels: Fragments, triangles: Ints) -> Floats:
        colours = np.ones((len(triangles), 4), np.float32)
        colours[:, :3], is_painted = self._clay[triangles], self._is_painted[triangles]
        eye = np.flatnonzero(self._is_eyeball[triangles] & ~is_painted)
        iris = smoothstep(1.05, 0.95, length(pixels.only(eye).blend(self._off_gaze)))
        colours[eye, :3] += iris[:, None] * (IRIS - colours[eye, :3])
        numbers = self._stage.numbers[triangles[is_painted]]
        colours[is_painted] = self._stage.evidence.colours_at(numbers, pixels.weights[is_painted])
        return np.nan_to_num(colours, nan=0.8)


def _is_painted(stage: Stage) -> Bools:
    """Return which triangles have a colour of their own. One plain colour on the whole face does not count."""
    evidence = stage.evidence
    images = [material.image for material in evidence.materials]
    looks = {image.tobytes() if image.size == 4 else id(image) for image in images if image is not None}
    is_known = [image is not None and (image.size > 4 or len(looks) > 1) for image in images]
    if evidence.material_of is None:
        return np.zeros(len(stage.triangles), bool)
    return np.asarray(np.array(is_known)[evidence.material_of[stage.numbers]])


def _layers(stage: Stage, is_painted: Bools) -> list[Ints]:
    """Return the triangles of each pass: opaque ones, then transparent ones, so that cards show through each other."""
    top = np.full(stage.island.max() + 1, -np.inf)
    np.maximum.at(top, stage.island, stage.centres[:, UP])
    hairline = max(eye.centre[UP] + eye.height / 2 for eye in stage.head.skin.eyes.values()) + HAIRLINE
    shown = stage.is_skin | ~stage.taken_for(Role.STILL) | (top[stage.island] < hairline)
    is_clear = shown & is_painted
    is_clear[is_clear] = stage.evidence.colours_of(stage.numbers[is_clear])[:, 3] < 1
    is_clear = shown & is_painted & np.isin(stage.island, stage.island[is_clear & ~stage.is_skin]) | is_clear
    turn = np.unique(stage.island * is_clear, return_inverse=True)[1] % TRANSPARENT_PASSES
    layers = [shown & ~is_clear, *(is_clear & (turn == number) for number in range(TRANSPARENT_PASSES))]
    return [np.flatnonzero(layer) for layer in layers if layer.any()]


def _off_gaze(points: Floats, eyes: Iterable[Opening]) -> Floats:
    """Return each point's (n, 3) offset from the nearest eye's axis, in iris radii, to draw an iris on clay."""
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
