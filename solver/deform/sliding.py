"""Makes the guess for the lids of a large, bulging eye a rotation about a line through the eyeball.

A person's lid takes a short, nearly straight path. Scaled up, that would cut through such an eye, and the lid's margin
would not roll. So points are moved in cylindrical coordinates: their position across the eye, and their angle and
radius about that line. An oval eyeball is first stretched in depth until it is round.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..anatomy.eyeballs import Eyeball
from ..anatomy.frame import FORWARD, LEFT, UP
from ..anatomy.openings import Opening
from ..geometry.fields import along, times
from ..geometry.obstacle import Obstacle
from ..geometry.spheres import fit_ellipsoid
from ..geometry.vectors import smoothstep
from ..matching.proxy import Proxy
from ..model.arrays import Floats
from .energies.eyelids import Closure, Eyelids
from .lid import SURFACING, THICKNESS

_LARGE = np.radians(62), np.radians(82)  # Rotation fades in over this angle between the lids. A person's is less.
_CLOSING = 0.05, 0.3  # Rotation fades in over this closed fraction. Below it, a key only tugs at the lids.
_SAMPLES = np.linspace(0.1, 0.9, 5)[:, None, None]  # The eyeball is sampled at these fractions from lid to lid.
_MIDDLE = 0.25  # The angle between the lids is measured within this fraction of their length from the middle.
_LEAST_BULGE = 0.04  # In eye heights. An eye whose middle stands out by less is flat. A large ball has twice this.
_DRAWN_IN = np.radians(35)  # A lid that has rotated this far lies on the ball.
_MARGIN = 0.04  # In eye widths. Skin that stands out this far beyond the edge is the lid's own thickness.


class Sliding:
    """`amount` is 1 on an eye whose lids fully rotate, and 0 on one that takes the source's motion."""

    def __init__(self, proxy: Proxy, lids: Eyelids, ball: Eyeball | None, surface: Obstacle, following: Floats) -> None:
        """`following` is the (zone,) fraction of the nearest edge's rotation that each node takes."""
        self._lids, self._following = lids, following.astype(np.float32)[:, None]
        rim, eye = lids.rim, lids.rim.opening
        samples = (eye.points + (_SAMPLES - eye.is_upper[:, None]) * eye.gaps).reshape(-1, 3)
        samples -= surface.clearance(samples)[:, None] * surface.outward(samples)
        axes, of_ball = _round_axes(eye, ball)
        self._to_face = np.linalg.inv(axes)
        centre, profile = _revolved(lids, axes, samples, of_ball)
        self._edge = (axes @ (eye.points - centre).T)[..., None]
        self._zone = (axes @ (proxy.points[rim.zone] - centre).T)[..., None]
        self._ball = np.sqrt(np.polyval(profile, self._edge[LEFT]).clip(0))
        self._is_hidden = proxy.inside[rim.zone, None]
        angles = eye.gap_rows @ np.arctan2(*self._edge[UP:, :, 0])
        in_middle = 1e-9 + (np.abs(eye.along - 0.5) < _MIDDLE)
        # A flat white also fits an axis in its own plane, about which a lid would swing far out.
        bottom, *_, top = depths = np.average((samples @ eye.axes[FORWARD]).reshape(len(_SAMPLES), -1), 1, in_middle)
        bulges = of_ball is not None or depths[len(depths) // 2] - (bottom + top) / 2 > _LEAST_BULGE * eye.height
        angle = np.average(angles, weights=in_middle) * (bulges and ball is not None and not ball.is_iris)
        self.amount = float(smoothstep(*_LARGE, angle) * (1 - rim.mean(rim.likeness)))

    def weights(self, closure: Closure) -> Floats:
        """Return the (zone, keys) weights with which the rotation replaces the guess."""
        of_keys = self.amount * smoothstep(*_CLOSING, closure.closed)
        return np.asarray(of_keys * (self._following > 0), np.float32)

    def rotate_lids(self, guess: Floats, closure: Closure) -> Closure:
        """Rotate the lids of the (nodes, 3, keys) `guess` in place. Return the `closure` with its depth to match."""
        rim, axes, weights = self._lids.rim, self._lids.rim.opening.axes, self.weights(closure)
        if not len(keys := np.flatnonzero(weights.any(axis=0))):
            return closure
        edges = self._lids.edges(closure.goal[..., keys])
        changes = self._edge_motion(along(axes[LEFT], edges), along(axes[UP], edges), closure.shut[keys])
        turned = self._to_face @ self._turned(*(rim.spread @ way for way in changes))
        # The source's other motion, such as a brow's frown, fades in where the lid ends.
        own, following = guess[rim.zone][..., keys], self._following[:, None]
        besides = own - following * times(rim.spread, guess[rim.nodes][..., keys])
        besides *= (1 - following) * ~self._is_hidden[:, None]
        guess[np.ix_(rim.zone, np.arange(3), keys)] += weights[:, None, keys] * (turned + besides - own)

        # Each edge comes forwards as far as its rotation takes it. Only lids that meet have the same depth.
        short = along(axes[FORWARD], times(self._lids.squares.rows, guess) - closure.goal)
        short[: len(rim.nodes)] *= 1 - closure.shut
        goal = closure.goal + (short * weights.max(axis=0))[:, None] * axes[FORWARD, :, None]
        return replace(closure, goal=goal.astype(np.float32))

    def _edge_motion(self, aside: Floats, rise: Floats, shut: Floats) -> tuple[Floats, Floats, Floats]:
        """Convert the edges' (rim, keys) motion in the front view to changes of the cylindrical coordinates."""
        rim, eye = self._lids.rim, self._lids.rim.opening
        height, radius = self._edge[UP], np.hypot(*self._edge[UP:]) + 1e-9

        def turn(to_radius: Floats) -> Floats:
            return np.asarray(np.arcsin(((height + rise) / to_radius).clip(-1, 1)) - np.arcsin(height / radius))

        # Keys blend in straight lines, so an edge must end far enough out to clear the ball halfway.
        end = np.maximum(2 * np.minimum(self._ball, radius) / np.cos(turn(radius) / 2) - radius, radius)
        surfaced = smoothstep(0, SURFACING * eye.width, np.abs(rise))
        end += surfaced * (self._ball + THICKNESS * eye.width - end).clip(0)
        opposite = np.abs(eye.gap_rows) @ end - end
        end += shut * (opposite - end).clip(0) * np.sqrt(rim.off_corners[:, None])
        return aside, turn(end), end - radius

    def _turned(self, aside: Floats, turn: Floats, growth: Floats) -> Floats:
        """Return the (zone, 3, keys) motion on the eye's axes, given the (zone, keys) changes of the nearest edge."""
        rim, following, (_, height, depth) = self._lids.rim, self._following, self._zone
        radius, edge = np.hypot(height, depth) + 1e-9, rim.spread @ np.hypot(*self._edge[UP:])
        # Skin that stands off the ball travels no farther than the edge, and is pulled onto the ball.
        angle = np.arctan2(height, depth) + following * np.minimum(edge / radius, 1) * turn
        lying = np.where(self._is_hidden, rim.spread @ self._ball - growth, edge + _MARGIN * rim.opening.width)
        drawn_in = np.minimum(np.abs(turn) / _DRAWN_IN, 1) * (radius - lying).clip(0)
        # The radius only grows at the front. At the top and the bottom, that would make the eye taller.
        growth = growth * (following + (1 - following) * np.cos(angle).clip(0))
        radius = radius + following * (growth - drawn_in)
        return np.stack([following * aside, radius * np.sin(angle) - height, radius * np.cos(angle) - depth], axis=1)


def _round_axes(eye: Opening, ball: Eyeball | None) -> tuple[Floats, Floats | None]:
    """Return the eye's (3, 3) axes, with depth scaled to make the ball round, and the ball's centre if it has one."""
    if ball is None or ball.is_round:
        return eye.axes, ball.centre if ball else None
    if (oval := fit_ellipsoid(ball.points @ eye.axes.T)) is None:
        return eye.axes, None
    centre, form = oval
    depth = form[FORWARD] / np.sqrt(np.linalg.det(form[UP:, UP:]))
    return np.vstack([eye.axes[:FORWARD], depth @ eye.axes]), centre @ eye.axes


def _revolved(lids: Eyelids, axes: Floats, samples: Floats, centre: Floats | None) -> tuple[Floats, Floats]:
    """Fit the surface of revolution y^2 + z^2 = a x^2 + b x + c to the (k, 3) `samples` on the eye.

    It returns a point on the axis, and (a, b, c). The axis runs across the eye, through `centre` if that is known.
    """
    eye = lids.rim.opening
    x, y, z = axes @ (samples - eye.centre).T
    weights = np.tile(np.sqrt(eye.weights * lids.heights), len(_SAMPLES))
    rows = (np.array([2 * y, 2 * z, x * x, x, np.ones(len(x))]) * weights).T
    if centre is None:
        height, depth = np.linalg.lstsq(rows, (y * y + z * z) * weights, rcond=None)[0][:2]
    else:
        height, depth = axes[UP:] @ (centre - eye.centre)
    profile = np.linalg.lstsq(rows[:, 2:], ((y - height) ** 2 + (z - depth) ** 2) * weights, rcond=None)[0]
    return eye.centre + np.linalg.solve(axes, (0, height, depth)), profile
