"""The edge flow of a surface: what it costs to walk from one edge onto the next.

An edge loop never turns, so it is the cheapest walk even where a shortcut exists. Quads are
recovered from the triangles first, since exported meshes have lost them.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ..geometry import mesh
from ..geometry.vectors import dot, length, smoothstep, unit
from ..model.arrays import Floats, Ints
from .patch import WeldedPatch

_MAX_VALENCE = 10  # a walk ignores a pole's edges beyond this many
# Two triangles score this as a quad, less the costs per radian of bend and per unit of `_taper` and of `_shear`. Right
# angles earn nothing, since the quads at the corner of an eye have none.
_QUAD_SCORE, _BEND_COST, _TAPER_COST, _SHEAR_COST = 12.0, 2.0, 6.0, 2.0
_BORDER_ODDS = 5.0  # A triangle at the border is this much likelier to stay single, as its partner may be cut off.
_VALENCE_BONUS = 2.0  # A diagonal scores up to this much more, or less, for leaving each end nearer to four edges.
_TEMPERATURE = 2.0  # A pairing whose score is higher by this much is e times as likely.
_ROUNDS = 60  # Messages are passed this many times.
_RELAXATION = 0.6  # each round moves a message this fraction of the way to its new value
_GRID = 0.5, 0.75  # a mesh counts as a quad grid as the fraction of its vertices with four edges rises over this
_DIAGONAL_COST = 1.0  # the extra cost of a quad's diagonal, per unit of length
_TURN_COST = 0.12  # the cost of turning a right angle, in widths of the selection
_FLAT_COST = 0.3  # the extra cost of an edge that is neither a border nor a crease, per unit of length


@dataclass(frozen=True, eq=False)
class Flow:
    """Directed edges `start` -> `end`, and the cost of taking edge j after edge i as `steps[i, j]`."""

    start: Ints
    end: Ints
    steps: sparse.csr_matrix


def quad_diagonals(patch: WeldedPatch) -> tuple[Ints, Ints]:
    """Return the two ends of each edge that is only the diagonal of a quad."""
    here, ahead = mesh.half_edges(patch.triangles)
    first, second, (a, b, c, d), bend = _hinges(patch)
    ends = np.array([here[first], ahead[first]])
    score = _QUAD_SCORE - _BEND_COST * bend - _TAPER_COST * _taper(a, c, b, d) - _SHEAR_COST * _shear(a, c, b, d)
    is_diagonal = _diagonal_chances(patch, first, second, ends, score) > 0.5
    return ends[0, is_diagonal], ends[1, is_diagonal]


def _hinges(patch: WeldedPatch) -> tuple[Ints, Ints, Floats, Floats]:
    """Return each inner edge's two half-edges, its (4, k, 3) ends and opposite corners, and its bend in radians."""
    first, second = mesh.hinges(patch.triangles)
    a, b, c, d = points = patch.vertices[mesh.hinge_corners(patch.triangles, first, second).T]
    return first, second, points, _angle(np.cross(b - a, c - a), np.cross(d - a, b - a))


def edge_flow(patch: WeldedPatch, width: float) -> Flow:
    """Return the flow of `patch`, for a loop that is about `width` across."""
    start, end = mesh.row_indices(patch.edges), patch.edges.indices
    # Edges are numbered from 1 here, since a sparse matrix does not store 0.
    numbers = sparse.csr_matrix((np.arange(1, len(end) + 1), end, patch.edges.indptr), patch.edges.shape)

    def edge(a: Ints, b: Ints) -> Ints:
        return np.asarray(numbers[a, b] - 1).ravel()

    here, ahead = mesh.half_edges(patch.triangles)
    behind = patch.triangles[:, [2, 0, 1]].ravel()
    leaving, returning, reverse = edge(here, ahead), edge(here, behind), edge(end, start)
    first, _, _, bend = _hinges(patch)

    diagonal = np.zeros(len(end), bool)
    if len((quads := quad_diagonals(patch))[0]):
        diagonal[edge(*quads)] = True
    diagonal |= diagonal[reverse]
    valence = np.bincount(start[~diagonal], minlength=len(patch.vertices))
    regularity = float(smoothstep(*_GRID, np.mean(valence[valence > 0] == 4)))

    # On a grid of quads every corner counts as a right angle, however the quad is stretched.
    directions = patch.vertices[end] - patch.vertices[start]
    ideal = np.where(diagonal[leaving] | diagonal[returning], np.pi / 4, np.pi / 2)
    corners = regularity * ideal + (1 - regularity) * _angle(directions[leaving], directions[returning])
    one, other, angle = _angles_between_edges(patch.edges, start, leaving, returning, corners)

    flatness = np.zeros(len(end))
    flatness[leaving[first]] = flatness[reverse[leaving[first]]] = 1 - smoothstep(0, np.pi / 2, bend)
    cost = patch.spans.data * (1 + _FLAT_COST * flatness + _DIAGONAL_COST * regularity * diagonal)
    turn = np.maximum(np.pi - angle, 0) / (np.pi / 2)
    # Without a grid every walk zigzags, and only turning back is worth avoiding.
    turn = _TURN_COST * width * (regularity * turn + (1 - regularity) * turn**4 / 4) * (1 + turn)
    steps = sparse.csr_matrix((cost[other] + turn, (reverse[one], other)), (len(end), len(end)))
    return Flow(start, end, steps)


