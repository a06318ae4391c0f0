"""The modeller's own edge loop beside a traced one, which may step from ring to ring."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import farthest_pair, length
from ..marks.flow import quad_diagonals
from ..marks.patch import Patch
from ..model.arrays import Ints
from .cut import longest_cycle, perimeter

SHORTEST_LOOP = 6
_SEARCH_EDGES = 10
# All in the length of one lid or lip.
_SEARCH = (0.1, 0.25)
_MEAN_DISTANCE = 0.035
_WIDEST_CORNER = 0.13
_SHORTEST_RING = 1.5


def nearest_ring(patch: Patch, loop: Ints, corner_worth: float) -> Ints:
    """The closed edge loop of quads that runs closest to `loop`, or `loop` itself if none runs close.

    A ring counts as nearer by `corner_worth` times how much wider it is than `loop`.
    """
    width = perimeter(patch.vertices[loop]) / 2
    reach = width * np.clip(_SEARCH_EDGES * 2 / len(loop), *_SEARCH)
    distance = csgraph.dijkstra(patch.spans, indices=loop, min_only=True, limit=reach)
    band = Patch(patch.vertices, patch.triangles[mesh.touching(np.isfinite(distance), patch.triangles)], patch.index)
    best, least = loop, np.inf
    for ring in _rings(band):
        spans = length(patch.vertices[ring] - patch.vertices[np.roll(ring, 1)])
        apart = np.average(distance[ring], weights=spans + np.roll(spans, -1) + 1e-30)
        cost = apart - corner_worth * np.clip(_span(patch, ring) - _span(patch, loop), 0, _WIDEST_CORNER * width)
        if apart < _MEAN_DISTANCE * width and cost < least and spans.sum() > _SHORTEST_RING * width:
            best, least = ring, cost
    return best


def _span(patch: Patch, loop: Ints) -> float:
    one, other = patch.vertices[loop[list(farthest_pair(patch.vertices[loop]))]]
    return float(length(one - other))


def _rings(patch: Patch) -> list[Ints]:
    diagonals = quad_diagonals(patch)
    across = sparse.csr_matrix((np.ones(len(diagonals[0])), diagonals), patch.edges.shape)
    start, end = (patch.edges.sign() > across + across.T).nonzero()
    count, numbers = len(patch.vertices), np.arange(len(start))
    ones = np.ones(len(start))
    grid = sparse.csr_matrix((ones, (start, end)), (count, count))
    arriving = sparse.csr_matrix((ones, (numbers, end)), (len(end), count))
    leaving = sparse.csr_matrix((ones, (start, numbers)), (count, len(end)))
    steps = (arriving @ leaving).tocoo()
    # Two edges in a row go straight on if no quad holds both, which would be a second way between their ends.
    ways = np.asarray((grid @ grid + grid)[start[steps.row], end[steps.col]]).ravel()
    straight = (ways == 1) & (grid.getnnz(1)[end[steps.row]] <= 4)
    onward = sparse.csr_matrix((ways[straight], (steps.row[straight], steps.col[straight])), steps.shape)
    labels = mesh.islands(onward)
    closed = np.flatnonzero(np.bincount(labels) >= SHORTEST_LOOP)
    rings = [longest_cycle(patch.vertices, start[labels == label], end[labels == label]) for label in closed]
    return [ring for ring in rings if len(ring)]
