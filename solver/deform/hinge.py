"""A mouth that stands open, such as a beak or a roaring snout, whose jaw turns as one bone about a hinge.

A person's lips part and meet over a jaw that is nearly shut, so their motion cannot simply be copied to such a mouth.
The jaw's part of each key is taken out of the source's motion, and put back as a rotation of the target's own jaw. Keys
that press the source's lips together turn that jaw shut.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import scipy
from scipy import sparse
from scipy.spatial.transform import Rotation

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, LEFT, UP
from ..anatomy.jaw import Jaw
from ..geometry.curves import resample
from ..geometry.factor import factorised
from ..geometry.fields import homogeneous, times
from ..geometry.rigid import Rigid
from ..geometry.vectors import dot, length, smoothstep, unit
from ..marks.tracing import MOUTH
from ..matching.correspondence import Correspondence
from ..model.arrays import Bools, Floats
from ..model.names import Role
from .energies.lips import LipTerm, Parting

_SHORTEST_JAW = 0.7  # In face sizes. The hinge is at least this far behind the lips, and behind all the lower teeth.
_ON_LIP = 0.6  # Skin belongs to the upper or the lower lip if its `Skin.side` is beyond this.
# In mouth widths from the lips. The jaw carries the skin within the first distance, and none beyond the second. Both
# grow by the length of a jaw that juts out, up to the third.
_CHIN, _THROAT, _JUTTING = 0.25, 1.0, 0.6
_BONY = 0.2, 0.6  # The lower lip stiffens onto its bone over this distance ahead of the corners, in mouth widths.
_PRESSED = 0.8, 1.0  # Over this range of pressures, a mix comes to hold the source's lips together.
_SHUTTING, _NOT_CROSSING = 10, 100  # These weigh a mix's gap, where a key's change from its pressure weighs about 1.
_FIRM = 1e3  # A node with a known weight is held this firmly, where an edge weighs about 1.


class Hinge:
    """`weights` are the (nodes,) skinning weights of the proxy on the jaw."""

    def __init__(self, fit: Correspondence, source: Anatomy, target: Anatomy, lips: LipTerm) -> None:
        mouth = fit.proxy.skin.mouth
        upper, lower = (resample(line, 3)[1] for line in mouth.lines)
        corners = mouth.lines[0][[0, -1]].mean(axis=0)
        # A snout's hinge is at its corners. A flat mouth's lies straight behind its gap, so that lip swings onto lip.
        ahead = unit(np.cross(np.eye(3)[LEFT], upper - lower))
        is_snout = smoothstep(*_BONY, (lower - corners) @ ahead / mouth.width)
        start = mouth.centre + is_snout * (corners - mouth.centre)
        to_teeth = (lower - target.head.points[target.parts.having(Role.LOWER_TEETH)]) @ ahead
        jaw_length = max(mouth.width, _SHORTEST_JAW, to_teeth.max(initial=0))
        self._pivot = start - ahead * max(jaw_length - (lower - start) @ ahead, 0)
        self._source_jaw = np.array([Jaw(source).hinges.mean(axis=0), fit.source.mouth.centre])
        self._lips, self._places = lips, fit.places
        self.weights = _jaw_weights(fit, corners)
        bony = self.weights * smoothstep(*_BONY, (fit.proxy.points - corners) @ ahead / mouth.width)
        self._softness = (1 - bony).astype(np.float32)
        self._skinning = (self.weights[:, None] * homogeneous(fit.proxy.points)).astype(np.float32)
        self._lip_angles = self._elevation(np.array([lower, upper]))
        self._shut = self._bone(self._lip_angles[0] - self._lip_angles[1])
        # The lips of a round mouth must also bend to meet, so each pair is shut by an angle of its own.
        sums, gaps = lips.rim.sums @ fit.proxy.points, lips.rim.opening.gaps
        above, below = (sums + gaps) / 2, (sums - gaps) / 2
        angles = np.outer(self._elevation(below) - self._elevation(above), np.eye(3)[LEFT])
        self._closing = below - self._pivot - Rotation.from_rotvec(angles).apply(below - self._pivot)

    def across_gap(self, points: Floats) -> Floats:
        """Return where (k, 3) points lie between the jaws: 0 level with the lower lip, and 1 with the upper."""
        return np.asarray(np.interp(self._elevation(points), self._lip_angles, (0, 1)))

    def swung(self, points: Floats) -> Floats:
        """Return (k, 3) points in coordinates where a shutting jaw only adds 1 to the last. Behind it, that is NaN."""
        left, up, forward = (points - self._pivot).T
        gaps = self._elevation(points) / np.ptp(self._lip_angles)
        return np.asarray(np.c_[left, np.hypot(up, forward), np.where(forward > 0, gaps, np.nan)])

    def without_jaw(self, sampled: Floats, source_jaws: Sequence[Rigid | None], is_added: Bools) -> Floats:
        """Return what the lips and cheeks add to the jaw in the source's (nodes, 3, keys) motion."""
        rest = sampled.copy()
        for key, rigid in enumerate(source_jaws):
            if rigid:
                carried = rigid.offsets(self._places)
                weights = (dot(rest[..., key], carried) / (dot(carried, carried) + 1e-12)).clip(0, 1)
                rest[..., key] -= weights[:, None] * carried
        self._undo_jaw(rest, sampled, is_added)
        return np.asarray(rest * self._softness[:, None, None])

    def turn(
        self, sampled: Floats, parting: Parting, source_jaws: Sequence[Rigid | None], is_added: Bools, mixes: Floats
    ) -> tuple[Floats, Floats, Parting]:
        """Return the (4, 3, keys) bone, the (nodes, 3, keys) motion that it gives the skin, and the lips' new goal.

        `sampled` is the source's whole motion, and `parting` was read from what `without_jaw` leaves of it.
        """
        rim, bone = self._lips.rim, np.zeros((4, 3, len(source_jaws)), np.float32)
        for key, rigid in enumerate(source_jaws):
            if rigid:
                at_hinge, at_lips = rigid.offsets(self._source_jaw)
                aside, up, _ = at_lips / length(np.subtract(*self._source_jaw))
                thrust = np.median([0, at_lips[FORWARD], at_hinge[FORWARD]])  # The jaw slides by what both ends share.
                bone[..., key] = self._bone(-up, aside, thrust * self._lips.scale[FORWARD, 0])
        self._undo_jaw(bone, sampled, is_added)

        gaps = parting.gaps + rim.change(times(self._skinning, bone))
        gaps[:, UP] += parting.closing
        along_lips, of_mixes = map(self._lips.pressing.pressure, (parting.on_lips, parting.on_lips @ mixes))
        pressed, middle = smoothstep(*_PRESSED, rim.mean(of_mixes)), rim.segments[len(rim.segments) // 2]
        opened = middle @ gaps[:, UP] / -(middle @ self._closing[:, UP])
        # A key that is much used to press the lips of a shut jaw helps to shut it, even if alone it leaves them slack.
        used = mixes @ (pressed * (mixes[opened.argmax()] == 0)) / (mixes.sum(axis=1) + 1e-9)
        pressure = np.maximum(rim.mean(along_lips), used.clip(0, 1) ** 2 * ~is_added)
        spare = (1 - np.maximum(along_lips.max(axis=0), pressure)) * (pressure > 0)
        shut = _fractions_shut(pressure, pressure + spare, opened, mixes, pressed)
        bone += self._shut[..., None] * shut
        motion = times(self._skinning, bone)
        goal = parting.goal + times(self._lips.squares.rows, motion)
        goal[: len(gaps)] = gaps = gaps + self._closing[..., None].astype(np.float32) * shut
        return bone, motion, replace(parting, gaps=gaps, goal=goal)

    def _undo_jaw(self, values: Floats, sampled: Floats, is_added: Bools) -> None:
        """Set the (..., keys) values of each key that `is_added` to the opposite of the key that opens widest.

        A key such as mouthClose shuts the lips over an open jaw. A beak can only do that by shutting the jaw again.
        """
        parted = self._lips.pressing.parted(sampled)
        fractions = parted[is_added] / parted.max() if parted.max() > 0 else 0
        values[..., is_added] = values[..., parted.argmax(), None] * fractions

    def _elevation(self, points: Floats) -> Floats:
        """Return the angles of (..., 3) points above the hinge, in radians."""
        return np.asarray(np.arctan2((points - self._pivot)[..., UP], (points - self._pivot)[..., FORWARD]))

    def _bone(self, down: float, aside: float = 0, thrust: float = 0) -> Floats:
        """Return the (4, 3) jaw that is turned by two angles in radians, and moved forward."""
        rotation = Rotation.from_rotvec((down, aside, 0)).as_matrix()
        return Rigid(rotation, self._pivot, thrust * np.eye(3)[FORWARD]).affine.astype(np.float32)


def _fractions_shut(pressure: Floats, most: Floats, opened: Floats, mixes: Floats, pressed: Floats) -> Floats:
    """Return the (keys,) fraction of the gap that each key shuts: near its `pressure`, and at `most` so much.

    `opened` is the (keys,) fraction that each key adds to the gap otherwise. No lips may cross in the (keys, mixes)
    `mixes`, and each should shut as far as it is `pressed`. A P is a little of several keys, which presses a
    person's lips together but would only half shut a wide gap.
    """
    shut, most = np.zeros(len(pressure), np.float32), np.minimum(most, 1 + opened)
    keys = np.flatnonzero((pressure > 0) & (most > 0))
    if not len(keys):
        return shut
    # The unknowns are those keys' fractions, and then the gap that is left in each mix, which cannot be negative.
    weights = np.r_[pressure[keys] ** -0.5, _SHUTTING * pressed]
    system = np.r_[np.diag(weights), _NOT_CROSSING * np.c_[mixes[keys].T, np.eye(len(pressed))]]
    goal = np.r_[np.sqrt(pressure[keys]), 0 * pressed, _NOT_CROSSING * (1 + opened @ mixes).clip(0)]
    limits = np.r_[most[keys], np.full(len(pressed), np.inf)]
    shut[keys] = scipy.optimize.lsq_linear(system, goal, (0, limits), method="bvls").x[: len(keys)]
    return shut


def _jaw_weights(fit: Correspondence, corners: Floats) -> Floats:
    """Return (nodes,) weights that are 1 on the lower lip and chin, 0 on the skull and body, and harmonic between."""
    proxy, skin = fit.proxy, fit.proxy.skin
    side, width = skin.side[proxy.nodes], skin.mouth.width
    ahead = np.minimum(proxy.points[:, FORWARD], skin.points[skin.nearest_rim[proxy.nodes], FORWARD]) - corners[FORWARD]
    depth = proxy.depth / width - np.clip(ahead / width, 0, _JUTTING)
    at_mouth = skin.nearest_to(MOUTH)[proxy.nodes]
    on_jaw = at_mouth & (side < -_ON_LIP) & (depth < _CHIN)
    on_skull = ~at_mouth | ((side > _ON_LIP) & (depth < _CHIN)) | ((depth > _THROAT) & ~proxy.inside)
    held = _FIRM * (on_jaw | on_skull) + 1e-6
    weights = factorised(proxy.laplacian + sparse.diags(held))((held * on_jaw)[:, None])[:, 0]
    return np.asarray(smoothstep(0.02, 0.98, weights))
