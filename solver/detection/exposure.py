"""How much of the sky each triangle of a surface sees: none in a mouth bag, all of it on a cheek."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import unit
from ..model.arrays import Bools, Floats, Ints

_AXES = 12  # each is looked along both ways
_MOST_VERTICES = 4_000  # a denser surface is measured on a coarse copy


def exposures(vertices: Floats, triangles: Ints) -> tuple[Floats, Floats]:
    """Per triangle, the cosine-weighted share of the sky that its front sees, and that its back sees."""
    cosines, ahead, behind, samples = _look(vertices, triangles, _spiral(_AXES), len(triangles))
    weights = np.abs(cosines) / (np.abs(cosines).sum(0) + 1e-30)
    front, back = np.where(cosines > 0, ahead, behind), np.where(cosines > 0, behind, ahead)
    return (weights * ~front).sum(0)[samples].mean(1), (weights * ~back).sum(0)[samples].mean(1)


def exposure_towards(vertices: Floats, triangles: Ints, frame: Floats, count: int) -> Floats:
    """The same for only the half of the sky that `frame[2]` points to. It is symmetric along `frame[0]`.

    Only the first `count` triangles are measured. The others just block the view.
    """
    half = _spiral(_AXES)
    cosines, ahead, _, samples = _look(vertices, triangles, np.r_[half, half * (-1, 1, 1)] @ frame, count)
    return np.asarray(2 * (np.maximum(cosines, 0) * ~ahead).mean(0)[samples].mean(1))


def hidden_from(points: Floats, vertices: Floats, triangles: Ints, towards: Floats) -> Bools:
    """Per point, whether the surface hides it from a viewer who is far away in one direction."""
    return _blocked(points, np.full(len(points), -1), vertices, triangles, towards)[0]


def _look(vertices: Floats, triangles: Ints, axes: Floats, count: int) -> tuple[Floats, Bools, Bools, Ints]:
    """Per axis and sample point: the cosine to the normal, and whether the view along and against the axis is blocked.

    Last come each triangle's sample points: its middle, or on a dense surface the stand-ins for its corners.
    """
    vertices = (vertices - vertices.mean(0)) / (np.ptp(vertices, axis=0).max() + 1e-30)
    if len(vertices) > _MOST_VERTICES:
        vertices, coarse, cell = _coarsened(vertices, triangles)
        samples, triangles = cell[triangles[:count]], coarse
        points, normals, own = vertices, mesh.vertex_normals(vertices, triangles), np.full(len(vertices), -1)
    else:
        own = np.arange(count)
        points, samples = vertices[triangles[:count]].mean(1), own[:, None]
        normals = unit(mesh.area_normals(vertices, triangles[:count]))
    ahead, behind = np.swapaxes([_blocked(points, own, vertices, triangles, axis) for axis in axes], 0, 1)
    return (axes @ normals.T).astype(np.float32), ahead, behind, samples


def _spiral(count: int) -> Floats:
    """Directions spread evenly over the upper half of the sphere."""
    steps = np.arange(count) + 0.5
    height, turn = steps / count, steps * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    return np.asarray(np.c_[radius * np.cos(turn), radius * np.sin(turn), height])


def _coarsened(vertices: Floats, triangles: Ints) -> tuple[Floats, Ints, Ints]:
    """Fewer vertices and triangles, and each vertex's stand-in. Cells grow along the surface, so lips stay apart."""
    seeds = np.sort(np.random.default_rng(0).choice(len(vertices), _MOST_VERTICES, replace=False))
    spans = mesh.edge_lengths(vertices, mesh.edge_uses(triangles, len(vertices)))
    cell = np.searchsorted(seeds, csgraph.dijkstra(spans, indices=seeds, min_only=True, return_predecessors=True)[2])
    coarse = cell[triangles]
    return vertices[seeds], coarse[(coarse != coarse[:, [1, 2, 0]]).all(1)], cell


def _blocked(points: Floats, own: Ints, vertices: Floats, triangles: Ints, axis: Floats) -> tuple[Bools, Bools]:
    """Per point, whether a ray along `axis`, and one against it, meets any triangle but its `own`."""
    side = unit(np.cross(axis, (0.3, 0.5, 0.8)))
    view = np.array([side, np.cross(axis, side), axis])
    (x, y, z), (px, py, pz) = ((view @ each.T).astype(np.float32) for each in (vertices, points))
    corners = a, b, c = triangles.T.copy()
    triangle, point = _in_bounding_boxes(px, py, x, y, corners)
    ux, uy, vx, vy = x[b] - x[a], y[b] - y[a], x[c] - x[a], y[c] - y[a]
    area = ux * vy - uy * vx
    area[np.abs(area) < 1e-20] = np.inf
    dx, dy = px[point] - x[a][triangle], py[point] - y[a][triangle]
    s = dx * (vy / area)[triangle] - dy * (vx / area)[triangle]
    t = dy * (ux / area)[triangle] - dx * (uy / area)[triangle]
    # The margin keeps out the triangles that a point is a corner of.
    hit = np.flatnonzero((s > 1e-4) & (t > 1e-4) & (s + t < 1 - 1e-4) & (triangle != own[point]))
    triangle, point = triangle[hit], point[hit]
    lead = z[a][triangle] + s[hit] * (z[b] - z[a])[triangle] + t[hit] * (z[c] - z[a])[triangle] - pz[point]
    ahead, behind = np.zeros((2, len(points)), bool)
    ahead[point[lead > 0]] = behind[point[lead < 0]] = True
    return ahead, behind


def _in_bounding_boxes(px: Floats, py: Floats, x: Floats, y: Floats, corners: Ints) -> tuple[Ints, Ints]:
    """Pairs of a triangle and a point that may lie in it.

    The grid is spaced by rank, so it is as fine on the face of a whole body as on a lone head.
    """
    rows = int(np.sqrt(len(px))) + 1
    columns = 4 * rows

    def ranked(of_points: Floats, of_vertices: Floats, count: int) -> tuple[Ints, Ints, Ints]:
        values = np.r_[of_points, of_vertices]
        rank = np.empty(len(values), np.intp)
        rank[np.argsort(values)] = np.arange(len(values)) * count // len(values)
        at_corners = rank[len(of_points) :].take(corners)
        return rank[: len(of_points)], at_corners.min(0), at_corners.max(0) + 1

    (row, top, bottom), (column, left, right) = ranked(py, y, rows), ranked(px, x, columns)
    cell = row * columns + column
    starts = np.r_[0, np.cumsum(np.bincount(cell, minlength=rows * columns))]
    triangle, strip = _ranges(top, bottom)
    run, place = _ranges(starts[strip * columns + left[triangle]], starts[strip * columns + right[triangle]])
    return triangle[run], np.argsort(cell)[place]


def _ranges(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """Every number of every range, after which range it is from."""
    counts = stops - starts
    which = np.repeat(np.arange(len(starts)), counts)
    return which, np.arange(len(which)) + (stops - np.cumsum(counts))[which]
