"""Brings reshaped keys back within the solve's contacts, and moves the parts along with reshaped skin."""

from __future__ import annotations

import numpy as np

from ..anatomy.frame import LEFT, UP
from ..deform.problem import Keys
from ..geometry.fields import times
from ..geometry.rigid import Rigid
from ..geometry.vectors import evenly, length
from ..model.arrays import Bools, Floats
from ..rig.binding import Binding

_BONE_POINTS = 60
_CHIN, _UNDER_LIP = 0.6, 0.2  # in face sizes: from the front of the mouth, and over the skin from the lips


class Settling:
    """Fields are on the welded head, or on the `read` points of it."""

    def __init__(self, binding: Binding) -> None:
        self._binding, self._head, self._parts = binding, binding.target.head, binding.target.parts
        skin = self._head.skin
        self._nodes = skin.vertices[binding.fit.proxy.nodes]
        self._teeth = evenly(binding.jaw.rigid, _BONE_POINTS)
        by_chin = length(skin.points - skin.mouth.centre) < _CHIN
        below = (skin.points[:, UP] < skin.mouth.centre[UP]) & (skin.depth > _UNDER_LIP) & ~skin.inside
        by_chin &= np.abs(skin.points[:, LEFT]) < skin.mouth.width / 3
        self._chin = evenly(skin.vertices[by_chin & below], _BONE_POINTS)
        self.read = np.r_[self._nodes, self._teeth]

    def corrections(self, keys: Keys, before: Floats, after: Floats, is_pinned: Bools) -> Floats:
        """The field of the nodes that keys need which were `before` and are now `after`."""
        count = len(self._nodes)
        jaws = [self._jaw(field[count:]) for field in (before, after)]
        corrections = self._binding.problem.settle(keys, before[:count], after[:count], jaws, is_pinned)
        for socket in self._binding.sockets:
            socket.follow(corrections, np.zeros_like(corrections), np.zeros_like(corrections[:, 0]))
        return corrections

    def _jaw(self, teeth: Floats) -> Floats:
        bone = np.zeros((4, 3, teeth.shape[2]), np.float32)
        for key in np.flatnonzero(teeth.any(axis=(0, 1))):
            bone[..., key] = Rigid.fit(self._head.points[self._teeth], teeth[..., key]).affine
        return bone

    def corrected(self, keys: Floats, corrections: Floats) -> Floats:
        after = keys.copy()
        after[self._head.skin.vertices] += (
            self._binding.carrier.between(corrections) * self._binding.skin_freedom[:, None, None]
        )
        return np.asarray(after + self.carried_along(keys, after))

    def carried_along(self, before: Floats, after: Floats, *, jaw: bool = False) -> Floats:
        """What the skin's change adds to the parts that follow it, and with `jaw` to those that ride the chin."""
        parts, followers, skin = self._parts, self._binding.followers, self._head.skin.vertices
        ground, alone = skin[followers.ground], np.zeros((before.shape[2], 0), np.float32)
        change = np.zeros_like(before)
        change[skin] = after[skin] - before[skin]
        change[followers.vertices] = followers.field(after[ground], alone) - followers.field(before[ground], alone)
        if jaw and len(self._chin) and len(carried := self._binding.jaw.carried):
            # Teeth go on along their path as far as the chin does along its own, and then shift with it.
            chin, more = before[self._chin], change[self._chin]
            gain = (chin * more).sum(axis=(0, 1)) / (np.square(chin).sum(axis=(0, 1)) + 1e-12)
            shift = (more - gain * chin).mean(axis=0) * before[self._teeth].any(axis=(0, 1))
            change[carried] = gain * before[carried] + self._binding.jaw.weights[:, None, None] * shift
        change[parts.tied] = times(parts.ties, change)
        change[skin] = 0
        return np.asarray(change * self._binding.freedom[:, None, None])
