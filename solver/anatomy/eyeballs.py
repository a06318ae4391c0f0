"""The shape of an eye behind its lids: a ball, a flattened one, or cards."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry import mesh
from ..geometry.obstacle import Obstacle
from ..geometry.rigid import Rigid
from ..geometry.spheres import fit_sphere
from ..geometry.vectors import length, mask_of, scattered, smoothstep
from ..model.arrays import Bools, Floats, Ints
from ..model.names import Role
from .anatomy import Anatomy
from .frame import FORWARD, LEFT, UP
from .head import Head
from .openings import Opening

# In eye widths.
_SLACK = 0.25  # an eye that is joined to the lids stretches over this length as it turns
_NARROW, _WIDEST_IRIS = 0.7, 1.1  # a narrower card is surely an iris; up to the second width, it may be one
_DISH = 0.45  # a white that is a shallow dish is at most this deep
_FLAT = 1.5  # a surface with a larger radius is flat, not a ball
_LARGEST_RADIUS = 4
_NARROWEST_WHITE = 0.8
_MOST_GAP, _MOST_PENETRATION = 0.03, 0.15  # how far a turned eye may pull away from a lid, and sink into one

_HIDDEN_ALLOWANCE = 0.3  # a turned eye may also pull away by this fraction of what is hidden behind the lid
_VIEWPOINT = 1.2  # the obstacle's centre is this far behind the opening, in the larger of its width and height
_SHALLOW = 0.6  # a white's largest ratio of depth to width
# In radii: a ball's median distance from its sphere is under the first, and few points are inside the second.
_OFF_SPHERE, _HOLLOW = 0.06, 0.7
_INNERMOST = 0.1  # the fraction of its points that may be inside
_RADIUS_PER_EXTENT = 0.6  # a ball's largest ratio of radius to extent
_SAMPLES = 600
_PUPIL_INSET = 0.25  # a ball looks straight ahead, but keeps its pupil this fraction of the opening from a corner


@dataclass(frozen=True, eq=False)
class Eyeball:
    """The islands of one eye. The sphere is fitted to the part in view, so a flat eye has a large one."""

    head: Head
    vertices: Ints
    points: Floats
    eye: Opening
    centre: Floats
    radius: float
    is_round: bool
    is_iris: bool  # only an iris moves, over a white that is part of the skin. It is cards, or paint on a dish
    turning: Floats  # how much each vertex turns: 0 on a flat white card, and under 1 where the eye joins the lids

    @classmethod
    def of(cls, anatomy: Anatomy, side: str) -> Eyeball | None:
        eyes = anatomy.head.skin.eyes
        eye, vertices = eyes[side], anatomy.parts.of_eye(list(eyes).index(side), Role.EYEBALL)
        if len(vertices) < 3:
            return None
        points = anatomy.head.points[vertices]
        local = (points[scattered(np.arange(len(points)), points, _SAMPLES)] - eye.centre) @ eye.axes.T
        extent = np.ptp(local, axis=0)
        centre, radius = fit_sphere(local)
        from_centre = length(local - centre)
        fits_sphere = np.median(np.abs(from_centre - radius)) < _OFF_SPHERE * radius
        is_round = bool(fits_sphere and radius < _RADIUS_PER_EXTENT * extent.max())
        # A sphere also fits the front of an ellipsoid, so its back is checked too.
        is_round &= bool(np.quantile(from_centre, _INNERMOST) > _HOLLOW * radius)
        is_round &= bool(centre[FORWARD] < local[:, FORWARD].max())  # a concave card's centre is in front of it
        from_lids = np.full(len(anatomy.head.points), np.inf)
        from_lids[anatomy.head.skin.vertices] = anatomy.head.skin.depth
        is_dish = centre[FORWARD] > local[:, FORWARD].mean() or radius > _FLAT * eye.width
        is_painted = bool(is_dish and np.isfinite(from_lids[vertices]).all())
        is_round &= not is_painted
        turning = np.ones(len(points), bool)
        if not is_round:
            turning = _in_front_of_white(points @ eye.axes.T, anatomy.head.island[vertices], eye.width)
            # At its front an ellipsoid of half-axes a and c curves as a sphere of radius a^2 / c.
            half = extent[:FORWARD].mean() / 2
            radius = float(min(half**2 / (extent[FORWARD] / 2 + 1e-9), _LARGEST_RADIUS * eye.width))
            centre = (local.min(axis=0) + local.max(axis=0)) / 2
            centre[FORWARD] = local[:, FORWARD].max() - radius
        across, _, deep = extent / eye.width
        is_card = across < _WIDEST_IRIS and deep < _DISH * across and anatomy.head.skin.socket_floor(side) < _DISH
        is_iris = is_painted or bool(not is_round and (across < _NARROW or is_card))
        weights = turning * smoothstep(0, _SLACK * eye.width, from_lids[vertices]).astype(np.float32)
        centre = eye.centre + centre @ eye.axes
        return cls(anatomy.head, vertices, points, eye, centre, radius, is_round, is_iris, weights)

    @cached_property
    def triangles(self) -> Ints:
        return mesh.submesh(self.head.triangles, mask_of(self.vertices, len(self.head.points)))[1]

    @cached_property
    def corner_angles(self) -> tuple[float, float]:
        """The angles of the opening's right and left ends from the centre, in radians left of straight ahead."""
        rim = self.eye.points - self.centre
        angles = np.arctan2(rim[:, LEFT], rim[:, FORWARD])
        return float(angles.min()), float(angles.max())

    @cached_property
    def sight(self) -> Floats:
        """(3, 3) rows: left, up, and the direction of gaze at rest. They are level even if the opening slants."""
        out, up = self.eye.axes[FORWARD], np.eye(3)[UP]
        if self.is_round:
            angle = np.clip(0, *np.interp((_PUPIL_INSET, 1 - _PUPIL_INSET), (0, 1), self.corner_angles))
            out = np.array([np.sin(angle), 0, np.cos(angle)])
        return np.array([np.cross(up, out), up, out])

    def misfit(self, turn: Rigid) -> float:
        """Return how far the turned eye pulls away from a lid or sinks into one, where 1 is as far as it may."""
        eye, sides = self.eye, np.vstack([self.eye.axes[:FORWARD], np.eye(3)[LEFT]])
        sides = np.vstack([sides, -sides]).T
        before, after = (
            (points @ sides).max(axis=0) for points in (self.points, self.points + turn.offsets(self.points))
        )
        spare = before - (eye.points @ sides).max(axis=0)
        pulled = (before - after) / (_HIDDEN_ALLOWANCE * np.maximum(spare, 0) + _MOST_GAP * eye.width)
        sunk = np.minimum(self.obstacle.clearance(eye.points), 0) - self.obstacle.clearance(turn.undo(eye.points))
        return float(max(pulled.max(), sunk.max() / (_MOST_PENETRATION * eye.width)))

    @cached_property
    def obstacle(self) -> Obstacle:
        return eye_obstacle(self.eye, self.points, self.triangles)


def eye_obstacle(eye: Opening, points: Floats, triangles: Ints) -> Obstacle:
    """Return the eye as an obstacle whose centre is well behind the opening, which suits flat eyes and balls alike."""
    viewpoint = eye.centre - _VIEWPOINT * max(eye.width, eye.height) * eye.axes[FORWARD]
    return Obstacle(points, triangles, viewpoint, eye.axes)


def _in_front_of_white(local: Floats, island: Ints, width: float) -> Bools:
    """Return which (k, 3) points turn: only the small islands if the eye has a wide, shallow white, or else all."""
    is_white = np.zeros(len(local), bool)
    for number in np.unique(island):
        across, _, deep = np.ptp(local[island == number], axis=0)
        is_white[island == number] = across > _NARROWEST_WHITE * width and deep < _SHALLOW * across
    is_small = ~is_white & (np.ptp(local[~is_white, LEFT]) < _NARROWEST_WHITE * width if (~is_white).any() else False)
    return np.asarray(is_small if is_white.any() and is_small.any() else np.ones(len(local), bool))
