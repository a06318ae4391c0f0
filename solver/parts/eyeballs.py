"""Eyeballs keep their shape, and turn about their own centres where the source's turn."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from .. import mesh
from ..anatomy import Anatomy
from ..arrays import Bools, Floats, Ints, evenly, length, mask_of, unit
from ..clearance import Obstacle
from ..frame import FORWARD, LEFT
from ..names import Role
from ..openings import Opening
from ..rigid import Rigid
from .probe import Probe


@dataclass(frozen=True, eq=False)
class Eyeball:
    """The islands of one eye. Its sphere is that of the part in view, so a flat eye's is large."""

    vertices: Ints
    points: Floats
    triangles: Ints
    eye: Opening
    centre: Floats
    radius: float
    is_round: bool
    turning: Bools  # all of it, or the iris and highlights of an eye whose white is a flat card

    @classmethod
    def of(cls, anatomy: Anatomy, side: str) -> Eyeball | None:
        eyes = anatomy.head.skin.eyes
        eye, vertices = eyes[side], anatomy.parts.of_eye(list(eyes).index(side), Role.EYEBALL)
        if len(vertices) < 3:
            return None
        points = anatomy.head.points[vertices]
        local = (points[evenly(np.arange(len(points)), 600)] - eye.centre) @ eye.axes.T
        extent = np.ptp(local, axis=0)
        centre, radius = _sphere(local)
        is_round = bool(
            np.median(np.abs(length(local - centre) - radius)) < 0.06 * radius and radius < 0.6 * extent.max()
        )
        # A sphere also fits the front of an ellipsoid, whose back then gives it away.
        is_round &= bool(np.quantile(length(local - centre), 0.1) > 0.7 * radius)
        turning = np.ones(len(points), bool)
        if not is_round:
            turning = _in_front_of_white(points @ eye.axes.T, anatomy.head.island[vertices], eye.width)
            # At its front an ellipsoid of half-axes a and c curves as a sphere of radius a^2 / c.
            half = extent[:FORWARD].mean() / 2
            radius = float(min(half**2 / (extent[FORWARD] / 2 + 1e-9), 4 * eye.width))
            centre = (local.min(axis=0) + local.max(axis=0)) / 2
            centre[FORWARD] = local[:, FORWARD].max() - radius
        triangles = mesh.submesh(anatomy.head.triangles, mask_of(vertices, len(anatomy.head.points)))[1]
        return cls(vertices, points, triangles, eye, eye.centre + centre @ eye.axes, radius, is_round, turning)

    @cached_property
    def is_iris(self) -> bool:
        """Whether it is only a card in front of a white that belongs to the skin."""
        return not self.is_round and bool(np.ptp(self.points @ self.eye.axes[LEFT]) < 0.7 * self.eye.width)

    def fills_opening(self, turn: Rigid) -> bool:
        """Whether the turned eye neither draws back from a lid nor digs far into one."""
        eye, sides = self.eye, np.vstack([self.eye.axes[:FORWARD], np.eye(3)[LEFT]])
        sides = np.vstack([sides, -sides]).T
        before, after = (
            (points @ sides).max(axis=0) for points in (self.points, self.points + turn.offsets(self.points))
        )
        spare = before - (eye.points @ sides).max(axis=0)
        if (before - after > 0.3 * np.maximum(spare, 0) + 0.03 * eye.width).any():
            return False
        sunk = np.minimum(self.obstacle.clearance(eye.points), 0) - self.obstacle.clearance(turn.undo(eye.points))
        return bool(sunk.max() < 0.15 * eye.width)

    @cached_property
    def obstacle(self) -> Obstacle:
        return eye_obstacle(self.eye, self.points, self.triangles)


def eye_obstacle(eye: Opening, points: Floats, triangles: Ints) -> Obstacle:
    """Seen from well behind the opening, which suits a flat eye as well as a ball."""
    return Obstacle(points, triangles, eye.centre - 1.2 * max(eye.width, eye.height) * eye.axes[FORWARD], eye.axes)


def _in_front_of_white(local: Floats, island: Ints, width: float) -> Bools:
    """The small islands of an eye that also has a shallow one as wide as its opening; else all."""
    is_white = np.zeros(len(local), bool)
    for number in np.unique(island):
        across, _, deep = np.ptp(local[island == number], axis=0)
        is_white[island == number] = across > 0.8 * width and deep < 0.6 * across
    is_small = ~is_white & (np.ptp(local[~is_white, LEFT]) < 0.8 * width if (~is_white).any() else False)
    return np.asarray(is_small if is_white.any() and is_small.any() else np.ones(len(local), bool))


