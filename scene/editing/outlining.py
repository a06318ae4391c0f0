"""Outlines while they are clicked and dragged. Points are in the head's space, and always on the character."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree

from ...solver.geometry.mirror import Mirror
from ...solver.model.names import EYE_OUTLINES, LEAST_OUTLINE_POINTS, MOUTH_OUTLINE
from ..opening import read_sealed
from ..outlines import read_outlines, show_outlines, write_outlines

Handle = tuple[str, int]  # an outline, and one of its points

_EYE_CLICKS = ("inner corner", "top", "outer corner", "bottom")
_PROMPTS = {
    EYE_OUTLINES[0]: [f"the {place} of the character's left eye" for place in _EYE_CLICKS],
    EYE_OUTLINES[1]: [f"the {place} of the character's right eye" for place in _EYE_CLICKS],
    MOUTH_OUTLINE: ["one corner of the mouth", "the middle of the line where the lips meet", "the other corner"],
}


class Outlining:
    """With `is_symmetric`, one eye is the other's mirror image, across the plane between the corners of the mouth."""

    def __init__(self, head: bpy.types.Object, parts: Sequence[bpy.types.Object], is_symmetric: bool) -> None:
        face = read_sealed(head, parts).face
        self.head, self.is_symmetric = head, is_symmetric
        self._surface: Any = BVHTree.FromPolygons(face.vertices.tolist(), face.triangles.tolist())
        present = read_outlines(head)
        self.points = {name: [Vector(point) for point in present.get(name, ())] for name in LEAST_OUTLINE_POINTS}
        self._skipped: set[str] = set()
        self._clicked: list[str] = []

    @property
    def unfinished(self) -> str | None:
        """The outline that the next click is for."""
        names = [name for name, least in LEAST_OUTLINE_POINTS.items() if len(self.points[name]) < least]
        mirrored = EYE_OUTLINES[1] if self.is_symmetric and EYE_OUTLINES[0] not in self._skipped else None
        # The mirror needs the mouth, so the second eye is asked for only if that was skipped.
        names = sorted((name for name in names if name not in self._skipped), key=lambda name: name == mirrored)
        return names[0] if names else None

    @property
    def prompt(self) -> str:
        name = self.unfinished
        return f"Click {_PROMPTS[name][len(self.points[name])]}" if name else "Drag the points until they fit"

    def hit(self, origin: Vector, direction: Vector) -> Vector | None:
        """Where a ray in the head's space meets the character."""
        found: Vector | None = self._surface.ray_cast(origin, direction)[0]
        return found

    def on_surface(self, point: Vector) -> Vector:
        return Vector(self._surface.find_nearest(point)[0])

    def add(self, point: Vector) -> Handle:
        """The next click or, once all are made, a further point between the two that are nearest."""
        if name := self.unfinished:
            place = len(self.points[name])
            self._clicked.append(name)
        else:
            _, name, place = min(
                ((point - one).length + (point - other).length - (one - other).length, name, number + 1)
                for name in self.points
                for number, (one, other) in enumerate(self._stretches(name))
            )
        self.points[name].insert(place, point)
        self._mirror(name)
        return name, place

    def move(self, handle: Handle, point: Vector) -> None:
        self.points[handle[0]][handle[1]] = point
        self._mirror(handle[0])

    def take_back(self) -> None:
        if self._clicked:
            self.points[self._clicked.pop()].pop()
        if self.is_symmetric and self._clicked and EYE_OUTLINES[1] not in self._clicked:
            self.points[EYE_OUTLINES[1]] = []

    def skip(self) -> None:
        """Leave out the outline that is next, for a feature that is modelled or missing."""
        if name := self.unfinished:
            self._skipped.add(name)
            self.points[name] = []
            self._clicked = [each for each in self._clicked if each != name]

    def line(self, name: str) -> list[Vector]:
        """The outline as a smooth line on the surface."""
        from ...solver.surgery.outlines import smooth_curve

        points = self.points[name]
        if len(points) < LEAST_OUTLINE_POINTS[name]:
            return points
        return [self.on_surface(Vector(point)) for point in smooth_curve(name, np.array(points), 40)]

    def write(self) -> None:
        finished = {name: points for name, points in self.points.items() if len(points) >= LEAST_OUTLINE_POINTS[name]}
        write_outlines(self.head, {name: np.array(points) for name, points in finished.items()})
        show_outlines(self.head, True)

    def _stretches(self, name: str) -> list[tuple[Vector, Vector]]:
        points = self.points[name]
        return list(zip(points, points[1:] + points[:1] * (name != MOUTH_OUTLINE), strict=False))

    def _mirror(self, changed: str) -> None:
        mouth = self.points[MOUTH_OUTLINE]
        if not self.is_symmetric or len(mouth) < LEAST_OUTLINE_POINTS[MOUTH_OUTLINE]:
            return
        given, mirrored = EYE_OUTLINES[:: -1 if changed == EYE_OUTLINES[1] else 1]
        if changed == MOUTH_OUTLINE and self.points[mirrored] and MOUTH_OUTLINE not in self._clicked:
            return
        if len(self.points[given]) >= LEAST_OUTLINE_POINTS[given] and mirrored not in self._skipped:
            images = Mirror.between(np.array(mouth[0]), np.array(mouth[-1])).points(np.array(self.points[given]))
            self.points[mirrored] = [self.on_surface(Vector(point)) for point in images.tolist()]
