"""Outlines while they are clicked and dragged. They belong to the rest shape, and are shown on the posed one."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from mathutils.bvhtree import BVHTree
from mathutils.geometry import barycentric_transform

from ...pipeline.stores.faces import LoadedFace
from ...solver.anatomy.frame import Frame
from ...solver.geometry.vectors import length
from ...solver.model.arrays import Floats
from ...solver.model.names import EYE_OUTLINES, LEAST_OUTLINE_POINTS, MOUTH_OUTLINE
from ...solver.surgery.outlines import smooth_curve
from ..context import current
from ..sealed.outlines import read_outlines, remove_outlines, write_outlines
from .display import shown_in_world, vertex_count

Handle = tuple[str, int]  # An outline's name, and the index of one of its points.

_EYE_CLICKS = ("inner corner", "top", "outer corner", "bottom")
_CLICKS = {
    EYE_OUTLINES[0]: [f"the {place} of the character's left eye" for place in _EYE_CLICKS],
    EYE_OUTLINES[1]: [f"the {place} of the character's right eye" for place in _EYE_CLICKS],
    MOUTH_OUTLINE: ["one corner of the mouth", "the middle of the line where the lips meet", "the other corner"],
}
_LINE_SAMPLES = 40
_transform: Any = barycentric_transform  # Its stub omits the return type.


class Outlining:
    """The `points` of the `wanted` outlines, in the head's own space at rest. Those that the head lacks are clicked."""

    def __init__(self, loaded: LoadedFace, wanted: Collection[str]) -> None:
        self.head, self._sizes = loaded.name, {piece.name: piece.stop - piece.start for piece in loaded.pieces}
        self._on_face, self._triangles = loaded.face.vertices, loaded.face.triangles
        self._rest = loaded.pieces[0].points_from_face(self._on_face)
        self._rest_tree: Any = BVHTree.FromPolygons(self._rest.tolist(), self._triangles.tolist())
        present = read_outlines(bpy.data.objects[self.head])
        self.points = {name: list(map(Vector, present.get(name, ()))) for name in _CLICKS if name in wanted}
        self.history: list[dict[str, list[Vector]]] = []

    @cached_property
    def _shown(self) -> Floats:
        return np.concatenate([shown_in_world(bpy.data.objects[name]) for name in self._sizes])

    @cached_property
    def _shown_tree(self) -> Any:
        return BVHTree.FromPolygons(self._shown.tolist(), self._triangles.tolist())

    @cached_property
    def _corners(self) -> Floats:
        """The (8, 3) corners of a box that holds the shown face with room to spare."""
        size = np.ptp(self._shown, axis=0).max()
        return np.asarray(self._shown.min(axis=0) + size * (3 * np.argwhere(np.ones((2, 2, 2))) - 1))

    def forget_pose(self) -> None:
        for name in ("_shown", "_shown_tree", "_corners"):
            vars(self).pop(name, None)

    def is_valid(self) -> bool:
        """Return whether the meshes that were read are still in the scene, and are not being edited."""
        meshes = ((current().scene.objects.get(name), size) for name, size in self._sizes.items())
        return all(obj and obj.mode == "OBJECT" and vertex_count(obj) == size for obj, size in meshes)

    @property
    def unfinished(self) -> str | None:
        """The outline that the next click is for."""
        return next((name for name, points in self.points.items() if len(points) < LEAST_OUTLINE_POINTS[name]), None)

    @property
    def prompt(self) -> str:
        if name := self.unfinished:
            return f"Click {_CLICKS[name][len(self.points[name])]}"
        return "Drag any point that is off, and press Open and Transfer"

    def in_world(self, points: Iterable[Any]) -> list[Vector]:
        """Return where the viewport shows the skin that is nearest to each of these points at rest."""
        return [self._carried(self._rest_tree.find_nearest(point), self._rest, self._shown) for point in points]

    def hit(self, origin: Vector, direction: Vector) -> Vector | None:
        """Return the point at rest of the skin that a ray in the world meets."""
        # From an orthographic view, a ray starts so far away that rounding lets it slip between thin triangles.
        start, way = np.array(origin, float), np.array(direction, float)
        start += way * max(((self._corners - start) @ way).min(), 0)
        found = self._shown_tree.ray_cast(start, direction)
        return None if found[0] is None else self._carried(found, self._shown, self._rest)

    def _carried(self, found: Any, start: Floats, end: Floats) -> Vector:
        corners = self._triangles[found[2]]
        return Vector(_transform(found[0], *start[corners].tolist(), *end[corners].tolist()))

    def axes_in_world(self, frame: Frame) -> Floats:
        """Return the (3, 3) rows left, up and forward of the face's `frame`, turned as the face is shown."""
        distances = length(self._on_face - frame.origin)
        near = self._triangles[(distances < distances.min() + frame.size)[self._triangles].any(axis=1)].ravel()
        rest, shown = (points[near] - points[near].mean(axis=0) for points in (self._on_face, self._shown))
        left, _, right = np.linalg.svd(rest.T @ shown)  # This is the orthogonal Procrustes fit, which may mirror.
        return np.asarray(frame.axes @ left @ right)

    def line(self, name: str) -> list[Vector]:
        """Return the outline as a smooth line on the shown surface, in the world."""
        points = np.array(self.points[name]).reshape(-1, 3)
        points = points[length(points - np.roll(points, 1, axis=0)) > 0]
        is_whole = len(points) >= LEAST_OUTLINE_POINTS[name]
        return self.in_world((smooth_curve(name, points, _LINE_SAMPLES) if is_whole else points).tolist())

    def remember(self) -> None:
        """Keep the points as they are, so that the next click, drag or skip can be taken back."""
        self.history.append({name: list(points) for name, points in self.points.items()})

    def add(self, point: Vector) -> Handle:
        """Add the next click or, once all are made, a further point between the two that are nearest."""
        if name := self.unfinished:
            place = len(self.points[name])
        else:
            _, name, place = min(
                ((point - one).length + (point - other).length - (one - other).length, name, number + 1)
                for name, points in self.points.items()
                for number, (one, other) in enumerate(
                    zip(points, points[1:] + points[:1] * (name != MOUTH_OUTLINE), strict=False)
                )
            )
        self.points[name].insert(place, point)
        return name, place

    def write(self) -> None:
        """Store the finished outlines as the head's curves."""
        head = bpy.data.objects[self.head]
        remove_outlines(head, self.points)
        whole = (name for name, points in self.points.items() if len(points) >= LEAST_OUTLINE_POINTS[name])
        write_outlines(head, {name: np.array(self.points[name]) for name in whole})
