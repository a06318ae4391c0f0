"""The jaw as one rigid bone, which carries the lower teeth, the tongue and the floor of the mouth."""

from __future__ import annotations

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, LEFT, UP
from ..anatomy.probe import Probe
from ..geometry.rigid import Rigid
from ..geometry.vectors import apply, length, smoothstep
from ..matching.pairing import Pairing
from ..model.arrays import Bools, Floats
from ..model.names import Role


class SourceJaw:
    """Reads the source's jaw from its lower teeth, or from its chin when it has none."""

    def __init__(self, source: Anatomy) -> None:
        skin, mouth = source.head.skin, source.parts.mouth
        teeth = np.flatnonzero((mouth.jaw > 0.999) & (mouth.tongue < 0.01) & ~source.parts.having(Role.SKIN))
        self._by_teeth = len(teeth) >= 8
        chin = skin.vertices[_over_jaw(skin.points, skin.depth, 0.45) & ~skin.inside]
        self._chin = Probe(source.head, chin)
        self._probe = Probe(source.head, teeth) if self._by_teeth else self._chin

    def read(self, offsets: Floats) -> Rigid | None:
        if (motion := self._probe.read(offsets)) is None:
            return None
        if len(self._chin.points) and self._chin.read(offsets) is None:  # the teeth alone are moved, or hidden
            return None
        rigid = Rigid.fit(self._probe.points, motion)
        return rigid if rigid.unexplained(self._probe.points, motion) < (0.5 if self._by_teeth else 0.25) else None


class TargetJaw:
    """The bone under the target's solved chin, so that teeth keep their place behind the lip."""

    def __init__(self, pairing: Pairing) -> None:
        proxy = pairing.proxy
        self._chin = np.flatnonzero(_over_jaw(pairing.fit.places, pairing.source_depth, 0.1) & ~proxy.inside)
        weights = proxy.areas[self._chin] * smoothstep(1.0, 0.2, pairing.source_depth[self._chin]) + 1e-12
        self._weights = np.r_[weights / max(weights.sum(), 1e-12), 0.05, 0.05]
        self._scales, self._mouth_scale = pairing.scales[self._chin], pairing.mouth_scale
        self._places = np.vstack([pairing.fit.places[self._chin], _hinges(pairing.source)])
        self._points = np.vstack([proxy.points[self._chin], _hinges(pairing.target)])

    def fit(self, theirs: Rigid, sampled: Floats, motion: Floats) -> Rigid:
        """To the chin's `motion`, less what the source's lips add to its jaw's."""
        bone = theirs.offsets(self._places)
        chin = motion[self._chin] - apply(self._scales, sampled[self._chin] - bone[:-2])
        return Rigid.fit(self._points, np.vstack([chin, bone[-2:] * self._mouth_scale]), self._weights)


def _over_jaw(points: Floats, depth: Floats, below_lips: float) -> Bools:
    in_front = (np.abs(points[:, LEFT]) < 0.35) & (points[:, FORWARD] > -0.35) & (points[:, UP] < 0)
    return np.asarray(in_front & (depth > below_lips) & (length(points) < 1))


def _hinges(anatomy: Anatomy) -> Floats:
    """Roughly where the jaw hangs from the skull: behind and below the eyes."""
    eyes = np.mean([eye.centre for eye in anatomy.head.skin.eyes.values()], axis=0)
    return np.array([(side, eyes[UP] - 0.5, eyes[FORWARD] - 1.1) for side in (-0.7, 0.7)])
