"""Lashes, brows, tear lines and beards follow their roots, not the skin nearest their tips."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import cKDTree

from .. import mesh
from ..anatomy import Anatomy
from ..arrays import Floats, Ints, smoothstep
from ..frame import FORWARD, UP
from ..names import Role
from ..proxy import Proxy

_NEAREST = 4
# In face sizes: a vertex this little farther from the skin than its island's nearest is a root too.
_ROOT_DEPTH = 0.04


def rooted_rows(anatomy: Anatomy, proxy: Proxy) -> sparse.csr_matrix:
    """(parts.on_skin, nodes): each vertex takes the motion of the skin under its root."""
    head, vertices = anatomy.head, anatomy.parts.on_skin
    if not len(vertices):
        return sparse.csr_matrix((0, len(proxy.nodes)))
    points, outer = head.points[vertices], np.flatnonzero(~proxy.inside)
    edges = head.edges[vertices][:, vertices]
    island = mesh.islands(edges)
    height = head.skin.nearest_outer(points)[0]
    least = np.full(island.max() + 1, np.inf)
    np.minimum.at(least, island, height)
    # On coarse skin the nearest vertex is far even from a part that lies on it.
    spacing = np.sqrt(head.skin.areas[head.skin.nearest_outer(points)[1]])
    roots = np.flatnonzero(height <= least[island] + _ROOT_DEPTH + 0.6 * spacing)
    graph = mesh.edge_lengths(points, edges)
    root = csgraph.dijkstra(graph, indices=roots, min_only=True, return_predecessors=True)[2]
    apart, near = cKDTree(proxy.points[outer]).query(points[root], _NEAREST + 1)
    rows = mesh.weighted_rows(outer[near[:, :-1]], _fading(apart), len(proxy.nodes))
    return sparse.csr_matrix(mesh.row_normalised(edges + sparse.diags(edges @ np.ones(len(points)) + 1e-9)) @ rows)


def _fading(apart: Floats) -> Floats:
    """Weights of all but the farthest neighbour, which fall to zero where the neighbours change."""
    weights = (1 / (apart[:, :-1] + 1e-6) - 1 / (apart[:, -1:] + 2e-6)) ** 2
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class Lashes:
    """The parts on the edges of one eye's lids. They move with the edge, and tilt as it rolls over the eye."""

    def __init__(self, anatomy: Anatomy, proxy: Proxy, side: str) -> None:
        head = anatomy.head
        eye = head.skin.eyes[side]
        self.vertices = anatomy.parts.of_eye(list(head.skin.eyes).index(side), Role.FOLLOWER)
        points = head.points[self.vertices]
        lids = [_on_line(line, points) for line in eye.lines]
        above, below = (
            np.linalg.norm(weights @ line - points, axis=1) for weights, line in zip(lids, eye.lines, strict=True)
        )
        upper = _upper_share(above, below, head.island[self.vertices])[:, None]
        self._on_rim = sparse.hstack([lids[0].multiply(upper), lids[1].multiply(1 - upper)], format="csr")
        self._nodes, self._axes = proxy.cell[eye.rim], eye.axes
        self.rows = self._on_rim @ mesh.weighted_rows(self._nodes[:, None], np.ones(len(self._nodes)), len(proxy.nodes))
        self._levers = (points - self._on_rim @ eye.points) @ eye.axes.T
        self._radius = 0.42 * max(eye.width, 1.3 * eye.height)

    def tilt(self, motion: Floats) -> Floats:
        """Offsets to add to those of `rows`, given the motion of the nodes."""
        angle = self._on_rim @ (motion[self._nodes] @ self._axes[UP] / self._radius).clip(-1, 0.4)
        shrink, sine = np.cos(angle) - 1, np.sin(angle)
        up, out = self._levers[:, UP], self._levers[:, FORWARD]
        return np.asarray(np.stack([up * shrink + out * sine, out * shrink - up * sine], axis=1) @ self._axes[UP:])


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
