"""The shape of an eye behind its lids: a ball, a flattened one, or cards."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry import mesh
from ..geometry.obstacle import Obstacle
from ..geometry.rigid import Rigid
from ..geometry.spheres import fit_sphere
from ..geometry.vectors import evenly, length, mask_of, smoothstep
from ..model.arrays import Bools, Floats, Ints
from ..model.names import Role
from .anatomy import Anatomy
from .frame import FORWARD, LEFT, UP
from .head import Head
from .openings import Opening

# In eye widths.
_SLACK = 0.25  # an eye that is joined to the lids stretches over this length as it turns
_NARROW, _WIDEST_IRIS = 0.7, 1.1  # cards that are surely an iris, and that may be one over a white
_DISH = 0.45  # the deepest white
_FLAT = 1.5  # the radius from which it is no ball
_LARGEST_RADIUS = 4
_NARROWEST_WHITE = 0.8
_DRAWING_BACK, _DIGGING_IN = 0.03, 0.15  # how far a turned eye may leave a lid, and sink into one

_SPARE_USED = 0.3  # the share of what lies behind a lid by which a turned eye may draw back further
_VIEWPOINT = 1.2  # behind the opening, in its width or height, whichever is more
_SHALLOW = 0.6  # a white's depth, per its width
# A ball, in its radii: its median distance from the sphere, and how far out all but its innermost points lie.
_OFF_SPHERE, _HOLLOW = 0.06, 0.7
_INNERMOST = 0.1  # the share of those points
_RADIUS_PER_EXTENT = 0.6  # at most, for a ball
_SAMPLES = 600
_PUPIL_INSET = 0.25  # of the opening: a ball looks ahead, unless its pupil would then be nearer to a corner


@dataclass(frozen=True, eq=False)
class Eyeball:
    """The islands of one eye. Its sphere is that of the part in view, so a flat eye's is large."""

    head: Head
    vertices: Ints
    points: Floats
    eye: Opening
    centre: Floats
    radius: float
    is_round: bool
    is_iris: bool  # it only slides over a white that belongs to the skin: cards, or paint on a dish
    turning: Floats  # 0 on a white that is a flat card, and less than 1 where it joins the lids

    @classmethod
    def of(cls, anatomy: Anatomy, side: str) -> Eyeball | None:
        eyes = anatomy.head.skin.eyes
        eye, vertices = eyes[side], anatomy.parts.of_eye(list(eyes).index(side), Role.EYEBALL)
        if len(vertices) < 3:
            return None
        points = anatomy.head.points[vertices]
        local = (points[evenly(np.arange(len(points)), _SAMPLES)] - eye.centre) @ eye.axes.T
        extent = np.ptp(local, axis=0)
        centre, radius = fit_sphere(local)
        from_centre = length(local - centre)
        fits_sphere = np.median(np.abs(from_centre - radius)) < _OFF_SPHERE * radius
        is_round = bool(fits_sphere and radius < _RADIUS_PER_EXTENT * extent.max())
        # A sphere also fits the front of an ellipsoid, whose back then gives it away.
        is_round &= bool(np.quantile(from_centre, _INNERMOST) > _HOLLOW * radius)
        is_round &= bool(centre[FORWARD] < local[:, FORWARD].max())  # a hollow card has it in front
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
        """Of the opening's right and left end, seen from the centre, in radians to the left of straight ahead."""
        rim = self.eye.points - self.centre
        angles = np.arctan2(rim[:, LEFT], rim[:, FORWARD])
        return float(angles.min()), float(angles.max())

    @cached_property
    def sight(self) -> Floats:
        """Rows: left, up, and the way that the eye looks. It is level, however the opening slants."""
        out, up = self.eye.axes[FORWARD], np.eye(3)[UP]
        if self.is_round:
            angle = np.clip(0, *np.interp((_PUPIL_INSET, 1 - _PUPIL_INSET), (0, 1), self.corner_angles))
            out = np.array([np.sin(angle), 0, np.cos(angle)])
        return np.array([np.cross(up, out), up, out])

    def fills_opening(self, turn: Rigid) -> bool:
        """Whether the turned eye neither draws back from a lid nor digs far into one."""
        eye, sides = self.eye, np.vstack([self.eye.axes[:FORWARD], np.eye(3)[LEFT]])
        sides = np.vstack([sides, -sides]).T
        before, after = (
            (points @ sides).max(axis=0) for points in (self.points, self.points + turn.offsets(self.points))
        )
        spare = before - (eye.points @ sides).max(axis=0)
        if (before - after > _SPARE_USED * np.maximum(spare, 0) + _DRAWING_BACK * eye.width).any():
            return False
        sunk = np.minimum(self.obstacle.clearance(eye.points), 0) - self.obstacle.clearance(turn.undo(eye.points))
        return bool(sunk.max() < _DIGGING_IN * eye.width)

    @cached_property
    def obstacle(self) -> Obstacle:
        return eye_obstacle(self.eye, self.points, self.triangles)


def eye_obstacle(eye: Opening, points: Floats, triangles: Ints) -> Obstacle:
    """Seen from well behind the opening, which suits a flat eye as well as a ball."""
    viewpoint = eye.centre - _VIEWPOINT * max(eye.width, eye.height) * eye.axes[FORWARD]
    return Obstacle(points, triangles, viewpoint, eye.axes)


def _in_front_of_white(local: Floats, island: Ints, width: float) -> Bools:
    """The small islands of an eye that also has a shallow one as wide as its opening; else all."""
    is_white = np.zeros(len(local), bool)
    for number in np.unique(island):
        across, _, deep = np.ptp(local[island == number], axis=0)
        is_white[island == number] = across > _NARROWEST_WHITE * width and deep < _SHALLOW * across
    is_small = ~is_white & (np.ptp(local[~is_white, LEFT]) < _NARROWEST_WHITE * width if (~is_white).any() else False)
    return np.asarray(is_small if is_white.any() and is_small.any() else np.ones(len(local), bool))
