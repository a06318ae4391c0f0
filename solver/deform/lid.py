"""The skin that stretches over the target's eye as it shuts."""

from __future__ import annotations

import numpy as np
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, UP
from ..anatomy.openings import Opening
from ..geometry import mesh
from ..geometry.fields import along, times
from ..geometry.interpolation import fading_weights
from ..geometry.vectors import smoothstep
from ..matching.correspondence import Correspondence
from ..matching.proxy import Proxy
from ..model.arrays import Bools, Floats
from .rim import ProxyRim

# In eye widths.
THICKNESS = 0.025
SURFACING = 0.2  # A lid that is sunk in the eyeball at rest comes out of it over this much travel.
_BESIDE_SHELL = 0.08, 0.5  # Skin this near a loose lid is fixed, so that no gap opens. Beyond 0.5 it moves freely.

_LENGTH = 0.25, 0.6  # An upper lid is at most this many eye widths plus this many eye heights long.
_SHORTEST = 0.5  # In eye heights. A nearer ridge is not the brow, since the lid needs that skin to cover the eye.
_LOWEST_BROW = 0.1  # In face sizes. The brow counts as at least this far from the rim.
_BROW_VERTICES = 3  # That distance is blended from this many vertices, since the nearest alone would make it jump.
_EDGE = 0.015, 0.045  # In face sizes from the rim. The lid's margin fades into the lid over this range.
_STRETCH_FADES, _HOLD_BEGINS = (1.0, 0.5), (0.7, 1.0)  # In lid lengths: the ramps of `stretching` and `beyond`.
_SHELL_BORDER = 1.0, 0.5  # A loose lid is fixed at its far border, and is free from halfway to its edge.
_UNLIKE = 0.5  # A loose lid whose `likeness` is above 1 minus this moves as the source's does.
_SMOOTHING_ROUNDS = 4  # Each round smooths over half an edge, and the jags are one or two edges wide.
_ABOVE_CORNERS = 0.1, 0.7  # The upper lid fades in over this range of `Skin.side`.


class Lid:
    """Weights that describe one eye's lids. The first three fade out where the lids are shaped like the source's.

    edge:       (nodes,) 1 on the lids' margins, which move as one piece.
    stretching: (nodes,) 1 on the upper lid.
    beyond:     (nodes,) 1 on the skin past the end of the lid.
    following:  (zone,) falls evenly from 1 at the edge of either lid to 0 at its end.
    free:       (nodes, 1), 0 at the far border of a lid that is a loose shell, and on the skin next to the shell.
    excluded:   the nodes that a loose shell does not drag. The shell follows only its edge, not a brow or a cheek.
    """

    def __init__(self, fit: Correspondence, target: Anatomy, side: str, rim: ProxyRim) -> None:
        proxy, eye, self._rim = fit.proxy, rim.opening, rim
        self.below_brow, end = _brow(target, side, rim)
        end = float(np.clip(end, _SHORTEST * eye.height, np.dot(_LENGTH, (eye.width, eye.height))))
        height = proxy.skin.side[proxy.nodes[rim.zone]]
        unlike = ~proxy.inside[rim.zone] * (1 - fit.likeness[rim.zone])
        upper = bounded = unlike * smoothstep(*_ABOVE_CORNERS, height)

        is_lid = np.isin(proxy.island[rim.zone], proxy.island[rim.nodes])
        depth, self.free = rim.depth / end, np.ones((len(proxy.nodes), 1), np.float32)
        self._edges = rim.spread  # (zone, rim): the edge that may drag each node. Beside a shell, it is the middle.
        if (is_shell := is_lid & ~proxy.on_face[rim.zone]).any():
            # Skin beyond a corner is matched to the source's upper lid.
            is_above = (height > -_ABOVE_CORNERS[0]) & (rim.depth > 0)
            under_shell = ~proxy.on_face[np.where(is_above, rim.nodes[0], rim.nodes[-1])]
            is_lid = is_shell | (is_lid & ~under_shell)
            top, bottom = ((rim.off_corners * half).argmax() for half in (eye.is_upper, ~eye.is_upper))
            middle = np.eye(len(rim.nodes), dtype=np.float32)[np.where(is_above, top, bottom)]
            self._edges = np.where(is_lid[:, None], rim.spread, middle)
            depth = np.where(is_shell, _across_shell(proxy, rim, is_shell), np.where(is_lid, depth, np.inf))
            is_ours = proxy.skin.nearest_to(side)[proxy.nodes]  # Both eyes' shells may be one piece.
            self.free[is_ours & np.isin(proxy.island, proxy.island[rim.zone[is_shell]]), 0] = 0
            self.free[rim.zone[is_shell], 0] = smoothstep(*_SHELL_BORDER, depth[is_shell])
            around = rim.zone[~is_lid]
            self.free[around, 0] = smoothstep(*_BESIDE_SHELL, _from_outline(eye, proxy.points[around]))
            upper = upper * (is_lid & ~is_shell)  # A shell is already round, and has no folds to lose.
            off_corners = smoothstep(*_ABOVE_CORNERS, np.where(is_shell, np.abs(height), height))
            bounded = unlike * np.maximum(off_corners, ~is_lid)
        self.excluded = rim.zone[~is_lid]
        self.edge, self.stretching, self.beyond = np.zeros((3, len(proxy.nodes)), np.float32)
        self.stretching[rim.zone] = upper * smoothstep(*_EDGE, rim.depth) * smoothstep(*_STRETCH_FADES, depth)
        self.edge[rim.zone] = unlike * is_lid * smoothstep(*_EDGE[::-1], rim.depth)
        self.beyond[rim.zone] = bounded * smoothstep(*_HOLD_BEGINS, depth)
        self.following = is_lid * _smoothed(proxy, rim, np.maximum(self.edge[rim.zone], 1 - depth).clip(0, 1))
        self._bounded = bounded.astype(np.float32)[:, None]
        self._most = smoothstep(1, 0, depth).astype(np.float32)[:, None]
        self._shell, self._held = np.flatnonzero(is_shell & (unlike > _UNLIKE)), np.flatnonzero(self.free < 1)

    def confine(self, guess: Floats) -> None:
        """Remove from the (nodes, 3, keys) `guess` what the source's longer lid drags along past this one's end."""
        rim, up = self._rim, self._rim.opening.axes[UP]
        edge = times(self._edges, guess[rim.nodes])
        rise = along(up, edge)
        dragged = (along(up, guess[rim.zone]) * rise / (rise * rise + np.float32(1e-12))).clip(0, 1)
        guess[rim.zone] -= (self._bounded * (dragged - self._most).clip(0))[:, None] * edge
        guess[rim.zone[self._shell]] = self._most[self._shell, None] * edge[self._shell]
        guess[self._held] *= self.free[self._held, None]
        guess[rim.zone] += self.edge[rim.zone, None, None] * (edge - guess[rim.zone])


