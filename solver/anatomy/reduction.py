"""A dense head's anatomy on a few of its own points, so that looking at it costs about the same on any mesh."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..geometry import mesh
from ..geometry.cells import Cells, grid_boxes
from ..geometry.vectors import length, mask_of
from ..model.arrays import Ints
from .head import Head
from .roles.classify import ROLES
from .skin import Skin


def reduced(head: Head, roles: Ints) -> tuple[Head, Ints]:
    """Return a head whose points each stand for a cell of points with one of the (n,) `roles`, and their (k,) indices.

    It keeps every point of the rims. Its `welded` leads from each vertex of the face to the point of its cell.
    """
    skin, openings = head.skin, head.skin.openings.values()
    centres, widths = np.array([each.centre for each in openings]), [each.width for each in openings]
    labels = grid_boxes(head.points, centres, widths, 1.0) * len(ROLES) + roles
    cells = Cells.of(head.points, head.triangles, head.edges, labels, skin.vertices[skin.rims])
    cell, triangles = cells.cell, cells.triangles
    apart, least = length(head.points - cells.points.take(cell, axis=0)), np.full(len(cells.points), np.inf)
    np.minimum.at(least, cell, apart)
    nearest, kept = np.flatnonzero(apart == least[cell]), np.empty(len(least), int)
    kept[cell[nearest]] = nearest
    return replace(
        head,
        welded=cell[head.welded],
        originals=head.originals[kept],
        points=head.points[kept],
        triangles=triangles,
        edges=mesh.edge_uses(triangles, len(kept)),
        island=head.island[kept],
        marks={name: np.unique(cell[mark]) for name, mark in head.marks.items()},
        skin=_reduced_skin(skin, cells, kept),
        hints=replace(head.hints, originals=head.originals[kept], sources=head.hints.sources[cells.rows]),
    ), kept


def _reduced_skin(skin: Skin, cells: Cells, kept: Ints) -> Skin:
    vertices, triangles = mesh.submesh(cells.triangles, mask_of(cells.cell[skin.vertices], len(kept)))
    rows, index = np.searchsorted(skin.vertices, kept[vertices]), np.searchsorted(vertices, cells.cell[skin.vertices])
    openings = {name: replace(o, upper=index[o.upper], lower=index[o.lower]) for name, o in skin.openings.items()}
    edges, areas = mesh.edge_uses(triangles, len(rows)), np.bincount(index, skin.areas).astype(float)
    own = Skin(vertices, skin.points[rows], triangles, edges, areas, skin.island[rows], openings)
    # What was measured along the full mesh's edges is kept, since the copy may have lost a thin link.
    vars(own).update(
        _from_rims=(skin.depth[rows], index[skin.nearest_rim[rows]]),
        insides={name: mask[rows] for name, mask in skin.insides.items()},
    )
    return own