def _angle(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.arccos(np.clip(dot(unit(a), unit(b)), -1, 1)))


def _shear(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Return the log of how many times each quad's longest side exceeds its diagonal a c, from 0 to 1."""
    longest = length(np.array([a - b, b - c, c - d, d - a])).max(axis=0)
    return np.asarray(np.log((longest + 1e-30) / (length(a - c) + 1e-30)).clip(0, 1))


def _taper(a: Floats, b: Floats, c: Floats, d: Floats) -> Floats:
    """Return how far each quad's diagonals are from halving each other: 0 for a parallelogram."""
    return np.asarray(length(a + c - b - d) / (length(a - c) + length(b - d) + 1e-30))


def _diagonal_chances(patch: WeldedPatch, first: Ints, second: Ints, ends: Ints, score: Floats) -> Floats:
    """Return the probability that each of k edges is a quad's diagonal, given its half-edges, (2, k) ends and score.

    Pairing triangles is a weighted matching, and belief propagation gives its marginals: each triangle tells each
    neighbour what it would gain with its other partners. Unlike a greedy choice, this carries a grid on through skewed
    quads. The triangles' order is not used, since exporters change it.
    """
    count = len(patch.vertices)
    spare, is_inner = patch.edges.getnnz(1) - 4, ~mesh.border_vertices(patch.edges)[ends]
    odds, elsewhere = np.full(patch.triangles.size, _BORDER_ODDS), np.zeros(patch.triangles.size)
    chances = np.full(len(score), 1 / 3)
    for _ in range(_ROUNDS):
        wanted = (spare - np.bincount(ends.ravel(), np.tile(chances, 2), count))[ends] + chances - 0.5
        gain = (score + _VALENCE_BONUS * (wanted.clip(-1, 1) * is_inner).sum(axis=0)) / _TEMPERATURE
        odds[first], odds[second] = np.exp(gain - elsewhere[second]), np.exp(gain - elsewhere[first])
        sides = odds.reshape(-1, 3)
        elsewhere += _RELAXATION * (np.log1p(sides[:, [1, 2, 0]] + sides[:, [2, 0, 1]]).ravel() - elsewhere)
        chances += _RELAXATION * (1 / (1 + np.exp(elsewhere[first] + elsewhere[second] - gain)) - chances)
    return chances


def _angles_between_edges(
    edges: sparse.csr_matrix, start: Ints, leaving: Ints, returning: Ints, corners: Floats
) -> tuple[Ints, Ints, Floats]:
    """Return all pairs of edges that leave one vertex, and the smaller angle between them along the surface."""
    slot = np.arange(len(start)) - edges.indptr[start]
    size = min(int(slot.max()) + 1, _MAX_VALENCE)
    fits = (slot[leaving] < size) & (slot[returning] < size)
    vertex, i, j = start[leaving[fits]], slot[leaving[fits]], slot[returning[fits]]
    angles = np.full((edges.shape[0], size, size), np.inf, np.float32)
    angles[vertex, i, j] = angles[vertex, j, i] = corners[fits]
    for via in range(size):
        np.minimum(angles, angles[:, :, via, None] + angles[:, None, via, :], out=angles)
    exists = np.arange(size) < np.diff(edges.indptr)[:, None]
    vertex, i, j = np.nonzero(exists[:, :, None] & exists[:, None, :] & ~np.eye(size, dtype=bool))
    return edges.indptr[vertex] + i, edges.indptr[vertex] + j, angles[vertex, i, j]
