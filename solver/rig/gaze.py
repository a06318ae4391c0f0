"""Eyeballs keep their shape, and turn about their own centres where the source's turn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from ..anatomy.anatomy import Anatomy
from ..anatomy.eyeballs import Eyeball
from ..anatomy.frame import FORWARD, UP
from ..anatomy.probe import Probe
from ..geometry.fields import homogeneous, times
from ..geometry.rigid import Rigid
from ..geometry.vectors import length, smoothstep, unit
from ..model.arrays import Floats
from ..model.result import Motion
from .dot_eyes import dot_eyes

_SURFACE_SAMPLES, _NEAREST = 1500, 8
_MOST_UNEXPLAINED = 0.7  # An eye does not turn if more than this fraction of its motion is not rigid.
_MOSTLY_FORWARD = 0.7  # The layers of a flat eye are swapped if this fraction of their travel is straight out of it.
_LEAST_SHIFT = 0.5  # A ball's translation is dropped if it is less than this fraction of its surface's travel.
# An iris slides by this fraction of the pupil's travel. A flat eye tries the next ones, and falls back to the last.
_IRIS_TRAVEL, _FLAT_TRAVELS, _FALLBACK_TRAVEL = 0.8, (1, 0.8, 0.6), 0.5
_PIVOTS = 4  # A flat eye tries this many pivots for each travel.
_FITTING = 1.2, 0.8  # A turn comes to fit as its `Eyeball.misfit` falls through this range.
_LEAST_TURN = 0.6  # A ball turns by at least this fraction of the source's angle, even if the pupil gets hidden.
_STILL_WEIGHT = 1e-3  # A still point weighs this fraction of the one that slides farthest.
# In eye widths.
_IRIS_RADIUS, _FALLBACK_RADIUS = 3, 0.5  # An iris, and a flat eye's fallback, turn about at least these radii.
_FARTHEST_LOOK = 0.5  # No look moves an eye farther than this.
_DENTING = 0.05  # If the lids move this far, they are what deforms the eyeball.
# In radii of the source's eyeball.
_HIDING = 0.5  # A key that moves the eye this far hides it.
_SOFTENING = 0.05  # This is added to the distances in the inverse-distance weights.


class Gaze:
    """Carries the motion of one of the source's eyeballs to the target's."""

    def __init__(self, source: Anatomy, theirs: Eyeball, ours: Eyeball) -> None:
        self.ours, self._theirs = ours, theirs
        self._probe = Probe(source.head, theirs.vertices[theirs.turning >= theirs.turning.max()])
        self._surface = Probe(source.head, theirs.vertices, _SURFACE_SAMPLES)
        self._ratio = ours.eye.width / theirs.eye.width
        self._to_ours = ours.sight.T @ theirs.sight

    def bone(self, keys: Sequence[Floats]) -> Floats:
        """Return the target eyeball's (4, 3, keys) bone, given each key's (n, 3) offsets on the source."""
        bone = np.zeros((4, 3, len(keys)), np.float32)
        for key, offsets in enumerate(keys):
            if turn := self._turn(offsets):
                bone[..., key] = turn.affine
        return bone

    def _turn(self, offsets: Floats) -> Rigid | None:
        if (motion := self._probe.read(offsets)) is None:
            return None
        theirs, rigid = self._theirs, Rigid.fit(self._probe.points, motion)
        if self._swaps_layers(motion) or rigid.unexplained(self._probe.points, motion) > _MOST_UNEXPLAINED:
            return None
        spin, shift = Rotation.from_matrix(rigid.rotation).as_rotvec(), rigid.offsets(theirs.centre)
        if not theirs.is_round:  # An iris card slides where a ball would turn, and may retreat from the lids.
            out = theirs.eye.axes[FORWARD]
            spin, shift = spin + np.cross(out, shift) / theirs.radius, out * min(shift @ out, 0)
        elif length(shift) < _LEAST_SHIFT * theirs.radius * length(spin):
            shift = np.zeros(3)
        return self._adapted(self._to_ours @ spin, self._ratio * self._to_ours @ shift)

    def _swaps_layers(self, motion: Floats) -> bool:
        """Tell whether the (k, 3) motion takes a flat iris away, or brings a star or a spiral out from behind it."""
        eye, shift = self._theirs.eye, motion.mean(axis=0)
        comes_forward = shift @ eye.axes[FORWARD] > _MOSTLY_FORWARD * length(motion).mean()
        return bool(length(shift) > _FARTHEST_LOOK * eye.width or (comes_forward and not self._theirs.is_round))

    def _adapted(self, spin: Floats, shift: Floats) -> Rigid:
        """Adapt a turn so that the pupil crosses the same fraction of the opening, while the eye still fills it."""
        ours, travel = self.ours, spin * self._ratio * self._theirs.radius

        def about(radius: float, turn: Floats) -> Rigid:
            pivot = ours.centre + ours.eye.axes[FORWARD] * (ours.radius - radius)
            return Rigid(Rotation.from_rotvec(turn).as_matrix(), pivot, shift)

        if ours.is_round:
            spin = spin if self._theirs.is_round else travel / ours.radius
            return about(ours.radius, spin * self._fraction_in_view(spin[UP]))
        if ours.is_iris or not ours.turning.all():  # The iris slides over its white.
            return about(radius := max(ours.radius, _IRIS_RADIUS * ours.eye.width), _IRIS_TRAVEL * travel / radius)
        # Turned about its centre of curvature a flat eye slides, and about its own centre it tilts.
        half_depth = np.ptp(ours.points @ ours.eye.axes[FORWARD]) / 2
        radii = np.linspace(ours.radius, min(half_depth, ours.radius), _PIVOTS) + 1e-3
        # A turn that barely fits is blended with the next ones, so that no rounding decides between them.
        chosen, left = np.zeros(2), 1.0
        for fraction, radius in product(_FLAT_TRAVELS, radii):
            if left:
                share = left * float(smoothstep(*_FITTING, ours.misfit(about(radius, fraction * travel / radius))))
                chosen, left = chosen + share * np.array([fraction, radius]), left - share
        fraction, radius = chosen + left * np.array(
            [_FALLBACK_TRAVEL, max(radii[-1], _FALLBACK_RADIUS * ours.eye.width)]
        )
        return about(radius, fraction * travel / radius)

    def _fraction_in_view(self, leftwards: float) -> float:
        """Return the fraction of a turn that keeps the pupil in view. On a snout it starts out near a corner."""
        corner, sign = int(leftwards > 0), np.sign(leftwards)
        ours, theirs = sign * self.ours.corner_angles[corner], sign * self._theirs.corner_angles[corner]
        needed = min(abs(leftwards), theirs)  # The target may hide as much of the turn as the source does.
        return max(ours / needed, _LEAST_TURN) if needed > max(ours, 0) else 1.0

    def field(self, bone: Floats) -> Floats:
        return times(homogeneous(self.ours.points) * self.ours.turning[:, None], bone)

    def reshaping(self, offsets: Floats, skin_motion: Floats) -> Floats | None:
        """Return the eyeball's (k, 3) motion if the key deforms it on purpose, as in a pupil's dilation."""
        if self._probe.read(offsets) is None or (motion := self._surface.read(offsets)) is None:
            return None
        theirs, ours = self._theirs, self.ours
        hides_eye = length(motion).max() > _HIDING * theirs.radius or self._swaps_layers(-motion)
        dented_by_lids = length(skin_motion[ours.eye.rim]).max() > _DENTING * ours.eye.width
        if hides_eye or dented_by_lids or self._swaps_layers(motion):
            return None
        # Points are matched in the front view, so that the shells of a layered eye slide together.
        from_theirs, from_ours = self._surface.points - theirs.centre, ours.points - ours.centre
        their_flat, our_flat = from_theirs @ theirs.eye.axes[:FORWARD].T, from_ours @ ours.eye.axes[:FORWARD].T
        scale = np.ptp(our_flat[:, 0]) / np.ptp(their_flat[:, 0])
        front = from_ours @ ours.eye.axes[FORWARD] > 0
        apart, near = cKDTree(their_flat).query(our_flat[front] / scale, min(_NEAREST, len(motion)))
        sideways = (motion @ theirs.eye.axes[:FORWARD].T)[near]
        travel = length(sideways) + _STILL_WEIGHT * length(motion).max()
        weights = travel / (apart + _SOFTENING * theirs.radius) ** 2
        slide = np.zeros(from_ours.shape)
        weights = weights / weights.sum(axis=1)[:, None]
        slide[front] = scale * np.einsum("kj,kji->ki", weights, sideways) @ ours.eye.axes[:FORWARD]
        return np.asarray(unit(from_ours + slide) * length(from_ours)[:, None] - from_ours)


def gazes(source: Anatomy, eyeballs: Mapping[str, Eyeball]) -> dict[str, Gaze]:
    """Pair each of the target's `eyeballs` with the source's on the same side, if it has one."""
    theirs = {side: Eyeball.of(source, side) for side in eyeballs if side in source.head.skin.eyes}
    return {side: Gaze(source, ball, eyeballs[side]) for side, ball in theirs.items() if ball}


def eye_turns(source: Anatomy, target: Anatomy, keys: Mapping[str, Floats], freedom: Floats) -> dict[str, Motion]:
    """Return each key's motion of the target's eyeballs, with no solve. `freedom` is as in `Binding`."""
    moves = np.zeros((len(target.head.points), 3, len(keys)), np.float32)
    dots = {dot.side: dot for dot in dot_eyes(source, target, list(target.head.skin.eyes))}
    eyeballs = {side: ball for side in target.head.skin.eyes if side not in dots and (ball := Eyeball.of(target, side))}
    for gaze in gazes(source, eyeballs).values():
        moves[gaze.ours.vertices] = gaze.field(gaze.bone(list(keys.values())))
    for dot, (key, offsets) in product(dots.values(), enumerate(keys.values())):
        dot.pose(moves[..., key], dot.read(offsets, np.nan))
    moves *= freedom[:, None, None]
    moves[target.parts.tied] = times(target.parts.ties, moves)
    return {name: target.head.motion(moves[..., key]) for key, name in enumerate(keys)}
