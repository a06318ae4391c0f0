"""A head whose marks and roles are known, and the ways to cut and combine such heads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from expression_transfer.solver.model.arrays import Bools, Floats, Ints
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import SIDES, Role, lids

Colour = tuple[float, float, float]
Strings = Ints


@dataclass(frozen=True, eq=False)
class Head:
    """All objects of a character as one list of vertices. Unless turned: metres, Z up, looking along -Y.

    face_sizes, face_vertices: the polygons, as Blender stores them.
    objects: per vertex, its object: head, eyes, teeth, tongue, lashes, brows, hair, beard or clothes.
    roles:   per vertex, the value of its true `Role`.
    colours: (n, 3) linear RGB.
    marks:   mark name to its chain of vertices, corners included, from the character's right to its left.
    keys:    key name to (n, 3) offsets.
    """

    vertices: Floats
    face_sizes: Ints
    face_vertices: Ints
    objects: Strings
    roles: Strings
    colours: Floats
    marks: dict[str, Ints] = field(default_factory=dict)
    keys: dict[str, Floats] = field(default_factory=dict)

    @cached_property
    def face_starts(self) -> Ints:
        return np.asarray(np.cumsum(self.face_sizes) - self.face_sizes)

    @cached_property
    def next_corners(self) -> Ints:
        """Per entry of `face_vertices`, the entry that follows it in its polygon."""
        following = np.arange(1, len(self.face_vertices) + 1)
        following[self.face_starts + self.face_sizes - 1] = self.face_starts
        return following

    @cached_property
    def triangles(self) -> Ints:
        first = np.repeat(self.face_starts, self.face_sizes)
        fan = np.c_[first, np.arange(len(first)), self.next_corners]
        return np.asarray(self.face_vertices[fan[(fan[:, 1] != first) & (fan[:, 2] != first)]], np.int32)

    @property
    def sides(self) -> list[str]:
        return [side for side in SIDES if lids(side)[0] in self.marks]

    def face(self, marked: bool = True) -> Face:
        """What the solver takes."""
        keys = {name: offsets.astype(np.float32) for name, offsets in self.keys.items()}
        return Face(self.vertices.astype(np.float32), self.triangles, dict(self.marks) if marked else {}, keys)

    def having(self, role: Role) -> Bools:
        return np.asarray(self.roles == role.value)

    def face_means(self, values: Floats) -> Floats:
        sums = np.add.reduceat(values[self.face_vertices].astype(float), self.face_starts)
        return np.asarray((sums.T / self.face_sizes).T)

    def moved(self, warp: Callable[[Floats], Floats]) -> Head:
        """The head with its rest shape and every pose sent through `warp`."""
        rest = warp(self.vertices)
        keys = {}
        for name, offsets in self.keys.items():
            moving = offsets.any(axis=1)
            keys[name] = np.zeros_like(offsets)
            keys[name][moving] = warp(self.vertices[moving] + offsets[moving]) - rest[moving]
        return replace(self, vertices=rest, keys=keys)

    def rebuilt(self, parents: Ints, face_sizes: Ints, face_vertices: Ints) -> Head:
        """New polygons over copies of the vertices `parents`. A mark holds every copy of its vertices."""
        marks = {}
        for name, chain in self.marks.items():
            place = np.full(len(self.vertices), -1)
            place[chain] = np.arange(len(chain))
            copies = np.flatnonzero(place[parents] >= 0)
            if len(copies):
                marks[name] = copies[np.argsort(place[parents[copies]], kind="stable")]
        return Head(
            self.vertices[parents],
            face_sizes,
            face_vertices,
            self.objects[parents],
            self.roles[parents],
            self.colours[parents],
            marks,
            {name: offsets[parents] for name, offsets in self.keys.items()},
        )

    def with_triangles(self, triangles: Ints) -> Head:
        """These triangles alone, with no unused vertex."""
        used, corners = np.unique(triangles.ravel(), return_inverse=True)
        return self.rebuilt(used, np.full(len(triangles), 3), corners)

    def only_faces(self, chosen: Bools) -> Head:
        used, corners = np.unique(self.face_vertices[np.repeat(chosen, self.face_sizes)], return_inverse=True)
        return self.rebuilt(used, self.face_sizes[chosen], corners)

    def only(self, vertices: Bools) -> Head:
        """The polygons that lie wholly within the chosen vertices."""
        return self.only_faces(self.face_means(vertices) == 1)

    def only_object(self, name: str) -> Head:
        return self.only(self.objects == name)

    def without(self, *objects: str) -> Head:
        return self.only(~np.isin(self.objects, objects))

    def labelled(self, name: str, role: Role, colour: Colour | Floats) -> Head:
        """All of it as one object of one role."""
        labels = piece(self.vertices, self.triangles, name, role, colour)
        return replace(self, objects=labels.objects, roles=labels.roles, colours=labels.colours)


def piece(vertices: Floats, polygons: Ints, name: str, role: Role, colour: Colour | Floats) -> Head:
    """One object of one role, from (m, k) polygons."""
    count = len(vertices)
    sizes = np.full(len(polygons), polygons.shape[1])
    colours = np.broadcast_to(np.asarray(colour, np.float32), (count, 3))
    return Head(vertices, sizes, polygons.ravel(), np.full(count, name), np.full(count, role.value), colours)


def joined(*heads: Head) -> Head:
    """The heads as one. A key that some of them lack does not move those."""
    starts = np.cumsum([0, *(len(head.vertices) for head in heads)])[:-1]
    placed = list(zip(heads, starts, strict=True))
    names = dict.fromkeys(name for head in heads for name in head.keys)
    return Head(
        np.concatenate([head.vertices for head in heads]),
        np.concatenate([head.face_sizes for head in heads]),
        np.concatenate([head.face_vertices + start for head, start in placed]),
        np.concatenate([head.objects for head in heads]),
        np.concatenate([head.roles for head in heads]),
        np.concatenate([head.colours for head in heads]),
        {name: chain + start for head, start in placed for name, chain in head.marks.items()},
        {
            name: np.concatenate([head.keys.get(name, np.zeros(head.vertices.shape, np.float32)) for head in heads])
            for name in names
        },
    )
