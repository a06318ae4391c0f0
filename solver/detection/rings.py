"""Snaps a traced loop, which may step between neighbouring edge loops, to one of the mesh's own edge loops."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from ..geometry import mesh
from ..geometry.vectors import farthest_pair, length
from ..marks.flow import quad_diagonals
from ..marks.patch import WeldedPatch
from ..model.arrays import Ints
from .cut import longest_cycle, perimeter

# A loop has at least this many edges.
SHORTEST_LOOP = 6
# The search reaches about this many edge lengths from the traced loop, clamped to `_SEARCH_LIMITS`.
_SEARCH_EDGES = 10
# The lengths below are fractions of half the traced loop's perimeter, which is about one lid or lip.
_SEARCH_LIMITS = (0.1, 0.25)
# An edge loop's mean distance from the traced loop must be less than this.
_MEAN_DISTANCE = 0.035
# An edge loop is rewarded for at most this much extra width.
_WIDEST_CORNER = 0.13
# An edge loop's perimeter must be more than this.
_SHORTEST_RING = 1.5


def nearest_ring(patch: WeldedPatch, loop: Ints, width_bonus: float) -> Ints:
    """Return the closed edge loop of quads that runs closest to `loop`, or `loop` itself if none is close.

    An edge loop that is wider than `loop` counts as closer, by `width_bonus` times the extra width.
    """
    width = perimeter(patch.vertices[loop]) / 2
    reach = width * np.clip(_SEARCH_EDGES * 2 / len(loop), *_SEARCH_LIMITS)
    distance = csgraph.dijkstra(patch.spans, indices=loop, min_only=True, limit=reach)
    band = WeldedPatch(
        patch.vertices, patch.triangles[mesh.touching(np.isfinite(distance), patch.triangles)], patch.index
    )
    best, least = loop, np.inf
    for ring in _rings(band):
        spans = length(patch.vertices[ring] - patch.vertices[np.roll(ring, 1)])
        apart = np.average(distance[ring], weights=spans + np.roll(spans, -1) + 1e-30)
        cost = apart - width_bonus * np.clip(_diameter(patch, ring) - _diameter(patch, loop), 0, _WIDEST_CORNER * width)
        if apart < _MEAN_DISTANCE * width and cost < least and spans.sum() > _SHORTEST_RING * width:
            best, least = ring, cost
    return best


def _diameter(patch: WeldedPatch, loop: Ints) -> float:
    one, other = patch.vertices[loop[list(farthest_pair(patch.vertices[loop]))]]
    return float(length(one - other))


def _rings(patch: WeldedPatch) -> list[Ints]:
    """Return the closed edge loops of the patch's quads, each as ordered vertices."""
    diagonals = quad_diagonals(patch)
    across = sparse.csr_matrix((np.ones(len(diagonals[0])), diagonals), patch.edges.shape)
    start, end = (patch.edges.sign() > across + across.T).nonzero()
    count, numbers = len(patch.vertices), np.arange(len(start))
    ones = np.ones(len(start))
    grid = sparse.csr_matrix((ones, (start, end)), (count, count))
    arriving = sparse.csr_matrix((ones, (numbers, end)), (len(end), count))
    leaving = sparse.csr_matrix((ones, (start, numbers)), (count, len(end)))
    steps = (arriving @ leaving).tocoo()
    # Two consecutive edges continue a loop if no quad holds both. Such a quad would join their ends a second time.
    paths = np.asarray((grid @ grid + grid)[start[steps.row], end[steps.col]]).ravel()
    straight = (paths == 1) & (grid.getnnz(1)[end[steps.row]] <= 4)
    onward = sparse.csr_matrix((paths[straight], (steps.row[straight], steps.col[straight])), steps.shape)
    labels = mesh.islands(onward)
    closed = np.flatnonzero(np.bincount(labels) >= SHORTEST_LOOP)
    rings = [longest_cycle(patch.vertices, start[labels == label], end[labels == label]) for label in closed]
    return [ring for ring in rings if len(ring)]
