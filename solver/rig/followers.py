"""Lashes, brows, tear lines and beards follow their roots, not the skin nearest their tips."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, UP
from ..geometry import mesh
from ..geometry.vectors import length, put_rows, smoothstep
from ..model.arrays import Floats, Ints
from ..model.names import Role

_NEAREST = 4
_STEEPEST = 1.0  # radians below straight ahead
# In face sizes: a vertex this little farther from the skin than its island's nearest is a root too.
_ROOT_DEPTH = 0.04


def rooted_rows(anatomy: Anatomy) -> sparse.csr_matrix:
    """(parts.on_skin, skin vertices): each vertex takes the motion of the skin under its root."""
    head, skin, vertices = anatomy.head, anatomy.head.skin, anatomy.parts.on_skin
    if not len(vertices):
        return sparse.csr_matrix((0, len(skin.points)), dtype=np.float32)
    points, edges = head.points[vertices], head.edges[vertices][:, vertices]
    island = mesh.islands(edges)
    apart, near = skin.nearest_outer(points, _NEAREST + 1)
    least = np.full(island.max() + 1, np.inf)
    np.minimum.at(least, island, apart[:, 0])
    # On coarse skin the nearest vertex is far even from a part that lies on it.
    roots = np.flatnonzero(apart[:, 0] <= least[island] + _ROOT_DEPTH + 0.6 * np.sqrt(skin.areas[near[:, 0]]))
    graph = mesh.edge_lengths(points, edges)
    root = csgraph.dijkstra(graph, indices=roots, min_only=True, return_predecessors=True)[2]
    rows = mesh.weighted_rows(near[root, :-1], _fading(apart[root]), len(skin.points))
    evened = mesh.row_normalised(edges + sparse.diags(edges @ np.ones(len(points)) + 1e-9))
    return sparse.csr_matrix(evened @ (evened @ (evened @ rows)), dtype=np.float32)


def _fading(apart: Floats) -> Floats:
    """Weights of all but the farthest neighbour, which fall to zero where the neighbours change."""
    weights = (1 / (apart[:, :-1] + 1e-6) - 1 / (apart[:, -1:] + 2e-6)) ** 2
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class Lashes:
    """The parts on the edges of one eye's lids. They move with the edge, and tilt as it rolls over the eye."""

    def __init__(self, anatomy: Anatomy, side: str) -> None:
        head = anatomy.head
        self._eye = eye = head.skin.eyes[side]
        self._vertices = anatomy.parts.of_eye(list(head.skin.eyes).index(side), Role.FOLLOWER)
        points = head.points[self._vertices]
        lids = [_on_line(line, points) for line in eye.lines]
        above, below = (length(lid @ line - points) for lid, line in zip(lids, eye.lines, strict=True))
        upper = _upper_share(above, below, head.island[self._vertices])[:, None]
        self._on_rim = sparse.hstack([lids[0].multiply(upper), lids[1].multiply(1 - upper)], format="csr")
        self._levers = (points - self._on_rim @ eye.points) @ eye.axes.T
        self._height = max(eye.height, 0.3 * eye.width)
        self._closing = -eye.shares @ eye.rungs / max(eye.shares @ eye.gaps @ eye.axes[UP], 0.1 * eye.width)
        # Roots stay on the lid's edge, a liner painted flat on the lid stays flat, and no tip swings into the skin.
        elevation = np.arctan2(self._levers[:, UP], self._levers[:, FORWARD].clip(0))
        self._freedom = smoothstep(0.04 * eye.width, 0.16 * eye.width, length(self._levers))
        self._freedom *= smoothstep(1.45, 1.2, np.abs(elevation))
        self._lowest = np.minimum(-_STEEPEST - elevation, 0)

    def follow(self, moves: Floats, skin_motion: Floats) -> None:
        """Write their motion into the head's `moves`."""
        edge, axes = skin_motion[self._eye.rim], self._eye.axes
        if not len(self._vertices) or not edge.any():
            return
        if np.abs(edge).max() < 0.02 * self._height:  # too little to tilt them
            put_rows(moves, self._vertices, self._on_rim @ edge)
            return
        # Lashes only sweep right down as the eye shuts, or they would curtain a lowered gaze.
        rise = edge @ axes[UP]
        sweep = 0.6 + smoothstep(0.6, 0.95, self._closing @ rise)
        angle = self._on_rim @ (sweep * rise / self._height).clip(-1.25, 0.3)
        angle = np.maximum(angle, self._lowest) * self._freedom
        shrink, sine = np.cos(angle) - 1, np.sin(angle)
        up, out = self._levers[:, UP], self._levers[:, FORWARD]
        tilt = np.stack([up * shrink + out * sine, out * shrink - up * sine], axis=1) @ axes[UP:]
        moves[self._vertices] = self._on_rim @ edge + tilt


def _on_line(line: Floats, points: Floats) -> sparse.csr_matrix:
    """(points, line): weights of the line's vertices around the place nearest to each point."""
    steps = np.linspace(0, len(line) - 1, 4 * len(line))
    dense = np.stack([np.interp(steps, np.arange(len(line)), axis) for axis in line.T], axis=1)
    place = steps[cKDTree(dense).query(points)[1]]
    before = np.minimum(place.astype(int), len(line) - 2)
    return mesh.weighted_rows(np.c_[before, before + 1], np.c_[1 - place + before, place - before], len(line))


def _upper_share(above: Floats, below: Floats, island: Ints) -> Floats:
    """A lash belongs to one lid whole, and a film that spans the eye to both."""
    share = below**2 / (above**2 + below**2 + 1e-18)
    number = np.unique(island, return_inverse=True)[1]
    vote = (np.bincount(number, share > 0.5) / np.bincount(number))[number]
    return np.asarray(share + smoothstep(0.2, 0.3, np.abs(vote - 0.5)) * ((vote > 0.5) - share))
