"""How much of the sky each triangle of a surface sees: none in a mouth bag, all of it on a cheek."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.fields import product
from ..geometry.rays import hits
from ..geometry.vectors import cross, dot, scattered, unit
from ..model.arrays import Bools, Floats, Ints

_AXES = 12  # Rays towards a viewer are cast along this many axes and their mirror images.
# Rays all round are cast both ways along these axes. They rise evenly from each of the three planes, and are their own
# mirror image in each, so that a symmetric head's two sides are measured alike.
_ALL_ROUND = unit(np.array([np.roll((a, b, 5), turn) for a in (1, -1) for b in (3, -3) for turn in range(3)], float))
_MARGIN = 1e-4  # Triangles shrink by this barycentric margin, so that a ray from a corner misses its own.
_MOST_VERTICES = 4_000  # A denser surface is measured on a coarse copy.
_OBLIQUE = (0.3, 0.5, 0.8)  # Any direction will do that no ray runs along.


def exposures(vertices: Floats, triangles: Ints) -> tuple[Floats, Floats]:
    """Return, per triangle, the cosine-weighted share of the sky that its front sees, and that its back sees."""
    probes = _Probes(vertices, triangles, len(triangles))
    cosines = _ALL_ROUND @ probes.normals.T
    ahead, behind = np.swapaxes([probes.blocked(axis, slice(None)) for axis in _ALL_ROUND], 0, 1)
    weights = np.abs(cosines) / (np.abs(cosines).sum(0) + 1e-30)
    front, back = np.where(cosines > 0, ahead, behind), np.where(cosines > 0, behind, ahead)
    return probes.of_triangles((weights * ~front).sum(0)), probes.of_triangles((weights * ~back).sum(0))


def exposure_towards(vertices: Floats, triangles: Ints, frame: Floats, count: int) -> Floats:
    """Return the fronts' exposure to the half of the sky that `frame[2]` points to. It is symmetric along `frame[0]`.

    Only the first `count` triangles are measured. The others just block the view.
    """
    probes, half = _Probes(vertices, triangles, count), _spiral(_AXES)
    seen = np.zeros(len(probes.normals))
    for axis in np.r_[half, half * (-1, 1, 1)] @ frame:
        facing = np.flatnonzero((cosines := dot(probes.normals, axis)) > 0)
        seen[facing] += cosines[facing] * ~probes.blocked(axis, facing)[0]
    return probes.of_triangles(seen / len(half))


def covered_along(vertices: Floats, triangles: Ints, axes: Floats) -> Floats:
    """Return, per triangle, the fraction of the (k, 3) unit `axes` along which its front sees more of the surface."""
    probes = _Probes(vertices, triangles, len(triangles))
    ahead, behind = np.swapaxes([probes.blocked(axis, slice(None)) for axis in axes], 0, 1)
    return probes.of_triangles(np.where(axes @ probes.normals.T > 0, ahead, behind).mean(0))


def hidden_from(points: Floats, vertices: Floats, triangles: Ints, towards: Floats) -> Bools:
    """Tell, per point, whether the surface hides it from a viewer who is far away in one direction."""
    return _blocked(points, np.full(len(points), -1), vertices, np.ascontiguousarray(triangles.T), towards)[0]


class _Probes:
    """The origins of the rays: the middles of the first `count` triangles, or the vertices of a coarse copy."""

    def __init__(self, vertices: Floats, triangles: Ints, count: int) -> None:
        vertices = (vertices - vertices.mean(0)) / (np.ptp(vertices, axis=0).max() + 1e-30)
        if len(vertices) > _MOST_VERTICES:
            vertices, coarse, cell = _coarsened(vertices, triangles)
            self._samples, triangles = cell[triangles[:count]].T, coarse
            points, self._own = vertices, np.full(len(vertices), -1)
            self.normals = mesh.vertex_normals(vertices, triangles)
        else:
            self._own = np.arange(count)
            points, self._samples = mesh.middles(vertices, triangles[:count]), self._own[None]
            self.normals = unit(mesh.area_normals(vertices, triangles[:count]))
        self._points, self._vertices = points.astype(np.float32), vertices.astype(np.float32)
        self._corners = np.ascontiguousarray(triangles.T, np.intp)

    def blocked(self, axis: Floats, chosen: Ints | slice) -> tuple[Bools, Bools]:
        return _blocked(self._points[chosen], self._own[chosen], self._vertices, self._corners, axis)

    def of_triangles(self, values: Floats) -> Floats:
        return np.asarray(values[self._samples].mean(0))


def _spiral(count: int) -> Floats:
    """Return (count, 3) directions that are spread evenly over the upper half of the sphere."""
    steps = np.arange(count) + 0.5
    height, turn = steps / count, steps * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    return np.asarray(np.c_[radius * np.cos(turn), radius * np.sin(turn), height])


def _coarsened(vertices: Floats, triangles: Ints) -> tuple[Floats, Ints, Ints]:
    """Return a coarse mesh, and each vertex's cell in it. Cells grow along the surface, so lips stay apart."""
    seeds = scattered(np.arange(len(vertices)), vertices, _MOST_VERTICES)
    spans = mesh.edge_lengths(vertices, mesh.edge_uses(triangles, len(vertices)))
    cell = np.searchsorted(seeds, csgraph.dijkstra(spans, indices=seeds, min_only=True, return_predecessors=True)[2])
    coarse = cell[triangles]
    return vertices[seeds], coarse[(coarse != coarse[:, [1, 2, 0]]).all(1)], cell


def _blocked(points: Floats, own: Ints, vertices: Floats, corners: Ints, axis: Floats) -> tuple[Bools, Bools]:
    """Tell, per point, whether a ray along `axis`, and one against it, meets any triangle but its `own`.

    `corners` are the (3, m) triangles.
    """
    side = unit(cross(axis, np.array(_OBLIQUE)))
    view = np.array([side, cross(axis, side), axis])
    point, triangle, lead = hits(product(view, points.T), product(view, vertices.T), corners, _MARGIN)
    lead *= triangle != own[point]
    ahead, behind = np.zeros((2, len(points)), bool)
    ahead[point[lead > 0]] = behind[point[lead < 0]] = True
    return ahead, behind
