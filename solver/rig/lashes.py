"""Lashes, liners and tear lines ride the edge of their lid."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, UP
from ..geometry import mesh
from ..geometry.fields import along, times
from ..geometry.vectors import length, smoothstep
from ..model.arrays import Floats, Ints
from ..model.names import Role

_STEEPEST = 1.0  # radians below straight ahead


class Lashes:
    """The parts on the edges of one eye's lids. They move with the edge, and tilt as it rolls over the eye."""

    def __init__(self, anatomy: Anatomy, side: str) -> None:
        head = anatomy.head
        self._eye = eye = head.skin.eyes[side]
        self.vertices = anatomy.parts.of_eye(list(head.skin.eyes).index(side), Role.FOLLOWER)
        points = head.points[self.vertices]
        lids = [_on_line(line, points) for line in eye.lines]
        above, below = (length(lid @ line - points) for lid, line in zip(lids, eye.lines, strict=True))
        upper = _upper_share(above, below, head.island[self.vertices])[:, None]
        self.is_upper = upper[:, 0] > 0.5
        self._on_rim = sparse.hstack([lids[0].multiply(upper), lids[1].multiply(1 - upper)], format="csr")
        self._levers = (points - self._on_rim @ eye.points) @ eye.axes.T
        self._height = max(eye.height, 0.3 * eye.width)
        self._closing = -eye.shares @ eye.rungs / max(eye.shares @ eye.gaps @ eye.axes[UP], 0.1 * eye.width)
        # Roots stay on the lid's edge, a liner painted flat on the lid stays flat, and no tip swings into the skin.
        elevation = np.arctan2(self._levers[:, UP], self._levers[:, FORWARD].clip(0))
        self._freedom = smoothstep(0.04 * eye.width, 0.16 * eye.width, length(self._levers))
        self._freedom *= smoothstep(1.45, 1.2, np.abs(elevation))
        self._lowest = np.minimum(-_STEEPEST - elevation, 0)

    def field(self, edge: Floats) -> Floats:
        """Their motion, from that of the eye's rim."""
        axes = self._eye.axes
        # Lashes only sweep right down as the eye shuts, or they would curtain a lowered gaze.
        rise = along(axes[UP], edge)
        sweep = 0.6 + smoothstep(0.6, 0.95, np.einsum("i,ik->k", self._closing, rise))
        angle = self._on_rim @ (sweep * rise / self._height).clip(-1.25, 0.3)
        angle = (np.maximum(angle, self._lowest[:, None]) * self._freedom[:, None]).astype(np.float32)
        shrink, sine = np.cos(angle) - 1, np.sin(angle)
        up, out = self._levers.T[UP:, :, None].astype(np.float32)
        tilt = np.stack([up * shrink + out * sine, out * shrink - up * sine], axis=1)
        return np.asarray(times(self._on_rim, edge) + axes[UP:].T.astype(np.float32) @ tilt)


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
