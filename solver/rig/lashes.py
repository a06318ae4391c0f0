"""Lashes, liners and tear lines follow the edge of their lid."""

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

_STEEPEST = 1.0  # In radians. No lash tilts to more than this below straight ahead.
_UPRIGHT = 1.45, 1.2  # In radians. Tilting fades in as a lash's elevation falls through this range.
_TILTS = -1.25, 0.3  # In radians. These are the largest tilts down and up.
_OPEN_SWEEP = 0.6  # Lashes tilt by this many radians per eye height that the edge moves. A shut eye adds 1.
_SHUTTING = 0.6, 0.95  # That 1 fades in over this range of the eye's closed fraction.
_HUMAN_HEIGHT = 0.3  # In eye widths. This is the height of a human eye.
_LEAST_GAP = 0.1  # In eye widths. A narrower eye counts as this high.
_ROOT, _TIP = 0.04, 0.16  # In eye widths. Tilting fades in over this distance from the lid's edge.
_SQUASH_POWER = 1.5  # Heights over a tall eye are scaled by this power of a human eye's height over its own.
_FACING = 0.88, 0.72  # Tilting fades in as an island faces less out of the eye, so a flat liner does not tilt.
_NEARER_UPPER = 0.5, 1  # This ramp runs from midway between the lids to the upper lid.
_MAJORITY = 0.2, 0.3  # One lid takes a whole island as its fraction of the vertices exceeds a half by this much.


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
        upper = _upper_weight(nearer, island)[:, None]
        # Over a tall eye a card follows the edge straight under it, so it keeps its height as the arch flattens.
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
        """Return the (vertices, 3, keys) motion, given the (rim, 3, keys) motion of the lids' edges."""
        axes = self._eye.axes
        # Lashes only sweep fully down as the eye shuts. Otherwise they would hide a lowered gaze.
        rise = along(axes[UP], edge)
        sweep = _OPEN_SWEEP + smoothstep(*_SHUTTING, closed_fraction(self._eye, edge, _LEAST_GAP))
        angle = self._on_rim @ (sweep * rise / self._height).clip(*_TILTS)
        angle = (np.maximum(angle, self._lowest[:, None]) * self._freedom[:, None]).astype(np.float32)
        shrink, sine = np.cos(angle) - 1, np.sin(angle)
        up, out = self._levers.T[UP:, :, None].astype(np.float32)
        tilt = np.stack([up * shrink + out * sine, out * shrink - up * sine], axis=1)
        return np.asarray(times(self._on_rim, edge) + axes[UP:].T.astype(np.float32) @ tilt)


def _on_line(line: Floats, points: Floats) -> sparse.csr_matrix:
    """Return the (points, line) weights that interpolate the (k, 3) `line` where it is nearest to each point."""
    steps = np.linspace(0, len(line) - 1, 4 * len(line))
    dense = np.stack([np.interp(steps, np.arange(len(line)), axis) for axis in line.T], axis=1)
    place = steps[cKDTree(dense).query(points)[1]]
    before = np.minimum(place.astype(int), len(line) - 2)
    return mesh.weighted_rows(np.c_[before, before + 1], np.c_[1 - place + before, place - before], len(line))


def _upper_weight(weight: Floats, island: Ints) -> Floats:
    """Return the (k,) weights of the upper lid. A lash goes wholly to one lid, and a film across the eye to both."""
    vote = (np.bincount(island, weight > 0.5) / np.bincount(island))[island]
    return np.asarray(weight + smoothstep(*_MAJORITY, np.abs(vote - 0.5)) * ((vote > 0.5) - weight))
