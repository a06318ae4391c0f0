"""Checks that the dark line along an upper lid, painted on the skin or on a card, stays visible in a blink."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..anatomy.frame import FORWARD
from ..geometry import mesh
from ..geometry.camera import Camera
from ..geometry.vectors import length, unit
from ..model.arrays import Bools, Floats, Ints
from .faults import Fault
from .poses import Metric, Pose
from .stage import Stage, View, outside_opening

_MOST_LOST = 70.0  # In % of the line's area at rest.
_DARK = 0.35  # A pixel is dark below this fraction of the brightness of the skin around the eye.
_LINE_HEIGHT = 0.2  # In eye widths. The line lies within this distance of the lid's edge.
_LEAST_LINE = 0.05  # In eye widths squared. A smaller dark area is only a shadow in the texture.
_FACING = 0.6  # Skin faces the viewer above this cosine.
_PIXELS = 64
_OPAQUE = 0.5  # Above this alpha, a pixel hides what is behind it.
_PLAIN_IMAGE = 4  # An image with only this many values is one pixel, and so a plain colour.

# In spans of the eye. The span is the larger of its width and its height.
_VIEW = 0.8  # This is half of the picture's side.
_NEAR = 1.5  # Triangles that are farther from the eye's centre are not drawn.
_TRAVEL = 0.5  # A triangle that starts this far outside the picture may move into it.


class LinerCheck:
    def __init__(self, stage: Stage, side: str, hidden: Bools) -> None:
        """`hidden` is the mask of the triangles of the eyes and in the mouth."""
        self._stage, self._side = stage, side
        self._eye = eye = stage.head.skin.eyes[side]
        self._at_rest = np.empty(0, int)
        if not any(each.image is not None and each.image.size > _PLAIN_IMAGE for each in stage.evidence.materials):
            return
        span = max(eye.width, eye.height)
        camera = Camera(eye.centre, eye.axes, _VIEW * span, _PIXELS)
        near = (length(stage.centres - eye.centre) < _NEAR * span) & ~hidden
        layers = stage.is_skin, ~stage.is_skin & stage.on_face
        self._views = [View(stage, camera, near & chosen, _TRAVEL * span) for chosen in layers]
        triangle, brightness = self._look(None)
        if not (is_skin := stage.is_skin[triangle] & np.isfinite(brightness)).any():
            return
        self._dark = _DARK * np.median(brightness[is_skin])
        line = self._line(brightness, None)
        # The rim that faces the eye is often dark, and is hidden by any blink.
        facing = np.abs(unit(mesh.area_normals(stage.points, stage.triangles[triangle[line]])) @ eye.axes[FORWARD])
        line[line] = ~stage.is_skin[triangle[line]] | (stage.is_outer[triangle[line]] & (facing > _FACING))
        if line.sum() * camera.pixel**2 > _LEAST_LINE * eye.width**2 and np.nonzero(line)[1].mean() > _PIXELS / 2:
            self._at_rest = triangle[line & (np.arange(_PIXELS) > _PIXELS / 2)]

    def _line(self, brightness: Floats, motion: Floats | None) -> Bools:
        """Return the mask of the dark pixels along the lids."""
        camera, line = self._views[0].camera, brightness < self._dark
        outside = outside_opening(camera, self._stage.lines(self._eye, motion), line)
        line[line] = outside * camera.pixel < _LINE_HEIGHT * self._eye.width
        return np.asarray(line)

    def _look(self, motion: Floats | None) -> tuple[Ints, Floats]:
        """Render each pixel's triangle, and its brightness or NaN. The skin shows through a card's clear parts."""
        triangle, (brightness, nearest) = np.full((_PIXELS, _PIXELS), -1), np.full((2, _PIXELS, _PIXELS), np.nan)
        for view in self._views:
            pixels, triangles, nearness = view.fragments(motion)
            colours = self._stage.evidence.colours_at(self._stage.numbers[triangles], pixels.weights)
            shown = (colours[:, 3] > _OPAQUE) & ~(nearness < nearest[pixels.columns, pixels.rows])
            at = pixels.columns[shown], pixels.rows[shown]
            triangle[at], nearest[at] = triangles[shown], nearness[shown]
            brightness[at] = colours[shown, :3].mean(axis=1)
        return triangle, brightness

    def inspect(self, pose: Pose) -> Iterator[Metric]:
        if len(self._at_rest) and self._side in pose.shuts:
            left = self._line(self._look(pose.motion)[1], pose.motion).sum() / len(self._at_rest)
            yield Metric(Fault.LINER_LOST, 100 * (1 - left), _MOST_LOST, self._stage.points_of(self._at_rest))
