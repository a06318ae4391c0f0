"""Over a large, bulging eye a lid turns about a line through the eyeball, as an artist would rotate it.

A person's lid goes a short, nearly straight way. Scaled up, that motion would cut through such an eye, and the lid's
margin would not roll. So there the guess is a turn: a place is given by how far it is across the eye, and by its angle
and radius about that line. An oval eyeball is first stretched in depth until it is round.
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

_LARGE = np.radians(62), np.radians(82)  # from lid to lid: a person's eye is under the first, and lids turn in full
_ABOUT_LIDS = 0.05, 0.3  # the share of the eye that a key closes: it only tugs at the lids, and turns them
_SPOTS = np.linspace(0.1, 0.9, 5)[:, None, None]  # of the way from lid to lid, where the eyeball is measured
_MIDDLE = 0.25  # of a lid's length, to either side of its middle: where the eye's angle is taken
_LEAST_BULGE = 0.04  # in eye heights, of the middle spots over the outer ones: half that of a ball that counts as large
_DRAWN_IN = np.radians(35)  # a lid that has turned so far lies on the ball, and has left its socket under it
_MARGIN = 0.04  # in eye widths: skin that stands off the edge by no more is the lid's own thickness


class Sliding:
    """`share` is 1 on an eye whose lids turn in full, and 0 on one where the source's motion will do."""

    def __init__(self, proxy: Proxy, lids: Eyelids, ball: Eyeball | None, surface: Obstacle, following: Floats) -> None:
        """Each node of the rim's zone takes its `following` share of the turn of the edge beside it."""
        self._lids, self._following = lids, following.astype(np.float32)[:, None]
        rim, eye = lids.rim, lids.rim.opening
        spots = (eye.points + (_SPOTS - eye.is_upper[:, None]) * eye.gaps).reshape(-1, 3)
        spots -= surface.clearance(spots)[:, None] * surface.outward(spots)
        axes, of_ball = _rounding(eye, ball)
        self._to_face = np.linalg.inv(axes)
        centre, profile = _revolved(lids, axes, spots, of_ball)
        self._edge, self._zone = (
            (axes @ (points - centre).T)[..., None] for points in (eye.points, proxy.points[rim.zone])
        )
        self._ball = np.sqrt(np.polyval(profile, self._edge[LEFT]).clip(0))
        self._is_hidden = proxy.inside[rim.zone, None]
        angles = eye.gap_rows @ np.arctan2(*self._edge[UP:, :, 0])
        in_middle = 1e-9 + (np.abs(eye.along - 0.5) < _MIDDLE)
        # A flat white is fitted as well by a line in its own plane, about which a lid would swing far out.
        bottom, *_, top = depths = np.average((spots @ eye.axes[FORWARD]).reshape(len(_SPOTS), -1), 1, in_middle)
        bulges = of_ball is not None or depths[len(depths) // 2] - (bottom + top) / 2 > _LEAST_BULGE * eye.height
        angle = np.average(angles, weights=in_middle) * (bulges and ball is not None and not ball.is_iris)
        self.amount = float(smoothstep(*_LARGE, angle) * (1 - rim.mean(rim.likeness)))

    def weights(self, closure: Closure) -> Floats:
        """(zone, keys): how far the guess is that of a turning lid."""
        of_keys = self.amount * smoothstep(*_ABOUT_LIDS, closure.closed)
        return np.asarray(of_keys * (self._following > 0), np.float32)

    def rotate_lids(self, guess: Floats, closure: Closure) -> Closure:
        """Turn the lids of the `guess` to where the `closure` has their edges, and bring those out over the eyeball."""
        rim, axes, weights = self._lids.rim, self._lids.rim.opening.axes, self.weights(closure)
        if not len(keys := np.flatnonzero(weights.any(axis=0))):
            return closure
        edges = self._lids.edges(closure.goal[..., keys])
        ways = self._way_of_edges(along(axes[LEFT], edges), along(axes[UP], edges), closure.shut[keys])
        turned = self._to_face @ self._turned(*(rim.spread @ way for way in ways))
        # What the source's skin does besides following its lid, such as a brow's frown, fades in where the lid ends.
        own, following = guess[rim.zone][..., keys], self._following[:, None]
        besides = own - following * times(rim.spread, guess[rim.nodes][..., keys])
        besides *= (1 - following) * ~self._is_hidden[:, None]
        guess[np.ix_(rim.zone, np.arange(3), keys)] += weights[:, None, keys] * (turned + besides - own)

        # Each edge comes out as far as its own turn takes it. Only lids that meet are level with each other.
        short = along(axes[FORWARD], times(self._lids.squares.rows, guess) - closure.goal)
        short[: len(rim.nodes)] *= 1 - closure.shut
        return replace(
            closure,
            goal=np.asarray(closure.goal + (short * weights.max(axis=0))[:, None] * axes[FORWARD, :, None], np.float32),
        )

    def _way_of_edges(self, aside: Floats, rise: Floats, shut: Floats) -> tuple[Floats, Floats, Floats]:
        """(rim, keys) changes of the three coordinates, for edges that are seen from the front to move like this."""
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

    def _turned(self, aside: Floats, turn: Floats, swell: Floats) -> Floats:
        """The zone's field on the eye's axes, from (zone, keys) changes of the edge beside each node."""
        rim, following, (_, height, depth) = self._lids.rim, self._following, self._zone
        radius, edge = np.hypot(height, depth) + 1e-9, rim.spread @ np.hypot(*self._edge[UP:])
        # Skin that stands off the ball goes no farther than the edge does, and is drawn in.
        angle = np.arctan2(height, depth) + following * np.minimum(edge / radius, 1) * turn
        lying = np.where(self._is_hidden, rim.spread @ self._ball - swell, edge + _MARGIN * rim.opening.width)
        drawn_in = np.minimum(np.abs(turn) / _DRAWN_IN, 1) * (radius - lying).clip(0)
        # A lid swells forwards. At its top and bottom that would only make the eye taller.
        swell = swell * (following + (1 - following) * np.cos(angle).clip(0))
        radius = radius + following * (swell - drawn_in)
        return np.stack([following * aside, radius * np.sin(angle) - height, radius * np.cos(angle) - depth], axis=1)


def _rounding(eye: Opening, ball: Eyeball | None) -> tuple[Floats, Floats | None]:
    """The eye's axes, with a depth in which the ball's upright sections are circles, and its centre if it has one."""
    if ball is None or ball.is_round:
        return eye.axes, ball.centre if ball else None
    if (oval := fit_ellipsoid(ball.points @ eye.axes.T)) is None:
        return eye.axes, None
    centre, form = oval
    depth = form[FORWARD] / np.sqrt(np.linalg.det(form[UP:, UP:]))
    return np.vstack([eye.axes[:FORWARD], depth @ eye.axes]), centre @ eye.axes


def _revolved(lids: Eyelids, axes: Floats, spots: Floats, centre: Floats | None) -> tuple[Floats, Floats]:
    """The surface of revolution y^2 + z^2 = a x^2 + b x + c that best fits `spots` on the eye: a point and (a, b, c).

    Its axis runs across the eye, through the `centre` if that is known.
    """
    eye = lids.rim.opening
    x, y, z = axes @ (spots - eye.centre).T
    weights = np.tile(np.sqrt(eye.shares * lids.heights), len(_SPOTS))
    rows = (np.array([2 * y, 2 * z, x * x, x, np.ones(len(x))]) * weights).T
    if centre is None:
        height, depth = np.linalg.lstsq(rows, (y * y + z * z) * weights, rcond=None)[0][:2]
    else:
        height, depth = axes[UP:] @ (centre - eye.centre)
    profile = np.linalg.lstsq(rows[:, 2:], ((y - height) ** 2 + (z - depth) ** 2) * weights, rcond=None)[0]
    return eye.centre + np.linalg.solve(axes, (0, height, depth)), profile
