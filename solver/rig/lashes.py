"""Lashes, liners and tear lines ride the edge of their lid."""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.spatial import cKDTree

from ..anatomy.anatomy import Anatomy
from ..anatomy.closure import closed_fraction
from ..anatomy.frame import FORWARD, UP
from ..geometry import mesh
from ..geometry.fields import along, times
from ..geometry.vectors import length, mask_of, smoothstep
from ..model.arrays import Floats, Ints
from ..model.names import Role

_STEEPEST = 1.0  # radians below straight ahead
_UPRIGHT = 1.45, 1.2  # radians up or down from straight ahead: a lash begins to tilt, and tilts in full
_TILTS = -1.25, 0.3  # in radians: the most down, and up
_OPEN_SWEEP = 0.6  # radians of tilt per eye height that the edge moves. A shut eye adds 1
_SHUTTING = 0.6, 0.95  # shares of the eye that are closed, between which that is added
_HUMAN_HEIGHT = 0.3  # of an eye, in its widths
_LEAST_GAP = 0.1  # in eye widths: the mean gap that closing is measured against
_ROOT, _TIP = 0.04, 0.16  # in eye widths from the lid's edge: a vertex begins to tilt, and tilts in full
_SQUASH_POWER = 1.5  # of a human eye's height per a tall one's
_FACING = 0.88, 0.72  # of an island's normals, out of the eye: a liner lies flat on the lid, and lashes stand out
_NEARER_UPPER = 0.5, 1  # from midway between the lids to on the upper one
_MAJORITY = 0.2, 0.3  # shares of an island's vertices beyond half, between which one lid takes all of it


class Lashes:
    """The parts on the edges of one eye's lids. They move with the edge, and tilt as it rolls over the eye."""

    def __init__(self, anatomy: Anatomy, side: str) -> None:
        head = anatomy.head
        self._eye = eye = head.skin.eyes[side]
        self.vertices = anatomy.parts.of_eye(list(head.skin.eyes).index(side), Role.FOLLOWER)
        points = head.points[self.vertices]
        island = np.unique(head.island[self.vertices], return_inverse=True)[1]
        lids = [_on_line(line, points) for line in eye.lines]
        above, below = (length(lid @ line - points) for lid, line in zip(lids, eye.lines, strict=True))
        nearer = below**2 / (above**2 + below**2 + 1e-18)
        upper = _upper_share(nearer, island)[:, None]
        # Over a tall eye a card goes with the edge straight under it, and so keeps its height as the arch flattens.
        squashed = eye.axes.T * (1, min(_HUMAN_HEIGHT * eye.width / (eye.height + 1e-9), 1) ** _SQUASH_POWER, 1)
        under = _on_line(eye.lines[0] @ squashed, points @ squashed)
        lids[0] = lids[0] + sparse.diags(smoothstep(*_NEARER_UPPER, nearer)) @ (under - lids[0])
        self.is_upper = upper[:, 0] > 0.5
        self._on_rim = sparse.hstack([lids[0].multiply(upper), lids[1].multiply(1 - upper)], format="csr")
        self._levers = (points - self._on_rim @ eye.points) @ eye.axes.T
        self._height = max(eye.height, _HUMAN_HEIGHT * eye.width)
        # Roots stay on the lid's edge, a liner painted flat on the lid stays flat, and no tip swings into the skin.
        elevation = np.arctan2(self._levers[:, UP], self._levers[:, FORWARD].clip(0))
        self._freedom = smoothstep(_ROOT * eye.width, _TIP * eye.width, length(self._levers))
        self._freedom *= smoothstep(*_UPRIGHT, np.abs(elevation))
        triangles = mesh.submesh(head.triangles, mask_of(self.vertices, len(head.points)))[1]
        self.facing = np.abs(mesh.vertex_normals(points, triangles) @ eye.axes[FORWARD])
        self._freedom *= smoothstep(*_FACING, np.bincount(island, self.facing) / np.bincount(island))[island]
        self._lowest = np.minimum(-_STEEPEST - elevation, 0)

    def field(self, edge: Floats) -> Floats:
        """Their motion, from that of the eye's rim."""
        axes = self._eye.axes
        # Lashes only sweep right down as the eye shuts, or they would curtain a lowered gaze.
        rise = along(axes[UP], edge)
        sweep = _OPEN_SWEEP + smoothstep(*_SHUTTING, closed_fraction(self._eye, edge, _LEAST_GAP))
        angle = self._on_rim @ (sweep * rise / self._height).clip(*_TILTS)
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


def _upper_share(share: Floats, island: Ints) -> Floats:
    """From each vertex's own `share`: a lash belongs to one lid whole, and a film that spans the eye to both."""
    vote = (np.bincount(island, share > 0.5) / np.bincount(island))[island]
    return np.asarray(share + smoothstep(*_MAJORITY, np.abs(vote - 0.5)) * ((vote > 0.5) - share))
