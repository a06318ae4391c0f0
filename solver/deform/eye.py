"""The terms and constraints at one eye: its lids meet, overlap only a little, and stay outside the eyeball."""

from __future__ import annotations

from functools import partial

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.eyeballs import Eyeball
from ..anatomy.frame import FORWARD, UP
from ..geometry.fields import along, mixed, times, travel
from ..geometry.vectors import mask_of, smoothstep
from ..matching.correspondence import Correspondence
from ..matching.source_keys import SourceKeys
from ..model.arrays import Bools, Floats, Ints
from ..model.settings import Settings
from .active_set import Constraint, softened
from .constraints.clearance import Clearance
from .constraints.limits import Limits
from .energies.eyelids import Closure, Eyelids
from .lid import SURFACING, THICKNESS, Lid
from .poses import Poses
from .region import Contacts, Energy, Region
from .rim import ProxyRim
from .sliding import Sliding
from .socket import eye_surface, socket_weights

# Contacts move skin this many eye widths from the rim. For that, an eye is at least so many face sizes wide.
_LID_REACH, _SMALLEST_EYE = 0.7, 0.4
# In eye widths.
_IN_FRONT = 0.004  # In its middle, one shut lid is at most this far in front of the other.
_PROBE_SPACING = 0.07
_GRAZING = 0.018  # A rotating lid may lose this much clearance halfway. Keeping it would make the shut eye bulge.
# Linear keys cannot both shut an eye and add a squint without overlap. The overlap is at most this fraction of the
# eye's height, and a height above that of a human eye, in eye widths, does not count.
_MOST_OVERLAP, _HUMAN_HEIGHT = 0.18, 0.35
_LOWER_LID_SLOPE = 0.4  # The upper lid's edge must be this far in front for each unit of overlap.
_LEAST_KEPT, _KEPT_WITHIN = 0.5, 0.003  # A key keeps this fraction of its narrowing, within so many eye widths.
# That only holds for a key that is about the lids, which it moves by this range of fractions of its largest motion.
_ABOUT_LIDS = 0.4, 0.8
_LID_SOFTNESS, _KEPT_SOFTNESS = 5e-5, 3e-5
_CLOSED = 0.95  # A mix that closes this fraction of the source's eye is meant to shut it.
_HALFWAY = 0.3  # A key that closes or widens the eye by this fraction is also tested at half weight.


class EyeTerms:
    """What one eye adds to the guess and to the energy."""

    def __init__(self, fit: Correspondence, target: Anatomy, side: str, settings: Settings) -> None:
        proxy, self.side, self.weight = fit.proxy, side, settings.eyelid_weight_of(side)
        self.ball = ball = Eyeball.of(target, side)
        rim = ProxyRim(fit, side, _LID_REACH * max(proxy.openings[side].width, _SMALLEST_EYE))
        self.lid, self.surface = Lid(fit, target, side, rim), eye_surface(target.head, side, ball)
        self.eyelids = Eyelids(rim, fit.source.eyes[side], self.lid.below_brow, self.weight, settings.lid_gap)
        self.socket_weights = socket_weights(proxy, rim, ball)
        following = np.where(proxy.inside[rim.zone], self.socket_weights.sum(axis=1), self.lid.following)
        self.sliding = Sliding(proxy, self.eyelids, ball, self.surface, following)

    def closure(self, sampled: Floats, source: SourceKeys, lid_lines: Floats, mixes: Floats) -> Closure:
        on_rim = source.on_skin(self.eyelids.source_eye.rim)
        return self.eyelids.closure(sampled, on_rim, lid_lines, mixes, self.sliding.amount)