def _from_outline(eye: Opening, points: Floats) -> Floats:
    """Return how many eye widths (k, 3) points are from the rim, seen from the front, since a brow may jut out."""
    flat = eye.axes[:FORWARD].T / eye.width
    return np.asarray(cdist(points @ flat, eye.points @ flat).min(axis=1))


def _smoothed(proxy: Proxy, rim: ProxyRim, weights: Floats) -> Floats:
    """Smooth the (zone,) weights. Distances along coarse edges are jagged, which would show as lumps on a lid."""
    mean, is_free = proxy.neighbour_mean[rim.zone][:, rim.zone], (weights < 1) & ~proxy.inside[rim.zone]
    for _ in range(_SMOOTHING_ROUNDS):
        weights = np.where(is_free, (weights + mean @ weights) / 2, weights)
    return weights


def _across_shell(proxy: Proxy, rim: ProxyRim, is_lid: Bools) -> Floats:
    """Return (zone,) values from 0 at a loose lid's edge to 1 at its far border, or else at its farthest node."""
    is_far = mesh.border_vertices(proxy.skin.edges)[proxy.nodes[rim.zone]] & (rim.depth > _EDGE[1])
    is_far &= is_lid & ~proxy.inside[rim.zone]
    height = proxy.skin.side[proxy.nodes[rim.zone]]
    for half in (is_lid & (height > 0), is_lid & (height <= 0)):
        is_far |= half & (rim.depth == rim.depth[half].max(initial=0)) & (rim.depth > 0)
    to_far = csgraph.dijkstra(proxy.graph, indices=rim.zone[is_far], min_only=True)[rim.zone].clip(max=rim.reach)
    return np.asarray(rim.depth / (rim.depth + to_far))


def _brow(target: Anatomy, side: str, rim: ProxyRim) -> tuple[float, float]:
    """Return the distance from the upper lid's edge to the brow: straight up, and over the skin."""
    if (brow := target.landmarks.get(f"brow.{side}")) is None:
        return rim.reach, rim.reach
    skin, up = target.head.skin, rim.opening.axes[UP]
    apart, near = skin.nearest_outer(brow[None], _BROW_VERTICES + 1)
    depth = np.clip(fading_weights(apart)[0] @ skin.depth[near[0, :-1]], _LOWEST_BROW, rim.reach)
    return float(brow @ up - (rim.opening.points @ up).max()), float(depth)
