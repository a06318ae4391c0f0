"""Reduces a dense face by vertex clustering, to a size that is set by the face and not by its mesh.

A grid that is finest at the eyes and mouth divides the surface into cells. A cell is connected, so lips that touch stay
apart. Each cell becomes one vertex, and the triangles that touch three cells remain.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..model.arrays import Bools, Floats, Ints
from . import mesh
from .fields import product
from .vectors import dot, length, mask_of, unit

DENSE = 80_000  # A head with more vertices is worth reducing.
# In widths of a feature. Cells are this wide up to this distance from its centre.
_FINEST, _FINE_REACH = 0.03, 0.6
_GROWTH = 0.15  # Beyond that, they widen by this much per unit of distance.
_WIDEST = 0.15  # This is the widest cell, in spans of the face.
_GRID_CELLS = 1 << 14  # The grid has this many cells along each axis.
_OFFSET = np.array([[0.37], [0.41], [0.43]], np.float32)  # This is in cells, and keeps the grid off the midplane.
_TO_MIDDLE = 0.02  # A cell's point is drawn to its middle this hard, where its tangent planes together have 1.


@dataclass(frozen=True, eq=False)
class Cells:
    """The reduced copy of a mesh of n vertices.

    cell:      (n,) each vertex's cell.
    points:    (cells, 3) the vertices of the copy.
    on_line:   (cells,) whether each lies on a border, or on a line where sheets meet.
    triangles: (k, 3) the triangles of the copy. `rows` (k,) are their indices in the mesh.
    """

    cell: Ints
    points: Floats
    on_line: Bools
    triangles: Ints
    rows: Ints

    @classmethod
    def of(cls, vertices: Floats, triangles: Ints, edges: sparse.csr_matrix, labels: Ints, kept: Ints) -> Cells:
        """Each cell has one of the (n,) `labels`, which are not negative. Each vertex `kept` is a cell of its own."""
        # Lines have cells of their own, so that they stay where they are.
        on_line = mask_of(edges.indices[edges.data != 2], len(vertices))
        labels = 2 * labels + on_line
        labels[kept] = -1 - kept
        cell = mesh.patches(edges, labels)
        points, corners = _points(vertices, triangles, cell, ~on_line), cell.take(triangles)
        on_line, rows = mask_of(cell[on_line], len(points)), np.flatnonzero(mesh.is_proper(corners))
        rows = rows[_without_blisters(corners[rows], on_line)]
        return cls(cell, points, on_line, corners[rows], rows)


def grid_boxes(vertices: Floats, centres: Floats, widths: Sequence[float], span: float) -> Ints:
    """Return the number of the grid's box that each of the (n, 3) vertices is in.

    The face's eyes and mouth lie at the (k, 3) `centres` and have these `widths`. `span` is about their distance.
    """
    # The grid turns with the face, so the cells do not depend on how the character stands.
    origin, across = centres.mean(axis=0), unit(centres[0] - centres[1])
    up = unit(np.cross(across, vertices.mean(axis=0) - origin))
    axes = np.array([across, up, np.cross(across, up)])
    local, sides = product(axes, ((vertices - origin) / span).T), np.full(len(vertices), _WIDEST, np.float32)
    for width, centre in zip(widths, product((centres - origin) / span, axes.T), strict=True):
        beyond = (length(local.T - centre) - _FINE_REACH * float(width / span)).clip(0)
        np.minimum(sides, _FINEST * float(width / span) + _GROWTH * beyond, out=sides)
    level = np.rint(2 * np.log2(sides / sides.min()))
    x, y, z = np.floor(local / (sides.min() * np.exp2(level / 2)) + _OFFSET).astype(np.int64) % _GRID_CELLS
    return np.asarray(((level.astype(np.int64) * _GRID_CELLS + x) * _GRID_CELLS + y) * _GRID_CELLS + z)


def _points(vertices: Floats, triangles: Ints, cell: Ints, has_plane: Bools) -> Floats:
    """Return the (cells, 3) points nearest to the tangent planes of their vertices, which keeps creases sharp.

    This is the quadric error of Lindstrom, "Out-of-core simplification of large polygonal models".
    """
    members = sparse.csc_matrix((np.ones(len(cell), np.float32), cell, np.arange(len(cell) + 1)))
    counts = np.bincount(cell)[:, None]
    middles = members @ vertices / counts
    normals = mesh.vertex_normals((vertices / np.ptp(middles)).astype(np.float32), triangles) * has_plane[:, None]
    heights = dot(normals, (vertices - middles.take(cell, axis=0)).astype(np.float32))
    quadrics = np.stack([members @ (normals * axis[:, None]) for axis in normals.T], axis=1)
    pulls = members @ (normals * heights[:, None])
    shifts = np.linalg.solve(quadrics + _TO_MIDDLE * counts[..., None] * np.eye(3), pulls[..., None])
    return np.asarray(middles + shifts[..., 0])


def _without_blisters(triangles: Ints, on_line: Bools) -> Bools:
    """Return which of the (m, 3) triangles of cells to keep. `on_line` tells the cells where sheets meet or end.

    Two cells that touch twice enclose a blister, which hangs on their edge and would tear the surface there.
    """
    one, other = mesh.hinges(triangles)
    piece = mesh.components(one // 3, other // 3, len(triangles))
    start, end = mesh.half_edges(triangles)
    crowded = np.flatnonzero(~mask_of(np.r_[one, other], len(start)) & ~(on_line[start] & on_line[end]))
    edge = np.unique(mesh.edge_keys(start, end)[crowded], return_inverse=True)[1]
    sizes, largest = np.bincount(piece)[piece[crowded // 3]], np.zeros(len(crowded), int)
    np.maximum.at(largest, edge, sizes)
    return ~np.isin(piece, piece[crowded[sizes < largest[edge]] // 3])