class EyeContact:
    def __init__(self, fit: Correspondence, eye: EyeTerms, energy: Energy) -> None:
        lids, turning = eye.eyelids, eye.sliding.amount
        self._grazing = turning * _GRAZING * lids.rim.opening.width
        # On rotating lids the guess has already reduced a key's narrowing, so more of the rest is kept.
        self._kept = min(_LEAST_KEPT / (1 - turning + turning / max(lids.taller, 1)), 1)
        self._lids, self._eyeball, self._weight, self._eye = lids, eye.surface, eye.weight, lids.rim.opening
        chosen = ~fit.proxy.inside & ~mask_of(eye.lid.excluded, len(fit.proxy.nodes))
        self.region = Region(fit, lids.rim, chosen, energy, _PROBE_SPACING * self._eye.width)
        self._by_edge = smoothstep(SURFACING * self._eye.width, 0, self.region.probes.rows @ self.region.depth)

    def constrain(
        self, motion: Floats, mobility: Floats, mixes: Floats, closure: Closure, gaze: Floats, flattening: Floats
    ) -> Bools:
        """Correct `motion` as in `Region.constrain`. `gaze` is the eyeball's bone, `flattening` (nodes, keys)."""
        moved = travel(motion)
        kept = self._kept * smoothstep(
            *_ABOUT_LIDS, moved[self._lids.rim.nodes].max(axis=0) / (moved.max(axis=0) + 1e-9)
        )
        per_key = closure.closed, closure.shut, closure.apart, kept, gaze, flattening[self.region.nodes]
        return self.region.constrain(motion, mobility, mixes, self._contacts, *per_key)

    def _contacts(self, keys: Floats, mixes: Floats, *per_key: Floats) -> Contacts:
        closed, shut, apart, kept, gaze, flattening = per_key
        # Keys blend in straight lines, so a lid that clears the eyeball at each end can cut through it halfway.
        poses = Poses.of(mixes, np.ones(len(closed)), (np.abs(closed) > _HALFWAY) / 2)
        free, shut, probes = mixed(keys, poses.weights), shut @ poses.weights, self.region.probes
        # Where the faces are alike, the source's own violations are allowed, except in a blink.
        tolerated = np.outer(probes.rows @ self.region.likeness, poses.is_mix | (shut == 0))
        constraints: list[Constraint] = [
            self._meeting(poses.is_whole_key & (shut == 1), mixed(apart, poses.weights)),
            self._keeping(free, poses.is_whole_key & (shut == 0), kept @ poses.weights),
            self._overlapping(free, poses.is_mix & (closed @ poses.weights > _CLOSED)),
            Clearance(
                probes, self._eyeball, mixed(gaze, poses.weights), free, partial(self._thickness, shut), tolerated
            ),
        ]
        return Contacts(poses, softened(constraints, self._weight), flattening @ poses.weights)

    def _thickness(self, shut: Floats, probes: Ints, poses: Ints, at_rest: Floats, moved: Floats) -> Floats:
        """Return the clearance that the lid keeps from the eyeball, as a `Least`.

        Only a blink lifts a sunk lid out of the eyeball, or a sum of keys would stand far off it. The edges of shut
        lids are always outside.
        """
        thickness = THICKNESS * self._eye.width
        least = np.minimum(at_rest, thickness)
        surfaced = smoothstep(0, SURFACING * self._eye.width, moved)
        is_shut = shut[poses] > _CLOSED
        least += (thickness - least) * np.maximum(surfaced * (shut[poses] > 0), self._by_edge[probes] * is_shut)
        return np.asarray(least - self._grazing * ~is_shut * surfaced)

    def _meeting(self, shut: Bools, apart: Floats) -> Limits:
        """In the `shut` poses, the lids' edges lie on each other."""
        axes = self._eye.axes[UP:]
        goal = (np.outer((1, 0), self._lids.shut_gaps) - axes @ self._eye.gaps.T)[..., None]
        goal = goal + [along(axis, apart) for axis in axes]
        # Towards the corners the lids wrap round the eyeball, and lie one behind the other.
        tolerance = np.outer((0, _IN_FRONT * self._eye.width), self._lids.rim.off_corners**-2.0)[..., None]
        low, high = np.where(shut, goal - tolerance, -np.inf), np.where(shut, goal + tolerance, np.inf)
        return Limits(self.region.gaps, axes, low, high, _LID_SOFTNESS)

    def _keeping(self, free: Floats, tested: Bools, kept: Floats) -> Limits:
        """A key that is corrected for a mix keeps a fraction of its narrowing, so that a squint stays a squint.

        A sneer narrows the eye only in passing. It gives all of that up, which leaves the squint room in a blink.
        """
        rows, up = self.region.mean_gaps, self._eye.axes[UP]
        change = along(up, times(rows, free))[None]
        high = np.where(tested, np.maximum(change, kept * change) + _KEPT_WITHIN * self._eye.width, np.inf)
        return Limits(rows, up[None], np.full(high.shape, -np.inf), high, _KEPT_SOFTNESS)

    def _overlapping(self, free: Floats, closed: Bools) -> Limits:
        """In a mix that closes the eye, the upper lid covers the edge of the lower, and goes no farther."""
        eye, lids, means = self._eye, self._lids, self._lids.rim.segments
        up, out = eye.axes[UP], eye.axes[FORWARD]
        directions = np.array([up, out + _LOWER_LID_SLOPE * up])
        overlap = _MOST_OVERLAP * lids.heights * min(_HUMAN_HEIGHT * eye.width / (eye.height + 1e-9), 1)
        least = np.array([lids.shut_gaps - overlap, _LOWER_LID_SLOPE * lids.shut_gaps])
        most = np.array([lids.shut_gaps, lids.shut_gaps + eye.width])
        low, high = (((limit - directions @ eye.gaps.T) @ means.T)[..., None] for limit in (least, most))
        low, high = np.where(closed, low, -np.inf), np.where(closed, high, np.inf)
        limits = Limits(self.region.mean_gaps, directions, low, high, _LID_SOFTNESS)
        limits.tolerate(free, means @ lids.rim.likeness)
        return limits
