"""The constraints at one eye: its lids meet, do not pass far through each other, and stay outside the eyeball."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..anatomy.frame import FORWARD, UP
from ..geometry.fields import along, mixed, times
from ..geometry.obstacle import Obstacle
from ..geometry.vectors import mask_of, smoothstep
from ..matching.correspondence import Correspondence
from ..model.arrays import Bools, Floats, Ints
from .active_set import Constraint, softened
from .constraints.clearance import Clearance
from .constraints.limits import Limits
from .energies.eyelids import Closure, Eyelids
from .lid import SURFACING, THICKNESS
from .poses import Poses
from .region import Contacts, Energy, Region

# In eye widths.
_IN_FRONT = 0.004  # how far one shut lid may be in front of the other, in the middle
_PROBE_SPACING = 0.07
_GRAZING = 0.018  # a turning lid may lose this much room on its way, since each bit that it keeps puffs a shut eye out
# Linear keys cannot both shut the eye and add a squint to it without some overlap. It is at most this
# share of the eye's height, counting no more of that than a human eye has, in eye widths.
_MOST_OVERLAP, _HUMAN_HEIGHT = 0.18, 0.35
_LOWER_LID_SLOPE = 0.4  # how far the upper lid's edge must be in front, for each unit by which it overlaps
_LEAST_KEPT, _KEPT_WITHIN = 0.5, 0.003  # of a key's own narrowing of the eye, and in eye widths
_MEET_SOFTNESS, _OVERLAP_SOFTNESS = 5e-5, 2e-4
_CLOSED = 0.95  # a mix that closes this share of the source's eye is meant to shut it
_HALFWAY = 0.3  # keys that close or widen the eye by this share are tested at half their weight too


class EyeContact:
    def __init__(
        self,
        fit: Correspondence,
        lids: Eyelids,
        excluded: Ints,
        eyeball: Obstacle,
        energy: Energy,
        weight: float,
        turning: float,
    ) -> None:
        """The nodes `excluded` are no part of the lids. `turning` is the `share` of its `Sliding`."""
        self._grazing = turning * _GRAZING * lids.rim.opening.width
        # On turning lids a key has given way already, in the guess.
        self._kept = min(_LEAST_KEPT / (1 - turning + turning / max(lids.taller, 1)), 1)
        self._lids, self._eyeball, self._weight, self._eye = lids, eyeball, weight, lids.rim.opening
        chosen = ~fit.proxy.inside & ~mask_of(excluded, len(fit.proxy.nodes))
        self.region = Region(fit, lids.rim, chosen, energy, _PROBE_SPACING * self._eye.width)
        self._by_edge = smoothstep(SURFACING * self._eye.width, 0, self.region.probes.rows @ self.region.depth)

    def constrain(
        self, motion: Floats, mobility: Floats, mixes: Floats, closure: Closure, gaze: Floats, flattening: Floats
    ) -> Bools:
        """Change the keys' `motion`. `gaze` is the eyeball's bone, and `flattening` is per node."""
        per_key = closure.closed, closure.shut, closure.apart, gaze, flattening[self.region.nodes]
        return self.region.constrain(motion, mobility, mixes, self._contacts, *per_key)

    def _contacts(
        self, keys: Floats, mixes: Floats, closed: Floats, shut: Floats, apart: Floats, gaze: Floats, flattening: Floats
    ) -> Contacts:
        # Keys blend in straight lines, so a lid that clears the eyeball at each end can cut through it halfway.
        poses = Poses.of(mixes, np.ones(len(closed)), (np.abs(closed) > _HALFWAY) / 2)
        free, shut, probes = mixed(keys, poses.weights), shut @ poses.weights, self.region.probes
        # Where the faces are alike the source's own contacts stand, but for a blink's, which is made exact.
        excused = np.outer(probes.rows @ self.region.likeness, poses.is_mix | (shut == 0))
        constraints: list[Constraint] = [
            self._meeting(poses.is_whole_key & (shut == 1), mixed(apart, poses.weights)),
            self._keeping(free, poses.is_whole_key & (shut == 0)),
            self._overlapping(free, poses.is_mix & (closed @ poses.weights > _CLOSED)),
            Clearance(probes, self._eyeball, mixed(gaze, poses.weights), free, partial(self._thickness, shut), excused),
        ]
        return Contacts(poses, softened(constraints, self._weight), flattening @ poses.weights)

    def _thickness(self, shut: Floats, probes: Ints, poses: Ints, at_rest: Floats, moved: Floats) -> Floats:
        """Only a blink brings a sunk lid out of the eyeball: if each key did, their sum would stand far off it.

        The edges of shut lids are outside, however short their way was.
        """
        thickness = THICKNESS * self._eye.width
        least = np.minimum(at_rest, thickness)
        surfaced = smoothstep(0, SURFACING * self._eye.width, moved)
        is_shut = shut[poses] > _CLOSED
        least += (thickness - least) * np.maximum(surfaced * (shut[poses] > 0), self._by_edge[probes] * is_shut)
        return np.asarray(least - self._grazing * ~is_shut * surfaced)

    def _meeting(self, shut: Bools, apart: Floats) -> Limits:
        """Under a key that shuts the eye, the lids' edges lie on each other."""
        axes = self._eye.axes[UP:]
        goal = (np.outer((1, 0), self._lids.shut_gaps) - axes @ self._eye.gaps.T)[..., None]
        goal = goal + [along(axis, apart) for axis in axes]
        # Towards the corners the lids wrap round the eyeball, and lie one behind the other.
        leeway = np.outer((0, _IN_FRONT * self._eye.width), self._lids.rim.off_corners**-2.0)[..., None]
        low, high = np.where(shut, goal - leeway, -np.inf), np.where(shut, goal + leeway, np.inf)
        return Limits(self.region.gaps, axes, low, high, _MEET_SOFTNESS)

    def _keeping(self, free: Floats, tested: Bools) -> Limits:
        """A key that gives way in a mix still narrows the eye, so that a squint stays a squint."""
        rows, up = self.region.mean_gaps, self._eye.axes[UP]
        change = along(up, times(rows, free))[None]
        high = np.where(tested, np.maximum(change, self._kept * change) + _KEPT_WITHIN * self._eye.width, np.inf)
        return Limits(rows, up[None], np.full(high.shape, -np.inf), high, _MEET_SOFTNESS)

    def _overlapping(self, free: Floats, closed: Bools) -> Limits:
        """In a mix that closes the eye, the upper lid covers the edge of the lower, and goes no farther."""
        eye, lids, means = self._eye, self._lids, self._lids.rim.stretches
        up, out = eye.axes[UP], eye.axes[FORWARD]
        directions = np.array([up, out + _LOWER_LID_SLOPE * up])
        overlap = _MOST_OVERLAP * lids.heights * min(_HUMAN_HEIGHT * eye.width / (eye.height + 1e-9), 1)
        least = np.array([lids.shut_gaps - overlap, _LOWER_LID_SLOPE * lids.shut_gaps])
        most = np.array([lids.shut_gaps, lids.shut_gaps + eye.width])
        low, high = (((limit - directions @ eye.gaps.T) @ means.T)[..., None] for limit in (least, most))
        low, high = np.where(closed, low, -np.inf), np.where(closed, high, np.inf)
        limits = Limits(self.region.mean_gaps, directions, low, high, _OVERLAP_SOFTNESS)
        limits.excuse(free, means @ lids.rim.likeness)
        return limits
