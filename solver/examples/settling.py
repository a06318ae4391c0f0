"""Restores the solve's contacts in reshaped keys, and moves the parts along with reshaped skin."""

from __future__ import annotations

import numpy as np

from ..deform.problem import Keys
from ..geometry.fields import times
from ..geometry.rigid import Rigid
from ..geometry.vectors import scattered
from ..model.arrays import Bools, Floats
from ..rig.binding import Binding

_BONE_POINTS = 60


class Settling:
    """`read` lists the points of the head whose motion `corrections` needs: the nodes, and then some teeth."""

    def __init__(self, binding: Binding) -> None:
        self._binding, self._head, self._parts = binding, binding.target.head, binding.target.parts
        self._nodes = self._head.skin.vertices[binding.fit.proxy.nodes]
        self._teeth = scattered(binding.jaw.rigid, self._head.points, _BONE_POINTS)
        self._chin = scattered(binding.jaw.chin(), self._head.points, _BONE_POINTS)
        self.read = np.r_[self._nodes, self._teeth]

    def corrections(self, keys: Keys, before: Floats, after: Floats, is_pinned: Bools) -> Floats:
        """Return the (nodes, 3, keys) corrections of keys reshaped from `before` to `after`, (read, 3, keys)."""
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
        """Apply the nodes' `corrections` to the (points, 3, keys) motion of the head and its parts."""
        after, on_skin = keys.copy(), self._binding.carrier.between(corrections)
        after[self._head.skin.vertices] += on_skin * self._binding.skin_freedom[:, None, None]
        return np.asarray(after + self.carried_along(keys, after))

    def carried_along(self, before: Floats, after: Floats, *, jaw: bool = False) -> Floats:
        """Return the (points, 3, keys) motion that the skin's change adds to followers, and with `jaw` to teeth."""
        parts, followers, skin = self._parts, self._binding.followers, self._head.skin.vertices
        drivers, alone = skin[followers.drivers], np.zeros((before.shape[2], 0), np.float32)
        change = np.zeros_like(before)
        change[skin] = after[skin] - before[skin]
        change[followers.vertices] = followers.field(after[drivers], alone) - followers.field(before[drivers], alone)
        if jaw and len(self._chin) and len(carried := self._binding.jaw.carried):
            # The teeth's motion is scaled as the chin's is. The rest of the chin's change shifts them.
            chin, more = before[self._chin], change[self._chin]
            gain = (chin * more).sum(axis=(0, 1)) / (np.square(chin).sum(axis=(0, 1)) + 1e-12)
            shift = (more - gain * chin).mean(axis=0) * before[self._teeth].any(axis=(0, 1))
            change[carried] = gain * before[carried] + self._binding.jaw.weights[:, None, None] * shift
        change[parts.tied] = times(parts.ties, change)
        change[skin] = 0
        return np.asarray(change * self._binding.freedom[:, None, None])
