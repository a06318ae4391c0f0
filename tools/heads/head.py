"""A head whose marks and roles are known, and the ways to cut and combine such heads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from expression_transfer.solver.geometry.vectors import unit
from expression_transfer.solver.model import evidence
from expression_transfer.solver.model.arrays import Bools, Floats, Ints
from expression_transfer.solver.model.face import Face
from expression_transfer.solver.model.names import SIDES, Role, lids

from .baking import Baked, bake
from .texturing import Chart, Colour, Texturing, concatenated, one_chart

Strings = Ints


@dataclass(frozen=True, eq=False)
class Bone:
    """ends: (2, 3) its head and tail. weights: (n,) its share of each vertex."""

    parent: str | None
    ends: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class Head:
    """All objects of a character as one list of vertices. Unless turned: metres, Z up, looking along -Y.

    face_sizes, face_vertices: the polygons, as Blender stores them.
    objects: per vertex, its object: head for the skin, and others such as eyes, teeth, tongue, lashes or hair.
    roles:   per vertex, the value of its true `Role`.
    colours: (n, 3) linear RGB.
    marks:   mark name to its chain of vertices, corners included, from the character's right to its left.
    keys:    key name to (n, 3) offsets.
    bones:   by name, parents first.
    """

    vertices: Floats
    face_sizes: Ints
    face_vertices: Ints
    objects: Strings
    roles: Strings
    colours: Floats
    marks: dict[str, Ints] = field(default_factory=dict)
    keys: dict[str, Floats] = field(default_factory=dict)
    bones: dict[str, Bone] = field(default_factory=dict)
    texturing: Texturing | None = None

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
    def _triangle_corners(self) -> Ints:
        """(m, 3) entries of `face_vertices`."""
        first = np.repeat(self.face_starts, self.face_sizes)
        fan = np.c_[first, np.arange(len(first)), self.next_corners]
        return np.asarray(fan[(fan[:, 1] != first) & (fan[:, 2] != first)])

    @cached_property
    def triangles(self) -> Ints:
        return np.asarray(self.face_vertices[self._triangle_corners], np.int32)

    @property
    def face_charts(self) -> Ints:
        """Per polygon, its chart."""
        return np.asarray(np.maximum.reduceat(self.textured().chart_of[self.face_vertices], self.face_starts))

    @cached_property
    def baked(self) -> Baked:
        return bake(self.textured(), self.face_vertices, np.repeat(self.face_charts, self.face_sizes))

    @property
    def up(self) -> Floats | None:
        """Along its first bone, which stands upright, and so turns with the head."""
        return next((unit(bone.ends[1] - bone.ends[0]) for bone in self.bones.values()), None)

    @property
    def sides(self) -> list[str]:
        return [side for side in SIDES if lids(side)[0] in self.marks]

    def face(self, marked: bool = True, shape_only: bool = False) -> Face:
        """What the solver takes. A textured head also gives its evidence, unless `shape_only`."""
        keys = {name: offsets.astype(np.float32) for name, offsets in self.keys.items()}
        face = Face(self.vertices.astype(np.float32), self.triangles, dict(self.marks) if marked else {}, keys)
        return replace(face, evidence=self._evidence()) if self.texturing and not shape_only else face

    def _evidence(self) -> evidence.Evidence:
        objects, object_of = np.unique(self.objects, return_inverse=True)
        return evidence.Evidence(
            up=self.up,
            objects=tuple(map(str, objects)),
            object_of=object_of,
            materials=self.baked.materials,
            material_of=self.baked.material_of[self._triangle_corners[:, 0]],
            uvs=self.baked.uvs[self._triangle_corners],
            bones=tuple(
                evidence.Bone(name, bone.ends[0], np.flatnonzero(bone.weights), bone.weights[bone.weights != 0])
                for name, bone in self.bones.items()
            ),
        )

    def textured(self) -> Texturing:
        """Its texturing or, if it has none, an unpainted material for each object."""
        if self.texturing:
            return self.texturing
        names, chart_of = np.unique(self.objects, return_inverse=True)
        return Texturing(tuple(Chart(str(name)) for name in names), chart_of, self.vertices[:, ::2])

    def painted(self, chart: Chart, uvs: Floats) -> Head:
        """All of it in one chart."""
        texturing = one_chart(chart, uvs)
        colours = texturing.colours(texturing.chart_of, uvs, self.colours)[:, :3]
        return replace(self, texturing=texturing, colours=colours.astype(np.float32))

    def reweighted(self, change: Callable[[Floats], Floats]) -> dict[str, Bone]:
        return {name: replace(bone, weights=change(bone.weights)) for name, bone in self.bones.items()}

    def having(self, role: Role) -> Bools:
        return np.asarray(self.roles == role.value)

    def face_means(self, values: Floats | Bools) -> Floats:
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
        bones = {name: replace(bone, ends=warp(bone.ends)) for name, bone in self.bones.items()}
        return replace(self, vertices=rest, keys=keys, bones=bones)

    def rebuilt(self, parents: Ints, face_sizes: Ints, face_vertices: Ints) -> Head:
        """New polygons over copies of the vertices `parents`. A mark holds every copy of its vertices."""
        marks: dict[str, Ints] = {}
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
            self.reweighted(lambda weights: weights[parents]),
            self.texturing and self.texturing.of(parents),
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
        return replace(self, objects=labels.objects, roles=labels.roles, colours=labels.colours, texturing=None)


def piece(vertices: Floats, polygons: Ints, name: str, role: Role, colour: Colour | Floats) -> Head:
    """One object of one role, from (m, k) polygons."""
    count = len(vertices)
    sizes = np.full(len(polygons), polygons.shape[1])
    colours = np.broadcast_to(np.asarray(colour, np.float32), (count, 3))
    return Head(vertices, sizes, polygons.ravel(), np.full(count, name), np.full(count, role.value), colours)


def joined(*heads: Head) -> Head:
    """The heads as one. A key or bone that some of them lack does not move those."""
    starts = np.cumsum([0, *(len(head.vertices) for head in heads)])[:-1]
    placed = list(zip(heads, starts, strict=True))
    names = dict.fromkeys(name for head in heads for name in head.keys)
    bones = {name: bone for head in heads for name, bone in head.bones.items()}
    for name, bone in bones.items():
        weights = [head.bones[name].weights if name in head.bones else np.zeros(len(head.vertices)) for head in heads]
        bones[name] = replace(bone, weights=np.concatenate(weights))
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
        bones,
        concatenated([head.textured() for head in heads]) if any(head.texturing for head in heads) else None,
    )