def _sphere(points: Floats) -> tuple[Floats, float]:
    """The least-squares sphere, fitted again with less heed to a cornea or an iris."""
    weights = np.ones(len(points))
    for _ in range(3):
        rows = np.c_[2 * points, np.ones(len(points))] * weights[:, None]
        centre = np.linalg.lstsq(rows, (points**2).sum(axis=1) * weights, rcond=None)[0][:3]
        reach = length(points - centre)
        radius = float(np.median(reach))
        weights = 1 / (np.abs(reach - radius) + 0.01 * radius + 1e-12)
    return centre, radius


class Gaze:
    """Carries the motion of one of the source's eyeballs to the target's."""

    def __init__(self, source: Anatomy, theirs: Eyeball, ours: Eyeball) -> None:
        self.ours, self._theirs = ours, theirs
        self._probe = Probe(source.head, theirs.vertices[theirs.turning])
        self._surface = Probe(source.head, theirs.vertices, 1500)
        self._ratio = ours.eye.width / theirs.eye.width
        self._to_ours = ours.eye.axes.T @ theirs.eye.axes

    def turn(self, offsets: Floats) -> Rigid | None:
        if (motion := self._probe.read(offsets)) is None:
            return None
        theirs, rigid = self._theirs, Rigid.fit(self._probe.points, motion)
        if theirs.is_round and rigid.unexplained(self._probe.points, motion) > 0.7:
            return None
        spin, shift = Rotation.from_matrix(rigid.rotation).as_rotvec(), rigid.offsets(theirs.centre)
        if not theirs.is_round:  # an iris card slides where a ball would turn
            out = theirs.eye.axes[FORWARD]
            spin, shift = spin + np.cross(out, shift) / theirs.radius, out * (shift @ out)
        elif length(shift) < 0.5 * theirs.radius * length(spin):
            shift = np.zeros(3)
        return self._suited(self._to_ours @ spin, self._ratio * self._to_ours @ shift)

    def _suited(self, spin: Floats, shift: Floats) -> Rigid:
        """The pupil crosses the same share of the opening, as far as the eye still fills it."""
        ours, travel = self.ours, spin * self._ratio * self._theirs.radius

        def about(radius: float, turn: Floats) -> Rigid:
            pivot = ours.centre + ours.eye.axes[FORWARD] * (ours.radius - radius)
            return Rigid(Rotation.from_rotvec(turn).as_matrix(), pivot, shift)

        if ours.is_round and self._theirs.is_round:
            return about(ours.radius, spin)
        if ours.is_round:
            return about(ours.radius, travel / ours.radius)
        if ours.is_iris or not ours.turning.all():  # slides over its white
            return about(radius := max(ours.radius, 3 * ours.eye.width), 0.8 * travel / radius)
        # Turned about its centre of curvature a flat eye slides, and about its own centre it tilts.
        radii = np.linspace(ours.radius, min(np.ptp(ours.points @ ours.eye.axes[FORWARD]) / 2, ours.radius), 4) + 1e-3
        for share in (1, 0.8, 0.6):
            for radius in radii:
                if ours.fills_opening(turn := about(radius, share * travel / radius)):
                    return turn
        return about(radius := max(radii[-1], 0.5 * ours.eye.width), 0.5 * travel / radius)

    def offsets(self, turn: Rigid) -> Floats:
        return np.asarray(turn.offsets(self.ours.points) * self.ours.turning[:, None])

    def reshaping(self, offsets: Floats) -> Floats | None:
        """The motion of a key that deforms the eyeball on purpose, such as a pupil's dilation."""
        if self._probe.read(offsets) is None or (motion := self._surface.read(offsets)) is None:
            return None
        theirs, ours = self._theirs, self.ours
        if length(motion).max() > 0.5 * theirs.radius:  # it hides the eye
            return None
        # By place in the front view alone, so that the shells of a layered eye slide together.
        from_theirs, from_ours = self._surface.points - theirs.centre, ours.points - ours.centre
        their_flat, our_flat = from_theirs @ theirs.eye.axes[:FORWARD].T, from_ours @ ours.eye.axes[:FORWARD].T
        scale = np.ptp(our_flat[:, 0]) / np.ptp(their_flat[:, 0])
        front = from_ours @ ours.eye.axes[FORWARD] > 0
        apart, near = cKDTree(their_flat).query(our_flat[front] / scale, min(8, len(motion)))
        sideways = (motion @ theirs.eye.axes[:FORWARD].T)[near]
        weights = (length(sideways) + 1e-3 * length(motion).max()) / (apart + 0.05 * theirs.radius) ** 2
        slide = np.zeros(from_ours.shape)
        slide[front] = (
            np.einsum("kj,kji->ki", weights / weights.sum(axis=1)[:, None], sideways) @ ours.eye.axes[:FORWARD]
        )
        slide *= scale
        return np.asarray(unit(from_ours + slide) * length(from_ours)[:, None] - from_ours)
