"""The constraints at one eye: its lids meet, do not pass far through each other, and stay outside the eyeball."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from ..anatomy.frame import FORWARD, UP
from ..geometry.fields import along, mixed, times
from ..geometry.obstacle import Obstacle
from ..geometry.vectors import smoothstep
from ..matching.correspondence import Correspondence
from ..model.arrays import Bools, Floats, Ints
from .active_set import Constraint, softened
from .constraints.clearance import Clearance
from .constraints.limits import Limits
from .constraints.probes import Probes
from .energies.eyelids import Closure, Eyelids
from .poses import Poses
from .region import Region

# In eye widths.
_LID_THICKNESS = 0.025
_SURFACING = 0.2  # a lid that is sunk in the eyeball at rest is out of it after travelling this far
_PROBE_SPACING, _PATCH = 0.06, 0.15
# Linear keys cannot both shut the eye and add a squint to it without some overlap. It is at most this
# share of the eye's height, counting no more of that than a human eye has, in eye widths.
_MOST_OVERLAP, _HUMAN_HEIGHT = 0.3, 0.35
_LOWER_LID_SLOPE = 0.4  # how far the upper lid's edge must be in front, for each unit by which it overlaps
_LEAST_KEPT, _KEPT_WITHIN = 0.5, 0.01  # of a key's own narrowing of the eye, and in eye widths
_MEET_GIVE, _OVERLAP_GIVE = 1e-4, 2e-3
_HALFWAY = 0.3  # keys that close or widen the eye by this share are tested at half their weight too


class EyeContact:
    def __init__(
        self,
        fit: Correspondence,
        lids: Eyelids,
        eyeball: Obstacle,
        hessian: sparse.csr_matrix,
        weight: float,
        smoothing: float,
    ) -> None:
        self._lids, self._eyeball, self._firmness = lids, eyeball, weight
        self._eye = eye = lids.rim.opening
        self.region = region = Region(fit, lids.rim, ~fit.proxy.inside, hessian, smoothing)
        everywhere = np.arange(len(region.nodes))
        self._probes = Probes(region.points, region.edges, everywhere, _PROBE_SPACING * eye.width, _PATCH * eye.width)

    def constrain(
        self, motion: Floats, mobility: Floats, mixes: Floats, closure: Closure, gaze: Floats, taut: Floats
    ) -> None:
        """Change the keys' `motion`. `gaze` is the eyeball's bone."""
        region = self.region
        keys, yielding = region.moving_keys(motion)
        if not len(keys):
            return
        # Keys blend in straight lines, so a lid that clears the eyeball at each end can cut through it halfway.
        poses = Poses.of(mixes[keys], np.ones(len(keys)), (np.abs(closure.closed[keys]) > _HALFWAY) / 2)
        free, blinking = mixed(region.field(motion, keys), poses.weights), closure.shut[keys] @ poses.weights
        shut = (blinking == 1) & poses.is_whole_key
        # Where the faces are alike the source's own contacts stand, but for a blink's, which is made exact.
        excused = np.outer(self._probes.rows @ region.likeness, ~poses.is_mix * (blinking == 0) + poses.is_mix)
        bone = mixed(gaze[..., keys], poses.weights)
        constraints: list[Constraint] = [
            self._meeting(shut),
            self._keeping(free, poses.is_whole_key & (blinking == 0)),
            self._overlapping(free, closure.closed[keys] @ poses.weights, poses),
            Clearance(self._probes, self._eyeball, bone, free, self._thickness, excused),
        ]
        region.constrain(
            motion,
            keys,
            region.field(mobility, keys) * yielding,
            poses,
            softened(constraints, self._firmness),
            region.field(taut, keys) @ poses.weights,
        )

    def _thickness(self, _probes: Ints, _poses: Ints, at_rest: Floats, moved: Floats) -> Floats:
        thickness = _LID_THICKNESS * self._eye.width
        least = np.minimum(at_rest, thickness)
        return np.asarray(least + (thickness - least) * smoothstep(0, _SURFACING * self._eye.width, moved))

    def _meeting(self, shut: Floats) -> Limits:
        """Under a key that shuts the eye, the lids' edges lie on each other."""
        axes = self._eye.axes[UP:]
        wanted = (np.outer((1, 0), self._lids.shut_gaps) - axes @ self._eye.gaps.T)[..., None]
        low, high = np.where(shut, wanted, -np.inf), np.where(shut, wanted, np.inf)
        return Limits(self.region.gaps, axes, low, high, _MEET_GIVE)

    def _keeping(self, free: Floats, tested: Bools) -> Limits:
        """A key that gives way in a mix still narrows the eye, so that a squint stays a squint."""
        change = along(self._eye.axes[UP], times(self.region.gaps, free))[None]
        high = np.where(tested, np.maximum(change, _LEAST_KEPT * change) + _KEPT_WITHIN * self._eye.width, np.inf)
        return Limits(self.region.gaps, self._eye.axes[UP:FORWARD], np.full(high.shape, -np.inf), high, _MEET_GIVE)

    def _overlapping(self, free: Floats, closed: Floats, poses: Poses) -> Limits:
        """In a mix that closes the eye, the upper lid covers the edge of the lower, and goes no farther."""
        eye, lids = self._eye, self._lids
        up, out = eye.axes[UP], eye.axes[FORWARD]
        directions = np.array([up, out + _LOWER_LID_SLOPE * up])
        overlap = _MOST_OVERLAP * lids.heights * min(_HUMAN_HEIGHT * eye.width / (eye.height + 1e-9), 1)
        at_rest = directions @ eye.gaps.T
        least = np.array([lids.shut_gaps - overlap, _LOWER_LID_SLOPE * lids.shut_gaps]) - at_rest
        low = np.where(poses.is_mix & (closed > 1), least[..., None], -np.inf)
        high = np.full(low.shape, np.inf)
        high[0][:, poses.is_mix & (closed > 1)] = (lids.shut_gaps - at_rest[0])[:, None]
        limits = Limits(self.region.gaps, directions, low, high, _OVERLAP_GIVE)
        limits.excuse(free, lids.rim.likeness)
        return limits
