"""A sealed face, welded and measured once for all the steps that come before the first cut."""

from __future__ import annotations

import numpy as np

from ..geometry import mesh
from ..geometry.vectors import dot, length
from ..geometry.welding import weld
from ..model.face import Face
from ..model.names import LIPS, SIDES, lids


class Sheets:
    """The face's welded (p, 3) `points`, with `point_of` mapping each vertex to its point.

    The other arrays are per triangle: `welded` is its (m, 3) points, `island` its connected piece, `middles` its
    centroid, `radii` its bounding radius about that, and `spans` its longest edge.
    """

    def __init__(self, face: Face) -> None:
        pairs = [names for names in (LIPS, *map(lids, SIDES)) if all(name in face.marks for name in names)]
        apart = [(face.marks[upper], face.marks[lower]) for upper, lower in pairs]
        self.face = face
        kinds = face.kinds(np.arange(len(face.triangles)))
        self.points, proper, self.point_of = weld(face.vertices.astype(float), face.triangles, apart, kinds=kinds)
        self.welded = self.point_of[face.triangles]
        self.island = mesh.islands(mesh.edge_uses(proper, len(self.points)))[self.welded[:, 0]]
        a, b, c = self.points.take(self.welded.T, axis=0)
        self.areas, self.middles = length(mesh.area_normals(self.points, self.welded)), (a + b + c) / 3
        self.radii, self.spans = (
            np.sqrt(np.max([dot(way, way) for way in ways], axis=0))
            for ways in ((a - self.middles, b - self.middles, c - self.middles), (b - a, c - b, a - c))
        )
