"""The jaw as one rigid bone, which carries the lower teeth, the tongue and the floor of the mouth."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..anatomy.anatomy import Anatomy
from ..anatomy.frame import FORWARD, LEFT, UP
from ..anatomy.probe import Probe
from ..anatomy.skin import Skin
from ..geometry.rigid import Rigid
from ..geometry.vectors import apply, length, smoothstep
from ..matching.correspondence import Correspondence
from ..matching.scaling import mouth_scale
from ..model.arrays import Bools, Floats
from ..model.names import Role
from .lining import hard_parts

# In face sizes.
_CHIN_SIZE, _CHIN_REACH = 0.35, 1.0  # to either side of the mouth's middle and behind it, and the farthest from it
_BARE_CHIN, _UNDER_LIP = 0.45, 0.1  # from the lips: where skin only moves with the bone, and where it lies on it
_HINGE = 0.7, -0.5, -1.1  # of the jaw, from between the eyes
_HINGE_WEIGHT = 0.05  # of the chin's: enough to settle the turn that a small chin leaves open
_FEWEST_TEETH = 8  # vertices
# The share of the motion that a rigid one may leave unexplained, on teeth and on a chin, which lips move too.
_RIGID_TEETH, _RIGID_CHIN = 0.5, 0.25
_GAPING = 0.08, 0.16  # in mouth widths: lips shut a gap of the first themselves, and one of the second is an open jaw
_FRONT_TEETH = 0.15  # in face sizes: this near to the midline, and to the front of their row


class SourceJaw:
    """Reads the source's jaw from its lower teeth, or from its chin when it has none."""

    def __init__(self, source: Anatomy) -> None:
        skin, mouth = source.head.skin, source.parts.mouth
        teeth = np.flatnonzero(
            (mouth.of_parts.round(2) == 1) & (mouth.tongue.round(2) == 0) & ~source.parts.having(Role.SKIN)
        )
        self._chin = Probe(source.head, skin.vertices[_over_jaw(skin.points, skin.depth, _BARE_CHIN) & ~skin.inside])
        by_teeth = len(teeth) >= _FEWEST_TEETH
        self._probe, self._rigid = (Probe(source.head, teeth), _RIGID_TEETH) if by_teeth else (self._chin, _RIGID_CHIN)

    def read(self, offsets: Floats) -> Rigid | None:
        if (motion := self._probe.read(offsets)) is None:
            return None
        if len(self._chin.points) and self._chin.read(offsets) is None:  # the teeth alone are moved, or hidden
            return None
        rigid = Rigid.fit(self._probe.points, motion)
        return rigid if rigid.unexplained(self._probe.points, motion) < self._rigid else None


class TargetJaw:
    """The bone under the target's solved chin, so that teeth keep their place behind the lip."""

    def __init__(self, fit: Correspondence, target: Anatomy, scales: Floats, hard: Floats) -> None:
        """`hard` is the hardness of each skin vertex."""
        proxy, self._ajar = fit.proxy, _ajar(target, hard)
        self._chin = np.flatnonzero(_over_jaw(fit.places, fit.source_depth, _UNDER_LIP) & ~proxy.inside)
        weights = proxy.areas[self._chin] * smoothstep(_CHIN_REACH, 2 * _UNDER_LIP, fit.source_depth[self._chin])
        self._weights = np.r_[weights / max(weights.sum(), 1e-12), _HINGE_WEIGHT, _HINGE_WEIGHT]
        self._scales, self._mouth_scale = scales[self._chin], mouth_scale(proxy.skin.mouth, fit.source.mouth)
        self._places = np.vstack([fit.places[self._chin], _hinges(fit.source)])
        self._points = np.vstack([proxy.points[self._chin], _hinges(proxy.skin)])

    def bone(self, theirs: Sequence[Rigid | None], sampled: Floats, motion: Floats, pressure: Floats) -> Floats:
        """(4, 3, keys): fitted to the chin's `motion`, less what the source's lips add to its jaw's.

        A jaw that is open at rest, such as a beak, also goes with the chin in a key with `pressure`.
        """
        bone = np.zeros((4, 3, len(theirs)), np.float32)
        for key, rigid in enumerate(theirs):
            if share := 1 if rigid else self._ajar * (pressure[key] > 0):
                offsets = rigid.offsets(self._places) if rigid else np.zeros_like(self._places)
                chin = motion[self._chin, :, key] - apply(self._scales, sampled[self._chin, :, key] - offsets[:-2])
                hinges = offsets[-2:] * self._mouth_scale
                bone[..., key] = Rigid.fit(self._points, share * np.vstack([chin, hinges]), self._weights).affine
        return bone


def _ajar(target: Anatomy, hard: Floats) -> float:
    """The share of the lips' gap at rest that the jaw can close. A grin over clenched teeth has none."""
    head, mouth = target.head, target.head.skin.mouth
    if not (gaping := float(smoothstep(*_GAPING, mouth.height / mouth.width))):
        return 0
    in_middle = np.abs(head.points[:, LEFT]) < _FRONT_TEETH
    upper, lower = (head.points[in_middle & chosen] for chosen in hard_parts(target, hard))
    if not len(upper) or not len(lower):
        return gaping
    above, below = (row[row[:, FORWARD] > row[:, FORWARD].max() - _FRONT_TEETH, UP] for row in (upper, lower))
    return gaping * float(np.clip((above.min() - below.max()) / mouth.height, 0, 1))


def _over_jaw(points: Floats, depth: Floats, below_lips: float) -> Bools:
    in_front = (np.abs(points[:, LEFT]) < _CHIN_SIZE) & (points[:, FORWARD] > -_CHIN_SIZE) & (points[:, UP] < 0)
    return np.asarray(in_front & (depth > below_lips) & (length(points) < _CHIN_REACH))


def _hinges(skin: Skin) -> Floats:
    eyes = np.mean([eye.centre for eye in skin.eyes.values()], axis=0) * (0, 1, 1)
    return np.asarray(eyes + np.multiply(_HINGE, [(-1, 1, 1), (1, 1, 1)]))
